#include "server/scrape/scraper.h"

#include <condition_variable>
#include <deque>
#include <thread>

#include "engine/base/logging.h"
#include "server/scrape/discovery.h"
#include "server/scrape/fetcher.h"
#include "server/scrape/recorder.h"

namespace varve::server::scrape {
namespace {

using namespace std::chrono_literals;

// Enough that their writes share syncs, and that a huge page holds up no other.
constexpr size_t kRecorders = 4;
// Room for this many samples is kept between scrapes.
constexpr size_t kMaxIdlePoints = 4096;
constexpr auto kDiscoveryInterval = 2s;
// So that a change of the wall clock is soon noticed.
constexpr int64_t kLongestSleepNs = kNanosPerSecond;

// Two targets with the same are one.
std::string IdentityOf(const Target& target) {
  std::string identity = fmt::format("{:?}{:?}", target.job->name, target.url());
  for (const auto& [name, value] : target.labels) identity += fmt::format("{:?}{:?}", name, value);
  return identity;
}

}  // namespace

// One thread finds the targets, one fetches from all of them, and a few record what was fetched.
class Scraper::Crew {
 public:
  Crew(uint64_t memory_bytes, const Clock& clock, engine::Database& database)
      : clock_(clock),
        database_(database),
        allowance_{memory_bytes / 16},
        fetcher_(memory_bytes / 16) {
    threads_.emplace_back([this](const std::stop_token& stop) { Discover(stop); });
    threads_.emplace_back([this](const std::stop_token& stop) { Fetch(stop); });
    for (size_t i = 0; i < kRecorders; ++i) {
      threads_.emplace_back([this](const std::stop_token& stop) { Record(stop); });
    }
  }

  void SetJobs(Jobs jobs) {
    const std::lock_guard lock(mutex_);
    jobs_ = std::move(jobs);
    jobs_changed_.notify_one();
  }

  std::vector<TargetStatus> Targets() const {
    const std::lock_guard lock(mutex_);
    std::vector<TargetStatus> all = dropped_;
    for (const auto& [identity, loop] : loops_) {
      if (!loop.is_leaving) all.push_back(loop.status);
    }
    return all;
  }

  std::atomic<uint64_t> exemplars_skipped = 0;

 private:
  // The scrapes of one target.
  struct Loop {
    explicit Loop(SeriesAllowance& allowance) : recorder(allowance) {}

    TargetStatus status;
    int64_t offset_ns = 0;  // From the multiples of its interval. Targets are spread over that.
    Timestamp due = 0;
    Timestamp began = kMinTimestamp;
    bool is_busy = false;  // From its fetch until that is recorded. The recorder is then in use.
    bool is_leaving = false;
    bool has_left = false;
    Recorder recorder;
  };
  struct Task {
    Loop* loop;
    std::unique_ptr<Fetcher::Page> page;  // Null for a target that is leaving.
  };

  void Discover(const std::stop_token& stop) {
    Discovery discovery;
    Jobs jobs;
    for (std::unique_lock lock(mutex_); !stop.stop_requested();) {
      jobs = jobs_;
      lock.unlock();
      std::optional<std::vector<Target>> targets = discovery.Refresh(jobs);
      lock.lock();
      if (targets) Adopt(*std::move(targets));
      jobs_changed_.wait_for(lock, stop, kDiscoveryInterval, [&] { return jobs != jobs_; });
    }
  }

  // Requires the lock, as do the next two.
  void Adopt(std::vector<Target> targets) {
    dropped_.clear();
    for (auto& [identity, loop] : loops_) loop.is_leaving = true;
    for (Target& found : targets) {
      const auto target = std::make_shared<const Target>(std::move(found));
      if (target->dropped) {
        dropped_.push_back({target});
        continue;
      }
      const std::string identity = IdentityOf(*target);
      Loop& loop = loops_.try_emplace(identity, allowance_).first->second;
      loop.status.target = target;
      loop.is_leaving = loop.has_left = false;
      loop.offset_ns =
          Checksum(identity, 0) % (target->interval_ns / kNanosPerMilli) * kNanosPerMilli;
      if (loop.due == 0 || (loop.due - loop.offset_ns) % target->interval_ns != 0) {
        Schedule(loop, clock_.Now());
      }
    }
    next_due_ = kMinTimestamp;
    fetcher_.Wake();
  }

  static void Schedule(Loop& loop, Timestamp now) {
    loop.due = CeilTo(now + 1 - loop.offset_ns, loop.status.target->interval_ns) + loop.offset_ns;
  }

  // Returns the loops to fetch for, and sets `next_due_`.
  std::vector<std::pair<Loop*, std::shared_ptr<const Target>>> TakeDue(Timestamp now) {
    std::vector<std::pair<Loop*, std::shared_ptr<const Target>>> due;
    next_due_ = now + kLongestSleepNs;
    std::erase_if(loops_, [](const auto& entry) { return entry.second.has_left; });
    for (auto& [identity, loop] : loops_) {
      const int64_t interval_ns = loop.status.target->interval_ns;
      if (!loop.is_busy && loop.is_leaving) {
        loop.is_busy = true;
        loop.began = std::max(FloorTo(now, kNanosPerMilli), loop.began + kNanosPerMilli);
        tasks_.push_back({&loop});
        task_added_.notify_one();
      } else if (!loop.is_busy && loop.due <= now) {
        loop.is_busy = true;
        // Evenly spaced times take no room, so a scrape that is nearly on time counts as that.
        loop.began = now - loop.due <= interval_ns / 100 ? loop.due : FloorTo(now, kNanosPerMilli);
        due.emplace_back(&loop, loop.status.target);
        Schedule(loop, now);
      }
      if (loop.due > now + interval_ns) Schedule(loop, now);
      if (loop.due > now) next_due_ = std::min(next_due_, loop.due);
    }
    return due;
  }

  void Fetch(const std::stop_token& stop) {
    const std::stop_callback wake(stop, [this] { fetcher_.Wake(); });
    while (!stop.stop_requested()) {
      const Timestamp now = clock_.Now();
      std::unique_lock lock(mutex_);
      const bool is_time = now >= next_due_ || now < next_due_ - kLongestSleepNs;
      const auto due = is_time ? TakeDue(now) : decltype(TakeDue(now))();
      const std::chrono::nanoseconds patience(next_due_ - now);
      lock.unlock();
      for (const auto& [loop, target] : due) fetcher_.Start(*target, loop);
      for (auto& page : fetcher_.Await(std::chrono::ceil<std::chrono::milliseconds>(patience))) {
        const std::lock_guard queuing(mutex_);
        auto* const loop = static_cast<Loop*>(page->owner);
        tasks_.push_back({loop, std::move(page)});
        task_added_.notify_one();
      }
    }
  }

  void Record(const std::stop_token& stop) {
    auto points = std::make_unique<engine::WriteBatch>();
    std::unique_lock lock(mutex_);
    while (task_added_.wait(lock, stop, [this] { return !tasks_.empty(); }) &&
           !stop.stop_requested()) {
      Task task = std::move(tasks_.front());
      tasks_.pop_front();
      Loop& loop = *task.loop;
      const std::shared_ptr<const Target> target = loop.status.target;
      lock.unlock();
      const Status status = Store(*target, loop, task.page.get(), *points);
      if (points->points.size() > kMaxIdlePoints) points = std::make_unique<engine::WriteBatch>();
      TargetStatus outcome;
      if (task.page) outcome = {{}, loop.began, task.page->seconds, std::string(status.message())};
      task.page.reset();
      lock.lock();
      outcome.target = loop.status.target;
      loop.status = std::move(outcome);
      loop.has_left = loop.is_leaving && !loop.status.time;
      loop.is_busy = false;
      if (loop.is_leaving || loop.due <= clock_.Now()) {
        next_due_ = kMinTimestamp;
        fetcher_.Wake();
      }
    }
  }

  Status Store(const Target& target, Loop& loop, Fetcher::Page* page, engine::WriteBatch& points) {
    SeriesBatch batch({}, {}, points);
    Status scraped;
    if (page == nullptr) {
      loop.recorder.Retire(target, loop.began, batch);
    } else {
      fetcher_.Unpack(*page);
      scraped = loop.recorder.Record(
          target,
          {loop.began, page->seconds, page->status, page->body.view(), page->is_open_metrics},
          batch);
    }
    exemplars_skipped += batch.report().exemplars_skipped;
    Status stored = batch.Store(database_);
    if (stored.ok()) return scraped;
    // The loop is busy, so nothing else sets its error.
    if (loop.status.error != stored.message()) {
      Log(Severity::kError, "cannot store a scrape of {:?}: {}", target.address, stored.message());
    }
    return stored;
  }

  const Clock& clock_;
  engine::Database& database_;
  SeriesAllowance allowance_;
  Fetcher fetcher_;

  mutable std::mutex mutex_;
  Jobs jobs_;
  std::condition_variable_any jobs_changed_;
  std::map<std::string, Loop> loops_;
  std::vector<TargetStatus> dropped_;
  Timestamp next_due_ = 0;
  std::deque<Task> tasks_;
  std::condition_variable_any task_added_;

  std::vector<std::jthread> threads_;
};

Scraper::Scraper(uint64_t memory_bytes, const Clock& clock)
    : memory_bytes_(memory_bytes), clock_(clock) {}

Scraper::~Scraper() = default;

void Scraper::Configure(Jobs jobs, engine::Database& database) {
  const std::lock_guard lock(mutex_);
  if (!crew_ && !jobs.empty()) crew_ = std::make_unique<Crew>(memory_bytes_, clock_, database);
  if (crew_) crew_->SetJobs(std::move(jobs));
}

std::vector<TargetStatus> Scraper::Targets() const {
  const std::lock_guard lock(mutex_);
  return crew_ ? crew_->Targets() : std::vector<TargetStatus>();
}

uint64_t Scraper::exemplars_skipped() const {
  const std::lock_guard lock(mutex_);
  return crew_ ? crew_->exemplars_skipped.load() : 0;
}

}  // namespace varve::server::scrape

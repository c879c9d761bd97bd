#include "engine/retention/grace.h"

#include "engine/base/logging.h"

namespace varve::engine {
namespace {

constexpr int64_t kHourNs = 3600 * kNanosPerSecond;
constexpr int64_t kDayNs = 24 * kHourNs;

// Time services correct a clock by less. While the server is down, only the gap can be seen, and a
// shorter one is taken for time that really passed.
constexpr int64_t kLeapNs = kHourNs / 6;
constexpr int64_t kLeapWhileDownNs = kDayNs + kHourNs;

// Written times are remembered in cells of 4.6 minutes, for up to a year's worth of them.
constexpr int kCellBits = 38;
constexpr size_t kMaxCells = 120'000;

TimeRange TimesOf(int64_t cell) {
  return {cell << kCellBits, cell << kCellBits | ((int64_t{1} << kCellBits) - 1)};
}

}  // namespace

Grace::Grace(const Clock& clock, ClockMark last_run, Retention retention)
    : clock_(clock),
      retention_(std::make_shared<const Retention>(std::move(retention))),
      now_(clock.Now()),
      uptime_(clock.Uptime()),
      held_until_uptime_(uptime_ + kHourNs),
      distrusted_until_(last_run.distrusted_until),
      next_mark_uptime_(uptime_) {
  if (last_run.time != 0 && WideTime{now_} - last_run.time > kLeapWhileDownNs) {
    distrusted_until_ = kMaxTimestamp;
  }
  WatchClock();
}

Grace::Reading Grace::Read() {
  const std::lock_guard lock(mutex_);
  WatchClock();
  const Timestamp held_until = Saturate(WideTime{now_} + held_until_uptime_ - uptime_);
  return {now_, std::max({now_, held_until, distrusted_until_}), retention_, policy_changes_};
}

std::shared_ptr<const Retention> Grace::retention() const {
  const std::lock_guard lock(mutex_);
  return retention_;
}

void Grace::SetRetention(Retention retention) {
  const std::lock_guard lock(mutex_);
  if (retention.policies != retention_->policies) {
    ++policy_changes_;
    held_until_uptime_ = clock_.Uptime() + kHourNs;
  }
  retention_ = std::make_shared<const Retention>(std::move(retention));
}

void Grace::NoteWrite(std::span<const Timestamp> times) {
  const std::lock_guard lock(mutex_);
  // The hour after a policy is added covers what was written before.
  if (retention_->policies.empty()) return;
  const Touch touch{clock_.Uptime(), ++last_write_};
  for (size_t i = 0; i < times.size(); ++i) {
    if (i > 0 && times[i] >> kCellBits == times[i - 1] >> kCellBits) continue;
    touched_cells_[times[i] >> kCellBits] = touch;
    if (touched_cells_.size() <= kMaxCells) continue;
    touched_cells_.clear();
    touched_everywhere_ = touch;
    return;
  }
}

uint64_t Grace::last_write() const {
  const std::lock_guard lock(mutex_);
  return last_write_;
}

TimeRanges Grace::UntouchedSince(uint64_t write) const {
  const std::lock_guard lock(mutex_);
  if (touched_everywhere_ && touched_everywhere_->write > write) return {};
  std::vector<TimeRange> touched;
  for (const auto& [cell, touch] : touched_cells_) {
    if (touch.write > write) touched.push_back(TimesOf(cell));
  }
  return TimeRanges::AllBut(std::move(touched));
}

std::optional<Timestamp> Grace::ForgetOldWrites() {
  const std::lock_guard lock(mutex_);
  const int64_t an_hour_ago = clock_.Uptime() - kHourNs;
  std::optional<Timestamp> earliest;
  if (touched_everywhere_ && touched_everywhere_->uptime <= an_hour_ago) {
    touched_everywhere_.reset();
    earliest = kMinTimestamp;
  }
  std::erase_if(touched_cells_, [&](const auto& cell) {
    if (cell.second.uptime > an_hour_ago) return false;
    if (!earliest) earliest = TimesOf(cell.first).first;
    return true;
  });
  return earliest;
}

bool Grace::WantsMark() {
  const std::lock_guard lock(mutex_);
  WatchClock();
  return uptime_ >= next_mark_uptime_;
}

ClockMark Grace::Mark() {
  const std::lock_guard lock(mutex_);
  WatchClock();
  next_mark_uptime_ = uptime_ + kHourNs;
  return {now_, distrusted_until_};
}

void Grace::WatchClock() {
  Timestamp now = 0;
  int64_t uptime = 0;
  // A thread that was stopped between the two readings would see a leap.
  do {
    uptime = clock_.Uptime();
    now = clock_.Now();
  } while (clock_.Uptime() - uptime > kNanosPerSecond);

  const WideTime leap = WideTime{now} - now_ - (uptime - uptime_);
  if (leap > kLeapNs) {
    distrusted_until_ = kMaxTimestamp;
    next_mark_uptime_ = uptime;
    if (!retention_->policies.empty()) {
      Log(Severity::kWarning,
          "the clock leapt {} s ahead, so nothing is downsampled or expires for a day",
          Saturate(leap / kNanosPerSecond));
    }
  }
  // This also ends the wait within a day of a wrong clock being set back.
  distrusted_until_ = std::min(distrusted_until_, Saturate(WideTime{now} + kDayNs));
  now_ = now;
  uptime_ = uptime;
}

}  // namespace varve::engine

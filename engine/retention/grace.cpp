#include "engine/retention/grace.h"

#include <fmt/format.h>

#include "engine/base/logging.h"

namespace varve::engine {
namespace {

constexpr int64_t kHourNs = 3600 * kNanosPerSecond;
constexpr int64_t kDayNs = 24 * kHourNs;

// Time services correct a clock by less. While the server is down, only the gap can be seen, and a
// shorter one is taken for time that really passed.
constexpr int64_t kLeapNs = kHourNs / 6;
constexpr int64_t kLeapWhileDownNs = kDayNs + kHourNs;

constexpr int kCellBits = WriteAges::kCellBits;
// A year's worth, for each policy.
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

void Grace::NoteWrite(const WriteAges& ages) {
  // With no policy there are none. The hour after one is added covers what was written before.
  if (ages.cells.empty() && !ages.everywhere) return;
  const std::lock_guard lock(mutex_);
  const Touch touch{clock_.Uptime(), ++last_write_};
  if (ages.everywhere) touches_[WriteAges::kAnyPolicy] = {.everywhere = touch};
  for (const auto& [policy, cell] : ages.cells) {
    Touches& touches = touches_[policy];
    touches.cells[cell] = touch;
    if (touches.cells.size() > kMaxCells) touches = {.everywhere = touch};
  }

  overdue_samples_ += ages.overdue;
  if (ages.overdue == 0 || touch.uptime < next_warning_uptime_) return;
  next_warning_uptime_ = touch.uptime + 60 * kNanosPerSecond;
  Log(Severity::kWarning,
      "{} samples, such as of {:?}, are older than all that their policy keeps: "
      "they were stored, and will expire in about an hour",
      ages.overdue, ages.overdue_example);
}

uint64_t Grace::overdue_samples() const {
  const std::lock_guard lock(mutex_);
  return overdue_samples_;
}

uint64_t Grace::last_write() const {
  const std::lock_guard lock(mutex_);
  return last_write_;
}

TimeRanges Grace::UntouchedSince(uint64_t write, size_t policy) const {
  const std::lock_guard lock(mutex_);
  std::vector<TimeRange> touched;
  for (const auto& [owner, touches] : touches_) {
    if (owner != policy && owner != WriteAges::kAnyPolicy) continue;
    if (touches.everywhere && touches.everywhere->write > write) return {};
    for (const auto& [cell, touch] : touches.cells) {
      if (touch.write > write) touched.push_back(TimesOf(cell));
    }
  }
  return TimeRanges::AllBut(std::move(touched));
}

std::optional<Timestamp> Grace::ForgetOldWrites() {
  const std::lock_guard lock(mutex_);
  const int64_t an_hour_ago = clock_.Uptime() - kHourNs;
  std::optional<Timestamp> earliest;
  for (auto& [policy, touches] : touches_) {
    if (touches.everywhere && touches.everywhere->uptime <= an_hour_ago) {
      touches.everywhere.reset();
      earliest = kMinTimestamp;
    }
    std::erase_if(touches.cells, [&](const auto& cell) {
      if (cell.second.uptime > an_hour_ago) return false;
      earliest = std::min(earliest.value_or(kMaxTimestamp), TimesOf(cell.first).first);
      return true;
    });
  }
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

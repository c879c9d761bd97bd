#include "server/protocol/time_text.h"

#include <fmt/core.h>

#include <chrono>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "engine/model/policy.h"

namespace varve::server {

void AppendTime(Timestamp time, Bytes& out) {
  namespace chrono = std::chrono;
  const int64_t nanos = (time % kNanosPerSecond + kNanosPerSecond) % kNanosPerSecond;
  const auto second = chrono::floor<chrono::seconds>(
      chrono::sys_time<chrono::nanoseconds>(chrono::nanoseconds(time)));
  const auto day = chrono::floor<chrono::days>(second);
  const chrono::year_month_day date(day);
  const chrono::hh_mm_ss clock(second - day);
  const auto append = [&](int64_t number, int digits, char after) {
    char* const start = out.Extend(digits);
    for (int i = digits; i-- > 0; number /= 10) start[i] = static_cast<char>('0' + number % 10);
    out.push_back(after);
  };
  append(static_cast<int>(date.year()), 4, '-');
  append(static_cast<unsigned>(date.month()), 2, '-');
  append(static_cast<unsigned>(date.day()), 2, 'T');
  append(clock.hours().count(), 2, ':');
  append(clock.minutes().count(), 2, ':');
  append(clock.seconds().count(), 2, nanos == 0 ? 'Z' : '.');
  if (nanos != 0) append(nanos, 9, 'Z');
}

std::string FormatTime(Timestamp time) {
  Bytes text;
  AppendTime(time, text);
  return std::string(text.view());
}

std::string FormatSeconds(Timestamp time) {
  const int64_t nanos = std::abs(time % kNanosPerSecond);
  return fmt::format("{}{}{}", time < 0 ? "-" : "", std::abs(time / kNanosPerSecond),
                     nanos == 0 ? "" : fmt::format(".{:09}", nanos));
}

std::string FormatDuration(int64_t duration_ns) {
  if (duration_ns == engine::kForever) return "forever";
  constexpr int64_t kDayMs = 86'400'000;
  constexpr int64_t kYearMs = 365 * kDayMs;
  constexpr std::pair<std::string_view, int64_t> kUnits[] = {
      {"d", kDayMs}, {"h", 3'600'000}, {"m", 60'000}, {"s", 1000}, {"ms", 1}};
  int64_t rest_ms = duration_ns / kNanosPerMilli;
  if (rest_ms % kYearMs == 0) return fmt::format("{}y", rest_ms / kYearMs);
  std::string text;
  for (const auto& [unit, unit_ms] : kUnits) {
    if (rest_ms >= unit_ms) text += fmt::format("{}{}", rest_ms / unit_ms, unit);
    rest_ms %= unit_ms;
  }
  return text;
}

}  // namespace varve::server

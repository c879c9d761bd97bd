#include "query/functions/calendar.h"

#include <chrono>
#include <cmath>
#include <cstdint>

namespace varve::query {
namespace {

namespace chrono = std::chrono;

// The calendar repeats every 400 years, weekdays included. Whole cycles are counted apart, since
// the library's years have 16 bits.
struct Moment {
  explicit Moment(int64_t seconds) {
    constexpr int64_t kCycleSeconds = int64_t{146'097} * 86'400;
    const chrono::sys_seconds time{chrono::seconds(seconds % kCycleSeconds)};
    cycles = seconds / kCycleSeconds;
    day = chrono::floor<chrono::days>(time);
    date = day;
    second_of_day = (time - day).count();
  }

  int64_t cycles;
  chrono::sys_days day;
  chrono::year_month_day date;
  int64_t second_of_day;
};

template <typename Part>
double PartOf(double seconds, Part part) {
  if (!(std::abs(seconds) < 0x1p63)) return NAN;
  return static_cast<double>(part(Moment(static_cast<int64_t>(seconds))));
}

}  // namespace

double YearOf(double seconds) {
  return PartOf(seconds, [](Moment m) { return static_cast<int>(m.date.year()) + 400 * m.cycles; });
}

double MonthOf(double seconds) {
  return PartOf(seconds, [](Moment m) { return static_cast<unsigned>(m.date.month()); });
}

double DayOfMonth(double seconds) {
  return PartOf(seconds, [](Moment m) { return static_cast<unsigned>(m.date.day()); });
}

double DayOfWeek(double seconds) {
  return PartOf(seconds, [](Moment m) { return chrono::weekday(m.day).c_encoding(); });
}

double DayOfYear(double seconds) {
  return PartOf(seconds, [](Moment m) {
    return (m.day - chrono::sys_days(m.date.year() / chrono::January / 1)).count() + 1;
  });
}

double DaysInMonth(double seconds) {
  return PartOf(seconds, [](Moment m) {
    return static_cast<unsigned>((m.date.year() / m.date.month() / chrono::last).day());
  });
}

double HourOf(double seconds) {
  return PartOf(seconds, [](Moment m) { return m.second_of_day / 3600; });
}

double MinuteOf(double seconds) {
  return PartOf(seconds, [](Moment m) { return m.second_of_day / 60 % 60; });
}

}  // namespace varve::query

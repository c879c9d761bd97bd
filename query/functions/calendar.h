#pragma once

// Parts of the date and time, in UTC, that lie a number of seconds after the epoch. A number that
// is no time gives NaN.

namespace varve::query {

double YearOf(double seconds);
double MonthOf(double seconds);
double DayOfMonth(double seconds);
double DayOfWeek(double seconds);  // Sunday is 0.
double DayOfYear(double seconds);
double DaysInMonth(double seconds);
double HourOf(double seconds);
double MinuteOf(double seconds);

}  // namespace varve::query

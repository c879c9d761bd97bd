#pragma once

#include <absl/time/civil_time.h>
#include <absl/time/time.h>

#include <array>
#include <optional>
#include <string_view>

namespace varve::client::csv {

inline constexpr std::array<std::string_view, 3> kDateOrders = {"dmy", "mdy", "ymd"};

// All that a cell says of a date, a time of day, or both.
struct WrittenTime {
  static std::optional<WrittenTime> Scan(std::string_view cell);

  bool has_date = false;
  // What the date is in each of kDateOrders. All are the same where its spelling leaves no doubt.
  std::array<std::optional<absl::CivilDay>, kDateOrders.size()> days;
  std::optional<absl::Duration> clock;   // Since midnight.
  std::optional<absl::Duration> offset;  // From UTC.
};

// Takes "+02:00", "-0530" or "+2" off `text`.
std::optional<absl::Duration> TakeOffset(std::string_view& text);

}  // namespace varve::client::csv

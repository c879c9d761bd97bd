#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "engine/base/status.h"
#include "engine/base/time.h"
#include "server/client/csv/flags.h"
#include "server/client/csv/written_time.h"
#include "server/protocol/precision.h"

namespace varve::client::csv {

// Whether a cell is a plain number, as a Unix time is.
bool IsCount(std::string_view cell);

// Reads the times of one file, and guesses nothing.
class TimeReader {
 public:
  // `heading` is that of the time column, which may name the zone. `flags` is borrowed.
  static Result<TimeReader> For(const Flags& flags, std::optional<server::Precision> precision,
                                std::string_view heading);

  // Takes the first cells in turn. The orders of day and month that fit most of them stay in the
  // running. Fails with kInvalid if they are spans of time.
  Status Learn(std::string_view cell);

  // Fails with kUnprocessable if the cell is bad, and with kInvalid if a flag must settle what it
  // means. `series` tells apart rows that each have their own run of times.
  Result<Timestamp> Read(std::string_view cell, std::string_view series);

 private:
  TimeReader(const Flags& flags, std::optional<server::Precision> precision)
      : flags_(&flags), precision_(precision) {}

  Result<absl::Time> ReadCount(std::string_view cell, std::string_view series);
  Result<absl::Time> ReadDate(std::string_view cell, std::string_view series);
  Result<absl::CivilDay> ChooseDay(const WrittenTime& written, std::string_view cell) const;
  Result<absl::Time> InZone(absl::CivilDay day, absl::Duration clock, std::string_view cell,
                            std::string_view series);

  const Flags* flags_;
  std::optional<server::Precision> precision_;
  std::optional<absl::TimeZone> zone_;
  std::array<size_t, kDateOrders.size()> fits_{};
  std::optional<WrittenTime> last_learned_;
  bool has_unix_times_ = false;
  bool counts_are_hours_ = true;                                  // All are such as 2024051312.
  std::map<std::string, absl::Time, std::less<>> last_repeated_;  // By series.
};

}  // namespace varve::client::csv

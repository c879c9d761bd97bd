#include "server/client/csv/time_reader.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>

#include "engine/base/error.h"
#include "server/http/text.h"
#include "server/protocol/line/time_scale.h"
#include "server/protocol/text.h"

namespace varve::client::csv {
namespace {

using server::Quoted;

// A smaller number is more likely a duration or a spreadsheet's day than a time before March 1973.
constexpr int64_t kLeastUnixTime = 100'000'000;

struct Count {
  static std::optional<Count> Scan(std::string_view cell) {
    const size_t mark = std::min(cell.find_first_of(".,"), cell.size());
    const auto whole = server::ParseInteger<int64_t>(cell.substr(0, mark));
    std::string fraction(cell.substr(std::min(mark + 1, cell.size())));
    if (!whole || !std::ranges::all_of(fraction, absl::ascii_isdigit)) return std::nullopt;
    fraction.resize(18, '0');
    return Count{*whole, *server::ParseInteger<int64_t>(fraction) * (cell[0] == '-' ? -1 : 1)};
  }
  WideTime Times(int64_t unit) const {
    return WideTime{whole} * unit + WideTime{fraction} * unit / 1'000'000'000'000'000'000;
  }

  int64_t whole;
  int64_t fraction;  // Of 18 digits.
};

absl::TimeZone ZoneAt(absl::Duration offset) {
  return absl::FixedTimeZone(static_cast<int>(absl::ToInt64Seconds(offset)));
}

Result<absl::TimeZone> ZoneNamed(const std::string& name) {
  if (name == "local") return absl::LocalTimeZone();
  std::string_view rest = name;
  const bool from_utc = server::TakePrefix(rest, "UTC") || server::TakePrefix(rest, "utc");
  if (from_utc && rest.empty()) return absl::UTCTimeZone();
  if (const auto offset = TakeOffset(rest); offset && rest.empty()) return ZoneAt(*offset);
  if (absl::TimeZone zone; absl::LoadTimeZone(name, &zone)) return zone;
  return Error(StatusCode::kInvalid,
               "--timezone: {} is unknown; give UTC, local, +02:00 or a name like Europe/Oslo",
               Quoted(name));
}

// As in "Time (UTC)" and "Date Time, GMT+02:00".
std::optional<absl::TimeZone> ZoneInHeading(std::string_view heading) {
  const std::string upper = absl::AsciiStrToUpper(std::string(heading));
  const size_t at = std::min(upper.find("UTC"), upper.find("GMT"));
  if (at == std::string::npos) return std::nullopt;
  std::string_view rest = server::Trim(heading.substr(at + 3), " )]");
  if (rest.empty()) return absl::UTCTimeZone();
  const auto offset = TakeOffset(rest);
  return offset && rest.empty() ? std::optional(ZoneAt(*offset)) : std::nullopt;
}

// Nothing unless the cell is a date and an hour, in ten digits.
std::optional<std::string> WithMinutes(std::string_view cell) {
  if (cell.size() != 10 || !std::ranges::all_of(cell, absl::ascii_isdigit)) return std::nullopt;
  std::string whole = std::string(cell) + "00";
  return WrittenTime::Scan(whole) ? std::optional(whole) : std::nullopt;
}

// In 01:00-02:00 and 02:00-03:00, what looks like an offset moves with the clock.
bool AreSpans(const WrittenTime& a, const WrittenTime& b) {
  return a.offset && b.offset && *a.offset < absl::ZeroDuration() && a.offset != b.offset &&
         *a.clock + *a.offset == *b.clock + *b.offset;
}

Status OutOfRange(std::string_view cell) {
  return Error(StatusCode::kUnprocessable, "the time {} is outside the years 1677 to 2262",
               Quoted(cell));
}

}  // namespace

bool IsCount(std::string_view cell) { return Count::Scan(cell).has_value(); }

Result<TimeReader> TimeReader::For(const Flags& flags, std::optional<server::Precision> precision,
                                   std::string_view heading) {
  TimeReader reader(flags, precision);
  reader.zone_ = ZoneInHeading(heading);
  if (flags.timezone.empty()) return reader;
  VARVE_ASSIGN(const absl::TimeZone named, ZoneNamed(flags.timezone));
  if (reader.zone_.value_or(named) != named) {
    return Error(StatusCode::kInvalid,
                 "the heading {} names another zone than --timezone: leave the flag out, or name "
                 "another column with --time",
                 Quoted(server::Trim(heading)));
  }
  reader.zone_ = named;
  return reader;
}

Status TimeReader::Learn(std::string_view cell) {
  if (const std::optional<Count> count = Count::Scan(cell)) {
    has_unix_times_ |= count->whole >= kLeastUnixTime;
    counts_are_hours_ &= WithMinutes(cell).has_value();
  }
  const std::optional<WrittenTime> written = WrittenTime::Scan(cell);
  for (size_t order = 0; written && order < fits_.size(); ++order) {
    if (written->days[order]) ++fits_[order];
  }
  const std::optional<WrittenTime> before = std::exchange(last_learned_, written);
  if (!before || !written || !AreSpans(*before, *written)) return {};
  return Error(StatusCode::kInvalid, "{} is a span of time: keep only its start or its end",
               Quoted(cell));
}

Result<Timestamp> TimeReader::Read(std::string_view cell, std::string_view series) {
  // 20240501 and 2024050112 are dates, unless a flag says that times are counts.
  const auto hour = counts_are_hours_ && !precision_ ? WithMinutes(cell) : std::nullopt;
  if (hour) cell = *hour;
  const bool is_count =
      IsCount(cell) && (precision_ || flags_->serial_dates || !WrittenTime::Scan(cell));
  VARVE_ASSIGN(const absl::Time time, is_count ? ReadCount(cell, series) : ReadDate(cell, series));
  const Timestamp nanos = absl::ToUnixNanos(time);
  if (absl::FromUnixNanos(nanos) != time) return OutOfRange(cell);
  return nanos;
}

Result<absl::Time> TimeReader::ReadCount(std::string_view cell, std::string_view series) {
  const Count count = *Count::Scan(cell);
  if (flags_->serial_dates) {
    // A spreadsheet's fraction of a day is good to about a microsecond, and shown to a millisecond.
    constexpr int64_t kDayMicros = 86'400'000'000;
    if (count.whole < 0 || count.whole > 1'000'000) return OutOfRange(cell);
    const auto micros = static_cast<int64_t>(Count{0, count.fraction}.Times(kDayMicros));
    return InZone(absl::CivilDay(1899, 12, 30) + count.whole,
                  absl::Milliseconds((micros + 500) / 1000), cell, series);
  }
  if (!precision_ && count.whole < kLeastUnixTime) {
    if (has_unix_times_) {
      return Error(StatusCode::kUnprocessable, "as a Unix time, {} is before 1974", Quoted(cell));
    }
    return Error(StatusCode::kInvalid,
                 "as a Unix time, {} is before 1974: if so, give --precision s; if it counts a "
                 "spreadsheet's days, give --serial-dates; if it is no time, give --time",
                 Quoted(cell));
  }
  Timestamp whole = 0;
  const server::line::TimeScale scale(precision_.value_or(server::Precision::kAuto));
  if (!scale.Scale(count.whole, whole)) return OutOfRange(cell);
  const WideTime time = count.Times(scale.UnitOf(count.whole));
  if (time != Saturate(time)) return OutOfRange(cell);
  return absl::FromUnixNanos(Saturate(time));
}

Result<absl::Time> TimeReader::ReadDate(std::string_view cell, std::string_view series) {
  const std::optional<WrittenTime> written = WrittenTime::Scan(cell);
  if (!written || !written->has_date) {
    return Error(StatusCode::kUnprocessable, "expected a date and time, found {}",
                 cell.empty() ? "nothing" : Quoted(cell));
  }
  VARVE_ASSIGN(const absl::CivilDay day, ChooseDay(*written, cell));
  const absl::Duration clock = written->clock.value_or(absl::ZeroDuration());
  if (!written->offset) return InZone(day, clock, cell, series);
  return absl::FromCivil(day, absl::UTCTimeZone()) + clock - *written->offset;
}

Result<absl::CivilDay> TimeReader::ChooseDay(const WrittenTime& written,
                                             std::string_view cell) const {
  const auto is_in_running = [&](size_t order) {
    return flags_->date_order.empty() ? fits_[order] == std::ranges::max(fits_)
                                      : flags_->date_order == kDateOrders[order];
  };
  std::optional<absl::CivilDay> chosen;
  bool in_doubt = false;
  for (size_t order = 0; order < fits_.size(); ++order) {
    if (!is_in_running(order) || !written.days[order]) continue;
    in_doubt |= chosen && chosen != written.days[order];
    chosen = written.days[order];
  }
  if (!chosen) {
    return Error(StatusCode::kUnprocessable,
                 "{} has its day, month and year in another order than {}", Quoted(cell),
                 flags_->date_order.empty() ? "the first rows" : "--date-order gives");
  }
  if (!in_doubt) return *chosen;
  std::vector<std::string> readings;
  for (size_t order = 0; order < fits_.size(); ++order) {
    if (!is_in_running(order) || !written.days[order]) continue;
    readings.push_back(fmt::format("{} with --date-order {}",
                                   absl::FormatCivilTime(*written.days[order]),
                                   kDateOrders[order]));
  }
  return Error(StatusCode::kInvalid, "the date of {} is {}{}", Quoted(cell),
               fmt::join(readings, ", and "),
               zone_ || written.offset ? "" : "; it also needs --timezone");
}

Result<absl::Time> TimeReader::InZone(absl::CivilDay day, absl::Duration clock,
                                      std::string_view cell, std::string_view series) {
  if (!zone_) {
    return Error(
        StatusCode::kInvalid,
        "{} has no time zone: give --timezone UTC, local, +02:00 or a name like Europe/Oslo",
        Quoted(cell));
  }
  const absl::Duration fraction = clock % absl::Seconds(1);
  const absl::TimeZone::TimeInfo at =
      zone_->At(absl::CivilSecond(day) + absl::ToInt64Seconds(clock));
  if (at.kind == at.UNIQUE) return at.pre + fraction;
  if (at.kind == at.SKIPPED) {
    return Error(StatusCode::kUnprocessable,
                 "clocks in that zone skipped {}; for a logger that never changes its clock, give "
                 "--timezone an offset such as +01:00",
                 Quoted(cell));
  }
  const std::string& rule = flags_->repeated_hour;
  if (rule.empty()) {
    return Error(StatusCode::kInvalid,
                 "{} came twice, as clocks went back: give --repeated-hour in-order if the rows go "
                 "forward in time, or else first or second",
                 Quoted(cell));
  }
  const absl::Time first = at.pre + fraction;
  const absl::Time second = at.post + fraction;
  if (rule != "in-order") return rule == "first" ? first : second;
  absl::Time& last =
      last_repeated_.try_emplace(std::string(series), absl::InfinitePast()).first->second;
  return last = first <= last && last <= second ? second : first;
}

}  // namespace varve::client::csv

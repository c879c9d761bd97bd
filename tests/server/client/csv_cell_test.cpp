#include <doctest/doctest.h>

#include "server/client/csv/numbers.h"
#include "server/client/csv/records.h"
#include "server/client/csv/time_reader.h"
#include "server/protocol/time_text.h"

namespace varve::client::csv {
namespace {

// The time in UTC, "bad" or "in doubt".
std::string TimeOf(std::string_view cell, const Flags& flags = {.timezone = "Europe/Oslo"}) {
  Result<TimeReader> reader = TimeReader::For(flags, std::nullopt, "time");
  REQUIRE(reader.ok());
  REQUIRE(reader->Learn(cell).ok());
  const Result<Timestamp> time = reader->Read(cell, "");
  if (time.ok()) return server::FormatTime(*time);
  return time.status().code() == StatusCode::kInvalid ? "in doubt" : "bad";
}

TEST_CASE("one moment in the usual spellings") {
  for (const std::string cell : {"2024-05-13T22:30:00Z",
                                 "2024-05-13t22:30z",
                                 "2024-05-14 00:30",
                                 "2024/5/14 0:30:00",
                                 "2024-05-14_00:30:00",
                                 "2024-05-13 17:00:00-05:30",
                                 "2024-05-14 00:30:00 +0200 CEST",
                                 "2024-05-13 22:30:00.000 UTC",
                                 "2024-05-13 23:30 GMT+1",
                                 "14.05.2024 00:30",
                                 "14. 5. 2024, 00:30",
                                 "14-05-2024 00:30",
                                 "5/14/2024 12:30 AM",
                                 "5/13/24 10:30:00\u202FPM UTC",
                                 "00:30 14/05/2024",
                                 "00:30:00 2024-05-14",
                                 "14 May 2024 00:30",
                                 "14-MAY-24 00:30",
                                 "May 14th, 2024 at 12:30am",
                                 "Mon, 13 May 2024 22:30:00 GMT",
                                 "Tue May 14 00:30:00 CEST 2024",
                                 "Mon May 13 22:30:00 +0000 2024",
                                 "13/May/2024:22:30:00 +0000",
                                 "20240513T223000Z",
                                 "20240514003000",
                                 "20240514 0030",
                                 "1715639400",
                                 "1715639400000",
                                 "1715639400000000",
                                 "1715639400000000000",
                                 "1715639400,0"}) {
    CHECK_MESSAGE(TimeOf(cell) == "2024-05-13T22:30:00Z", cell);
  }
}

TEST_CASE("fractions, midnight and noon") {
  CHECK(TimeOf("2024-01-13 12:00:00,25Z") == "2024-01-13T12:00:00.250000000Z");
  CHECK(TimeOf("1700000000.123456789") == "2023-11-14T22:13:20.123456789Z");
  CHECK(TimeOf("1700000000123.5") == "2023-11-14T22:13:20.123500000Z");
  CHECK(TimeOf("2024-01-13 24:00Z") == "2024-01-14T00:00:00Z");
  CHECK(TimeOf("1/13/2024 12:00 PM") == "2024-01-13T11:00:00Z");
  CHECK(TimeOf("2024-01-13") == "2024-01-12T23:00:00Z");
  CHECK(TimeOf("20240113") == "2024-01-12T23:00:00Z");
}

TEST_CASE("times that are bad or in doubt") {
  for (const std::string cell :
       {"", "12:00", "2023-02-29", "2024-13-01", "2024-05-13 25:00", "2024-05-13 10:61",
        "2024-05-13 13:00 PM", "2024-03-31 02:30", "1500-01-01", "2024-05/13", "1.7E+09",
        "May 2024", "2024-05-13 10:00 or so", "2024-05-13 10:00+99", "2024-05-13 10:00:00:00"}) {
    CHECK_MESSAGE(TimeOf(cell) == "bad", cell);
  }
  for (const std::string cell : {"01/02/2024", "13.05.24", "2024-10-27 02:30", "45425", "0"}) {
    CHECK_MESSAGE(TimeOf(cell) == "in doubt", cell);
  }
  CHECK(TimeOf("2024-05-13 10:00 CST", {}) == "in doubt");
  CHECK(TimeOf("01/02/03Z", {.date_order = "ymd"}) == "bad");
  CHECK(TimeOf("01/02/03", {.timezone = "UTC", .date_order = "ymd"}) == "2001-02-03T00:00:00Z");
  CHECK(TimeOf("02/02/2024", {.timezone = "-03:00"}) == "2024-02-02T03:00:00Z");
}

// Its readings with a decimal point and with a decimal comma, and its unit.
std::string ReadingsOf(std::string_view cell) {
  const std::optional<WrittenNumber> number = WrittenNumber::Scan(cell);
  return number ? number->with_point + "|" + number->with_comma + "|" + number->unit : "text";
}

TEST_CASE("a number is read in each way that fits") {
  const std::pair<std::string, std::string> cases[] = {
      {"12", "12|12|"},
      {"-1.5", "-1.5||"},
      {"1,5E-3", "|1.5E-3|"},
      {"1.234", "1.234|1234|"},
      {"0,234", "|0.234|"},
      {"1234,567", "|1234.567|"},
      {"1,234.5", "1234.5||"},
      {"1.234.567", "|1234567|"},
      {"1 234,5", "|1234.5|"},
      {"1'234.5", "1234.5||"},
      {"7,5-", "|-7.5|"},
      {"(7)", "-7|-7|"},
      {"45%", "45|45|%"},
      {"-$3.50", "-3.50||$"},
      {"3,5 m/s", "|3.5|m/s"},
      {"FALSE", "false|false|"},
      {"1.2.3", "text"},
      {"12 34", "text"},
      {"1st", "text"},
      {"0x10", "text"},
      {"inf", "text"},
      {".", "text"},
      {"18446744073709551615", "18446744073709551615u|18446744073709551615u|"}};
  for (const auto& [cell, readings] : cases) CHECK(ReadingsOf(cell) == readings);
}

TEST_CASE("records keep the numbers of their lines") {
  std::string_view text = "a,\"b\r\n\"\"c\"\"\", d ,,\r\r\n\r\"open,e\n\"f\"g";
  RecordReader reader(',');
  std::vector<std::pair<uint64_t, std::vector<std::string>>> records;
  for (Record record; !text.empty(); records.emplace_back(record.line, record.cells)) {
    reader.Read(text, record);
  }
  CHECK(records ==
        decltype(records){
            {1, {"a", "b\n\"c\"", "d"}}, {3, {}}, {4, {"\"open", "e"}}, {5, {"\"f\"g"}}});
}

}  // namespace
}  // namespace varve::client::csv

#include <fmt/core.h>

#include <limits>

#include "tests/server/protocol/mutation.h"
#include "tests/server/protocol/recording_database.h"

namespace varve::server::test {
namespace {

using Numbers = std::vector<uint32_t>;
using Points = std::vector<Point>;

Point Only(std::string_view body, const LineProtocolOptions& options = {}) {
  const Written written = WriteLines(body, options);
  REQUIRE(written.report.refused == 0);
  REQUIRE(written.points.size() == 1);
  return written.points[0];
}

// The cause for which a line is refused, between two good lines whose layout it may seem to have.
std::string CauseOf(std::string_view line, const LineProtocolOptions& options = {}) {
  const Written written = WriteLines(fmt::format("m f=1 1\n{}\nm f=3 3\n", line), options);
  CHECK(written.points.size() == 2);
  REQUIRE(written.refused_numbers() == Numbers{2});
  return written.report.refusals[0].cause;
}

Point Simple(double value, Timestamp time) { return {"m", {}, {{"f", Float(value)}}, time}; }

TEST_CASE("a line gives its measurement, tags, typed fields and time") {
  CHECK(Only(R"(cpu,b=2,a=1 f=1.5,i=-2i,u=3u,t=true,s="x" -7)") == Point{"cpu",
                                                                         {{"a", "1"}, {"b", "2"}},
                                                                         {{"f", Float(1.5)},
                                                                          {"i", int64_t{-2}},
                                                                          {"u", uint64_t{3}},
                                                                          {"t", true},
                                                                          {"s", std::string("x")}},
                                                                         -7});
}

TEST_CASE("each place has its own escapes") {
  CHECK(Only(R"(a\ b\,c\=d=e,k\=\ \,=v\\ w\n "f\ "="\"\\\n\r\t\,\x" 1)") ==
        Point{R"(a b,c\=d=e)",
              {{"k= ,", R"(v\ w\n)"}},
              {{"\"f \"", std::string("\"\\\n\r\t\\,\\x")}},
              1});
}

TEST_CASE("numbers keep every bit") {
  const std::vector<std::pair<std::string, Value>> cases = {
      {"-0", Float(-0.0)},
      {"1.", Float(1)},
      {"-.1", Float(-0.1)},
      {"6.6e+06", Float(6.6e6)},
      {"4.9E-324", Float(std::numeric_limits<double>::denorm_min())},
      {"1.7976931348623157e308", Float(std::numeric_limits<double>::max())},
      {"9007199254740993", Float(9007199254740992.0)},
      {fmt::format("9007199254740993.{:0>400}", 1), Float(9007199254740994.0)},
      {"-9223372036854775808i", std::numeric_limits<int64_t>::min()},
      {"00000000009223372036854775807i", std::numeric_limits<int64_t>::max()},
      {"18446744073709551615u", std::numeric_limits<uint64_t>::max()}};
  for (const auto& number : cases) {
    CAPTURE(number.first);
    // The first is scanned, the second predicted, and the third ends the body.
    const Point expected{"m", {}, {{"f", number.second}}, 0};
    CHECK(WriteLines(fmt::format("m f={0}\nm f={0}\nm f={0}", number.first)).points ==
          Points(3, expected));
  }
}

TEST_CASE("files read as editors and other systems save them") {
  const Points expected = {Simple(1, 1), Simple(2, 2)};
  for (const char* body : {"m f=1 1\nm f=2 2", "m f=1 1\r\nm f=2 2\r\n", "m f=1 1\r\nm f=2 2\r",
                           "\xEF\xBB\xBFm f=1 1\n\xEF\xBB\xBFm f=2 2\n",
                           "\xEF\xBB\xBF# \"title\r\n\r\nm f=1 1\n \t\n\t# note\nm f=2 2\n\n",
                           "  m   f=1   1  \r\n m f=2 2 "}) {
    CAPTURE(body);
    const Written written = WriteLines(body);
    CHECK(written.points == expected);
    CHECK(written.report.refused == 0);
  }
  for (const char* body : {"", "\n", "\xEF\xBB\xBF", "# nothing"}) {
    const IngestReport report = WriteLines(body).report;
    CHECK(report.stored + report.refused == 0);
  }
}

TEST_CASE("a bad line is named with its place and cause") {
  const std::vector<std::pair<const char*, const char*>> cases = {
      {"m", "column 2: expected a space and then a field such as value=1, found the end"},
      {"m f=2,g 2", "column 7: expected a field such as value=1, found 'g'"},
      {"m,a=b c f=1", "column 7: expected a field such as value=1, found 'c'"},
      {"m,drive=D:\\ f=1", "a backslash before a space makes the space part of the name"},
      {"m f=", "column 5: expected a finite number, a boolean or a string in double quotes"},
      {"m f=NaN", "found 'NaN'"},
      {"m f=-Inf", "found '-Inf'"},
      {"m f=1e999", "found '1e999'"},
      {"m f=open", "found 'open'"},
      {"m f=1.5i", "column 5: expected an integer"},
      {"m f=9223372036854775808i", "an integer that fits 64 bits"},
      {"m f=-1u", "an unsigned integer"},
      {"m f=\"a", "column 5: the string has no closing quote"},
      {"m f=\"a\"b", "column 8: expected a comma, a space or the end of the line, found 'b'"},
      {"m f=\"\xff\"", "the string is not valid UTF-8"},
      {"m f=1 1.5", "column 7: expected a whole number as the timestamp, found '1.5'"},
      {"m f=1 1 2", "column 9: expected the end of the line after the timestamp"},
      {"m f=1 9223372036854775808", "the timestamp '9223372036854775808' is outside"},
      {"m f=1 1\rm f=2 2", "column 8: found a carriage return within the line"},
      {"# title\rm f=2 2", "column 8: found a carriage return within the line"},
      {"m =1", "column 3: the field name is empty"},
      {",a=b f=1", "column 1: the measurement is empty"},
      {"m,a= f=1", "column 5: the tag value is empty"},
      {"m,a f=1", "column 4: expected '=' and a value after the tag 'a'"},
      {"m,a=b=c f=1", "column 6: found '=' in the value of the tag 'a'"},
      {"m,a=1,a=2 f=1", "the tag 'a' is repeated"},
      {"m,a=\xc0\x80 f=1", R"(the tag value '\xc0\x80' is not valid UTF-8)"},
      {"m\x1b f=1", R"(the measurement 'm\x1b' holds a control character)"}};
  for (const auto& bad : cases) {
    const std::string cause = CauseOf(bad.first);
    CHECK_MESSAGE(Mentions(cause, bad.second), cause);
  }
}

TEST_CASE("refusals are counted in full and listed in order, by physical line") {
  const Written written =
      WriteLines("# note\nm s=\"a\nb\"\n\n" + Repeated("m,a= f=1\r\nm f=\r\nm f=1\r\n", 50));
  CHECK(written.report.stored == 51);
  CHECK(written.report.refused == 100);
  Numbers expected;
  for (uint32_t line = 5; expected.size() < 20; line += 3) {
    expected.insert(expected.end(), {line, line + 1});
  }
  REQUIRE(written.refused_numbers() == expected);
  CHECK(written.report.refusals[0].text == "m,a= f=1");
  CHECK(written.report.refusals[1].text == "m f=");
}

TEST_CASE("text within a bad line's string is never stored as points") {
  for (const char* bad :
       {"m s=\"a\nm f=9 9\nb\" soon", "m f=?,s=\"a\nm f=9 9\nb\"", "m,a= s=\"a\nm f=9 9\nb\""}) {
    const Written written = WriteLines(fmt::format("{}\nm f=1 1\nbad", bad));
    CHECK(written.points == Points{Simple(1, 1)});
    CHECK(written.refused_numbers() == Numbers{1, 5});
  }
}

TEST_CASE("an open quote costs only its own line") {
  for (const char* next :
       {R"(m s="b" 2)", R"(m s="" 2)", R"(m s=" b" 2)", R"(m s=",b" 2)", R"(m,size=19" f=2 2)"}) {
    CAPTURE(next);
    const Written written = WriteLines(fmt::format("m s=\"a 0\nm f=1 1\n{}\n", next));
    CHECK(written.points == Points{Simple(1, 1), Only(next)});
    REQUIRE(written.refused_numbers() == Numbers{1});
    CHECK(written.report.refusals[0].cause == "column 5: the string has no closing quote");
  }
  // Quadratic work would not finish.
  CHECK(WriteLines(Repeated("m s=\"a 1\n", 200'000)).report.refused == 200'000);
  CHECK(WriteLines("m s=\"a\n" + Repeated("m s=\\\"\n", 200'000)).report.refused == 200'001);
}

TEST_CASE("timestamps are scaled by their precision") {
  const auto time_of = [](std::string_view precision, std::string_view written) {
    return Only(fmt::format("m f=1 {}", written),
                {.precision = *ParsePrecision(precision, WriteApi::kV1), .now = 7'384'005'006'007})
        .time;
  };
  CHECK(time_of("n", "-9223372036854775808") == std::numeric_limits<int64_t>::min());
  CHECK(time_of("ns", "9223372036854775807") == std::numeric_limits<int64_t>::max());
  CHECK(time_of("u", "2") == 2'000);
  CHECK(time_of("ms", "-2") == -2'000'000);
  CHECK(time_of("second", "2") == 2'000'000'000);
  CHECK(time_of("m", "2") == 120'000'000'000);
  CHECK(time_of("h", "2") == 7'200'000'000'000);

  CHECK(time_of("auto", "4999999999") == 4'999'999'999'000'000'000);
  CHECK(time_of("auto", "5000000000") == 5'000'000'000'000'000);
  CHECK(time_of("auto", "-5000000000000") == -5'000'000'000'000'000);
  CHECK(time_of("auto", "5000000000000000") == 5'000'000'000'000'000);

  CHECK(time_of("auto", "") == 7'384'005'006'007);
  CHECK(time_of("ms", "") == 7'384'005'000'000);
  CHECK(time_of("h", "") == 7'200'000'000'000);

  CHECK(Mentions(CauseOf("m f=1 9223372037", {.precision = Precision::kSecond}), "precision s"));
}

TEST_CASE("each API has its default precision") {
  CHECK(*ParsePrecision("", WriteApi::kV1) == Precision::kNanosecond);
  CHECK(*ParsePrecision("", WriteApi::kV2) == Precision::kNanosecond);
  CHECK(*ParsePrecision("", WriteApi::kV3) == Precision::kAuto);
  CHECK(Mentions(ParsePrecision("days", WriteApi::kV1).status().message(), "'days'"));
}

TEST_CASE("a tag that collides with a label of Varve's is kept under another name") {
  CHECK(Only("m,db=a f=1").tags == Tags{{"db", "a"}});
  CHECK(Only("m,db=a f=1", {.database = "d"}).tags == Tags{{"db", "d"}, {"exported_db", "a"}});
  CHECK(Only("m,db=a,exported_db=b f=1", {.database = "d"}).tags ==
        Tags{{"db", "d"}, {"exported_db", "b"}, {"exported_exported_db", "a"}});
  CHECK(Only("m,__name__=a f=1").tags == Tags{{"exported___name__", "a"}});
  CHECK(Mentions(CauseOf("m,db=a,db=b f=1", {.database = "d"}), "repeated"));
}

TEST_CASE("a key is decoded once for each database") {
  RecordingDatabase database;
  engine::WriteBatch batch;
  for (const char* name : {"x", "y", "x"}) {
    REQUIRE(WriteLineProtocol("m f=1\nm g=2", {.database = name}, batch, database).ok());
    CHECK(database.points.back().tags == Tags{{"db", name}});
  }
  CHECK(database.keys_decoded == 2);
}

TEST_CASE("the order of tags and fields makes no new keys or layouts") {
  Dice dice(1);
  std::string body;
  std::string letters = "abcdefgh";
  for (int line = 0; line < 200; ++line) {
    dice.Shuffle(letters);
    body += "m";
    for (const char letter : letters) body += fmt::format(",{0}={0}", letter);
    for (const char letter : letters) {
      body += fmt::format("{}{}={:d}", letter == letters[0] ? ' ' : ',', letter, letter);
    }
    body += "\n";
  }
  RecordingDatabase database;
  engine::WriteBatch batch;
  REQUIRE(WriteLineProtocol(body, {}, batch, database).ok());
  CHECK(database.points == Points(200, Only(body.substr(0, body.find('\n')))));
  CHECK(database.keys_decoded <= 2);
  CHECK(batch.layouts.size() == 1);
}

TEST_CASE("all or nothing stores nothing from a body with any bad line") {
  const LineProtocolOptions options{.on_refusal = engine::OnRefusal::kStoreNothing};
  CHECK(WriteLines("m f=1\nm f=2", options).points.size() == 2);
  CHECK(WriteLines("m f=1\nm,a= f=2", options).points.empty());
  const Written written = WriteLines("m f=1\nm f=\nm,a=1,a=2 f=3", options);
  CHECK(written.points.empty());
  CHECK(written.refused_numbers() == Numbers{2, 3});
}

TEST_CASE("a dry run finds the faults of keys and of fields") {
  engine::WriteBatch batch;
  const Result<IngestReport> report = CheckLineProtocol("m,a=1,a=2 f=1\nm f=1\nm f=", {}, batch);
  CHECK(report->stored == 1);
  CHECK(Written{*report}.refused_numbers() == Numbers{1, 3});
}

TEST_CASE("a fault of the whole request stores nothing") {
  RecordingDatabase database;
  engine::WriteBatch batch;
  const auto failure = [&](std::string_view body, std::string_view name) {
    return WriteLineProtocol(body, {.database = name}, batch, database).status();
  };
  CHECK(Mentions(failure("m f=1", "\xff").message(), "database name"));
  CHECK(Mentions(failure("\xFF\xFEm\nm f=1", "").message(), "UTF-16"));
  CHECK(Mentions(failure("\x1F\x8B\x08\nm f=1", "").message(), "Content-Encoding: gzip"));
  database.failure = Status(StatusCode::kUnavailable, "the disk is full");
  CHECK(failure("m f=1", "").code() == StatusCode::kUnavailable);
  CHECK(database.points.empty());
}

TEST_CASE("each limit admits its number and refuses one more") {
  const auto numbered = [](size_t count, std::string_view value) {
    std::string list;
    for (size_t i = 0; i < count; ++i) list += fmt::format(",n{}={}", i, value);
    return list.substr(1);
  };
  const auto check = [](size_t limit, const auto& line_of) {
    CHECK(WriteLines(line_of(limit)).points.size() == 1);
    CHECK(Mentions(CauseOf(line_of(limit + 1)), std::to_string(limit)));
  };
  check(kMaxLabels, [&](size_t n) { return fmt::format("m,{} f=1", numbered(n, "v")); });
  check(kMaxFieldsPerLine, [&](size_t n) { return fmt::format("m {}", numbered(n, "1")); });
  check(kMaxNameBytes, [](size_t n) { return fmt::format("m,a={} f=1", std::string(n, 'x')); });
  check(kMaxNameBytes, [](size_t n) { return fmt::format("m {}=1", std::string(n, 'x')); });
  check(kMaxStringBytes, [](size_t n) { return fmt::format("m f=\"{}\"", std::string(n, 'x')); });
  check(kMaxKeyBytes, [&](size_t n) {
    const std::string tags = numbered(20, std::string(50'000, 'x'));
    return fmt::format("{},{} f=1", std::string(n - 1 - tags.size(), 'm'), tags);
  });
}

}  // namespace
}  // namespace varve::server::test

#include "server/protocol/export_writer.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "tests/server/protocol/mutation.h"
#include "tests/server/protocol/recording_database.h"

namespace varve::server::test {
namespace {

using engine::ValueType;
using enum ExportFormat;
using nlohmann::json;

std::pair<ValueType, engine::Word> Stored(const Value& value, std::string_view text) {
  if (const auto* number = std::get_if<Float>(&value)) return {ValueType::kFloat, number->bits};
  if (const auto* number = std::get_if<int64_t>(&value)) return {ValueType::kInteger, *number};
  if (const auto* number = std::get_if<uint64_t>(&value)) return {ValueType::kUnsigned, *number};
  if (const auto* truth = std::get_if<bool>(&value)) return {ValueType::kBoolean, *truth};
  return {ValueType::kString, engine::TextWord(0, text.size())};
}

// Exports a point of one field.
std::string Export(ExportFormat format, const Point& point) {
  const auto& [field, value] = *point.fields.begin();
  const std::string name =
      field.empty() ? point.measurement : engine::MetricName(point.measurement, field);
  const engine::Metric metric{{engine::kNameLabel, name}, point.measurement, field};
  std::vector<engine::Label> labels;
  std::vector<uint32_t> ids;
  for (const auto& [tag, tag_value] : point.tags) {
    ids.push_back(labels.size());
    labels.emplace_back(tag, tag_value);
  }
  const auto* const string = std::get_if<std::string>(&value);
  const std::string_view text = string != nullptr ? std::string_view(*string) : "";
  const auto [type, word] = Stored(value, text);

  Bytes out;
  const engine::Series series{&metric, engine::Tags(labels.data(), ids), true};
  const auto writer = ExportWriter::For(format);
  writer->Append(series, {}, out);
  REQUIRE(out.empty());
  writer->Append(series, {{&point.time, 1}, {&type, 1}, {&word, 1}, text}, out);
  return std::string(out.view());
}

Point With(const Value& value, Timestamp time = 1) { return {"m", {}, {{"f", value}}, time}; }

std::string OddText(Dice& dice, bool with_controls) {
  static constexpr std::array kPieces = {"a", "n", " ",  ",",  "=",  "\"",  "\\",
                                         "#", "é", "\n", "\r", "\t", "\x01"};
  std::string text;
  for (size_t count = 1 + dice.Below(4); count > 0; --count) {
    text += kPieces[dice.Below(with_controls ? kPieces.size() : kPieces.size() - 4)];
  }
  return text;
}

Point OddPoint(Dice& dice) {
  const auto name = [&] { return OddText(dice, dice.OneIn(20)); };
  const uint64_t bits = dice.Bits();
  const auto number = std::bit_cast<double>(bits);
  const std::array<Value, 6> values = {Float(std::isfinite(number) ? number : -0.0),
                                       Float(static_cast<double>(bits % 100'000) / 100),
                                       static_cast<int64_t>(bits),
                                       bits,
                                       bits % 2 == 0,
                                       OddText(dice, true)};
  return {name(),
          {{name(), name()}},
          {{name(), dice.Pick(values)}},
          static_cast<Timestamp>(dice.Bits())};
}

TEST_CASE("line protocol has the measurement, field and type that were written") {
  CHECK(Export(kLineProtocol, {"a b", {{"k", "x,y"}, {"l", "="}}, {{"c_d", int64_t{-1}}}, -5}) ==
        "a\\ b,k=x\\,y,l=\\= c_d=-1i -5\n");
  CHECK(Export(kLineProtocol, {"up", {}, {{"", Float(1)}}, 1}) == "up value=1 1\n");
  CHECK(Export(kLineProtocol, With(Float(100000))) == "m f=100000 1\n");
  CHECK(Export(kLineProtocol, With(Float(0.1))) == "m f=0.1 1\n");
  CHECK(Export(kLineProtocol, With(Float(-0.0))) == "m f=-0 1\n");
  CHECK(Export(kLineProtocol, With(UINT64_MAX)) == "m f=18446744073709551615u 1\n");
  CHECK(Export(kLineProtocol, With(false)) == "m f=false 1\n");
  CHECK(Export(kLineProtocol, With(std::string("a\n\"\\"))) == "m f=\"a\\n\\\"\\\\\" 1\n");
}

TEST_CASE("line protocol reads back bit for bit, or is a comment that says why not") {
  constexpr size_t kSeeds = 3'000;
  size_t comments = 0;
  for (uint64_t seed = 0; seed < kSeeds; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    const Point point = OddPoint(dice);
    const std::string line = Export(kLineProtocol, point);
    const bool is_comment = line.starts_with("# line protocol cannot spell this series");
    const Written written = WriteLines(line);
    REQUIRE(written.report.refused == 0);
    REQUIRE(written.points == std::vector<Point>(is_comment ? 0 : 1, point));
    REQUIRE(std::ranges::count(line, '\n') == 1);
    comments += is_comment ? 1 : 0;
  }
  CHECK(comments < kSeeds * 3 / 5);
}

TEST_CASE("values that are not finite are comments in line protocol, and whole in JSON") {
  const std::vector<std::tuple<uint64_t, std::string, std::string>> cases = {
      {0x7ff8000000000001, "NaN", "0x7ff8000000000001"},
      {0x7ff0000000000002, "stale", "0x7ff0000000000002"},
      {0x7ff0000000000000, "+Inf", "0x7ff0000000000000"},
      {0xfff0000000000000, "-Inf", "0xfff0000000000000"}};
  for (const auto& [bits, name, hex] : cases) {
    const Point point = With(Float(std::bit_cast<double>(bits)));
    const std::string line = Export(kLineProtocol, point);
    const json object = json::parse(Export(kJsonLines, point));
    const bool is_comment = line.starts_with('#') && line.ends_with(name + " 1\n");
    const bool is_whole = object["value"] == name && object["bits"] == hex;
    CHECK_MESSAGE(is_comment, line);
    CHECK_MESSAGE(is_whole, object.dump());
  }
}

TEST_CASE("a JSON line holds a whole sample") {
  CHECK(Export(kJsonLines, {"cpu", {{"host", "a"}}, {{"usage", Float(1.5)}}, 7}) ==
        R"({"metric":{"__name__":"cpu_usage","host":"a"},"measurement":"cpu","field":"usage",)"
        R"("time":"7","type":"float","value":1.5})"
        "\n");
  CHECK(std::signbit(json::parse(Export(kJsonLines, With(Float(-0.0))))["value"].get<double>()));

  for (uint64_t seed = 0; seed < 1'000; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    const Point point = OddPoint(dice);
    json object = json::parse(Export(kJsonLines, point));
    object["metric"].erase("__name__");
    const auto value = [&]() -> Value {
      const json& written = object["value"];
      if (object["type"] == "float") return Float(written.get<double>());
      if (object["type"] == "bool") return written.get<bool>();
      auto text = written.get<std::string>();
      if (object["type"] == "int") return int64_t{std::stoll(text)};
      if (object["type"] == "uint") return uint64_t{std::stoull(text)};
      return text;
    };
    REQUIRE(point == Point{object["measurement"],
                           object["metric"].get<Tags>(),
                           {{object["field"].get<std::string>(), value()}},
                           std::stoll(object["time"].get<std::string>())});
  }
}

TEST_CASE("a CSV row has its labels in one cell and its time in UTC") {
  CHECK(ExportWriter::For(kCsv)->header() == "name,labels,time,type,value\r\n");
  CHECK(Export(kCsv,
               {"m", {{"a", "1"}, {"b", "x\n"}}, {{"f", Float(-1.5)}}, 951'782'400'000'000'000}) ==
        R"("m_f","{a=""1"",b=""x\n""}",2000-02-29T00:00:00Z,float,-1.5)"
        "\r\n");
  CHECK(Mentions(Export(kCsv, With(true, -1)), ",1969-12-31T23:59:59.999999999Z,bool,true"));
  CHECK(Mentions(Export(kCsv, With(true, INT64_MIN)), ",1677-09-21T00:12:43.145224192Z,"));
  CHECK(Mentions(Export(kCsv, With(true, INT64_MAX)), ",2262-04-11T23:47:16.854775807Z,"));
}

TEST_CASE("text never becomes a spreadsheet's formula") {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"=1+1", "'=1+1"},  {"+1", "'+1"},         {"-1", "'-1"},           {"@A1", "'@A1"},
      {" =1", " '=1"},    {"\t=1", "\t'=1"},     {"a\r\n=1", "a\r\n'=1"}, {"a;=1", "a;'=1"},
      {"a-b=c", "a-b=c"}, {"a\",=1", "a\"\",=1"}};
  for (const auto& text : cases) {
    CAPTURE(text.first);
    CHECK(Export(kCsv, With(text.first)).ends_with(",string,\"" + text.second + "\"\r\n"));
    CHECK(Export(kCsv, {text.first, {}, {{"value", true}}, 0}).starts_with('"' + text.second));
  }
}

TEST_CASE("formats are chosen by name") {
  CHECK(*ParseExportFormat("") == kLineProtocol);
  CHECK(*ParseExportFormat("lp") == kLineProtocol);
  CHECK(*ParseExportFormat("jsonl") == kJsonLines);
  CHECK(*ParseExportFormat("csv") == kCsv);
  CHECK(Mentions(ParseExportFormat("xml").status().message(), "'xml'"));
}

TEST_CASE("a bucket's figures that JSON has no number for keep their bits") {
  const engine::Metric metric{{engine::kNameLabel, "m"}, "m", ""};
  engine::Bucket bucket = engine::Bucket::Of(-1, -0.0);
  bucket.width_ns = kNanosPerSecond;
  bucket.sum = std::bit_cast<double>(uint64_t{0x7ff8000000000123});
  bucket.max = std::numeric_limits<double>::infinity();
  Bytes out;
  ExportWriter::For(kJsonLines)->AppendBuckets({&metric, {}, false}, {&bucket, 1}, out);
  const json figures = json::parse(out.view()).at("value");
  CHECK(figures["end"] == "0");
  CHECK(figures["sum_bits"] == "0x7ff8000000000123");
  CHECK(figures["max"] == "+Inf");
  CHECK(std::signbit(figures["min"].get<double>()));
}

}  // namespace
}  // namespace varve::server::test

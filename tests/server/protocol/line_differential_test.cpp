// Seeded bodies, whole and damaged, must read the same to the parser and to a plain reference.

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "server/protocol/text.h"
#include "tests/server/protocol/mutation.h"
#include "tests/server/protocol/reference_parser.h"

namespace varve::server::test {
namespace {

constexpr Timestamp kNow = 42;

// Many share their start, their end or their size, to tempt a wrong prediction.
constexpr std::array kNames = {
    "a",
    "ab",
    "value",
    "1234567",
    "12345678",
    "123456789",
    "usage_user",
    "usage_idle",
    "a\\ b",
    "a\\,b",
    "a\\=b",
    "a\\\\ b",
    "c:\\dir",
    "température_°C",
    "\"q\"",
    "start_of_x_name_and_its_end",
    "start_of_y_name_and_its_end",
    "a_name_that_is_longer_than_the_widest_vector_that_a_search_takes_at_once"};

class BodyMaker {
 public:
  explicit BodyMaker(Dice& dice) : dice_(dice) {}

  // Lines come from a few senders, which mostly keep their habits.
  std::vector<std::string> Lines(size_t count, bool long_strings) {
    long_strings_ = long_strings;
    std::vector<Sender> senders(1 + dice_.Below(4));
    for (Sender& sender : senders) sender = NewSender();
    std::vector<std::string> lines(count);
    for (std::string& line : lines) line = Line(senders[dice_.Below(senders.size())]);
    return lines;
  }

 private:
  struct Field {
    std::string name;
    size_t kind;
  };
  struct Sender {
    std::string measurement;
    std::vector<std::string> tags;
    std::vector<Field> fields;
    bool reorders;
  };
  static constexpr size_t kKinds = 7;

  Sender NewSender() {
    Sender sender{.measurement = kNames[dice_.Below(dice_.OneIn(2) ? 2 : kNames.size())],
                  .reorders = dice_.OneIn(3)};
    for (const char* name : kNames) {
      if (dice_.OneIn(6)) sender.tags.emplace_back(name);
    }
    sender.fields.resize(1 + dice_.Below(6));
    for (Field& field : sender.fields) field = {dice_.Pick(kNames), dice_.Below(kKinds)};
    return sender;
  }

  std::string Line(Sender& sender) {
    if (sender.reorders) {
      dice_.Shuffle(sender.tags);
      dice_.Shuffle(sender.fields);
    }
    std::string line = Spaces(0) + sender.measurement;
    for (const std::string& tag : sender.tags) {
      line += fmt::format(",{}={}", tag, dice_.OneIn(4) ? dice_.Pick(kNames) : "x");
    }
    std::string before = Spaces(1);
    for (const Field& field : sender.fields) {
      if (before == "," && dice_.OneIn(12)) continue;
      const size_t kind = dice_.OneIn(20) ? dice_.Below(kKinds) : field.kind;
      line += fmt::format("{}{}={}", std::exchange(before, ","), field.name, ValueText(kind));
    }
    if (!dice_.OneIn(5)) line += Spaces(1) + std::to_string(Integer());
    line += Spaces(0);
    return line + (dice_.OneIn(6) ? "\r\n" : "\n");
  }

  std::string Spaces(size_t least) { return Repeated(" ", least + (dice_.OneIn(15) ? 2 : 0)); }

  int64_t Integer() {
    const auto bits = static_cast<int64_t>(dice_.Bits());
    return bits >> dice_.Below(64);
  }

  std::string Digits(size_t most) {
    std::string digits(dice_.Below(most + 1), '0');
    for (char& digit : digits) digit = static_cast<char>('0' + dice_.Below(10));
    return digits;
  }

  std::string ValueText(size_t kind) {
    static constexpr std::array kBooleans = {"t", "T", "true",  "True",  "TRUE",
                                             "f", "F", "false", "False", "FALSE"};
    if (kind == 0) return fmt::format("{}i", Integer());
    if (kind == 1) return fmt::format("{}u", static_cast<uint64_t>(Integer()));
    if (kind == 2) return dice_.Pick(kBooleans);
    if (kind == 3) return String();
    if (kind == 4) {
      const auto number = std::bit_cast<double>(dice_.Bits());
      return fmt::format("{}", std::isfinite(number) ? number : 0.0);
    }
    std::string decimal = dice_.OneIn(3) ? "-" : "";
    decimal += Digits(kind == 5 ? 3 : 12);
    decimal += dice_.OneIn(2) ? ".5" : "7.";
    return decimal + Digits(kind == 5 ? 3 : 12);
  }

  std::string String() {
    static constexpr std::array kPieces = {"x",   " ",   ",",    "=", "\\\"",    "\\\\", "\\n",
                                           "\\t", "\\q", "\x01", "é", "m f=1 1", "#"};
    std::string text = "\"text";
    for (size_t count = dice_.Below(12); count > 0; --count) {
      text += long_strings_ && dice_.OneIn(10) ? "\n" : dice_.Pick(kPieces);
    }
    return text + '"';
  }

  Dice& dice_;
  bool long_strings_ = false;
};

std::string Joined(const std::vector<std::string>& lines) {
  return fmt::format("{}", fmt::join(lines, ""));
}

TEST_CASE("good bodies give the reference's points") {
  for (uint64_t seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    const std::string body = Joined(BodyMaker(dice).Lines(20, true));
    const Written written = WriteLines(body, {.now = kNow});
    REQUIRE(written.points.size() == 20);
    REQUIRE(written.points == ParsePlainly(body, kNow).points);
  }
}

TEST_CASE("damaged bodies give the reference's points and bad lines") {
  constexpr size_t kSeeds = 3'000;
  size_t compared_whole = 0;
  size_t bad_lines = 0;
  for (uint64_t seed = 0; seed < kSeeds; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    std::string body = Joined(BodyMaker(dice).Lines(6, dice.OneIn(4)));
    for (size_t count = 1 + dice.Below(5); count > 0; --count) {
      Mutate(body, ",= \"\\\n\r\t#-+.eiu09tF\xc3", dice);
    }
    INFO(Excerpt(body, body.size()));
    const ReferenceResult expected = ParsePlainly(body, kNow);
    Written written = WriteLines(body, {.now = kNow});
    for (const Refusal& refusal : written.report.refusals) {
      REQUIRE((!refusal.cause.empty() && IsUtf8(refusal.cause) && IsUtf8(refusal.text)));
    }
    std::vector<uint32_t> refused = written.refused_numbers();
    if (!expected.complete) {
      written.points.resize(expected.points.size());
      refused.resize(expected.bad_lines.size());
    }
    REQUIRE(written.points == expected.points);
    REQUIRE(refused == expected.bad_lines);
    compared_whole += expected.complete ? 1 : 0;
    bad_lines += refused.size();
  }
  CHECK(compared_whole > kSeeds * 3 / 4);
  CHECK(bad_lines > kSeeds);
}

TEST_CASE("lines that are cut off inside a string cost no other line") {
  for (uint64_t seed = 0; seed < 500; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    std::vector<std::string> lines = BodyMaker(dice).Lines(8, false);
    const std::vector<Point> expected = ParsePlainly(Joined(lines), kNow).points;
    for (int i = 0; i < 2; ++i) {
      lines.insert(lines.begin() + dice.Below(lines.size() + 1), "m f=1,s=\"cut off 7\n");
    }
    const Written written = WriteLines(Joined(lines), {.now = kNow});
    REQUIRE(written.points == expected);
    REQUIRE(written.report.refused == 2);
  }
}

}  // namespace
}  // namespace varve::server::test

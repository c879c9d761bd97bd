// Pins the stored formats. If one of these fails, old data no longer opens: raise the format's
// version, migrate, and change its page in docs/formats.

#include <fmt/format.h>

#include <tuple>

#include "engine/aggregate/record.h"
#include "tests/engine/test_database.h"

namespace varve::engine::test {
namespace {

constexpr int64_t kMinute = 60 * kNanosPerSecond;
constexpr Timestamp kNow = 1000 * kMinute;
const MetricMetadata kMetadata = {"up", "gauge", "Alive.", ""};

class StoppedClock final : public Clock {
 public:
  Timestamp Now() const override { return kNow; }
  int64_t Uptime() const override { return 0; }
};

// These stay as samples: every type, a change of type, and a column long enough for summaries.
std::vector<Point> Sealed() {
  std::vector<Point> points = {
      {"cpu,host=a", {{"idle", Float(0.5)}, {"state", Text("up")}}, 1000},
      {"cpu,host=a", {{"idle", Integer(-3)}, {"on", {ValueType::kBoolean, 1}}}, 2000},
      {"up,host=b", {{"", {ValueType::kFloat, kStaleMarker}}}, -5}};
  for (int i = 0; i < 8000; ++i) points.push_back({"long", {{"value", Integer(i)}}, i});
  return points;
}

const std::vector<Point> kLogged = {
    {"cpu,host=a", {{"idle", Float(0.25)}, {"state", Text("down")}}, 1000},
    {"net", {{"value", {ValueType::kUnsigned, -1}}}, 3000}};

void Fill(TestDatabase& database) {
  database.Write(Sealed());
  for (int i = 1; i <= 10; ++i) database.Write({{"old", {{"value", Integer(i % 7)}}, i}});
  const Selector old = {Match("__name__", MatchType::kEqual, "old")};
  database->SetRetention({{{old, 10 * kMinute, {{kMinute, kForever}}}}});
  Must(database->Compact());
  database.Reopen();
  const Selector series = {Match("__name__", MatchType::kRegex, "lo.*")};
  Must(database->Delete({&series, 1}, {5, 5}));
  database.Write(kLogged);
  Must(database->UpdateMetadata({&kMetadata, 1}));
  database.Close();
}

// What Fill leaves in version 1 of each format.
const std::map<std::string, std::string> kFiles = {
    {"/MANIFEST",
     "56415256454d414e010000007da21b64c6ab5a8c01048080feeabaa41b000100000002a701000080b09dc2df01"
     "0180b09dc2df010a0a0101000180b09dc2df01500211000003ff03010100fbffffffffffffffff01bf3ed00ffb"
     "ffffffffffffffff010305c53e000080e8070a51000100010102085f5f6e616d655f5f046c6f2e2a000a0a"},
    {"/METADATA", "56415256454d45540100000034daef6bafb615fd02757005676175676506416c6976652e0000"},
    {"/chunks/0000000002.chunk",
     "564152564543484b010000000101bb070080e0ba84bf0301bb01ba0200b20200b40200b10200b7030000360200"
     "b728b52ffd200631000001010004181f28b52ffd200319000002000028b52ffd200949000001003d0c01036f6c"
     "6428b52ffd2004210000010f2e0f28b52ffd200841000001036f6c64000100000080b09dc2df010180b09dc2df"
     "010a0a0101000180b09dc2df0150021100681149125b0d251f6287e408672dab"},
    {"/chunks/0000000003.chunk",
     "564152564543484b01000000020539d00fd00f010300a01f010300d00fc03e0380080480080480080480080480"
     "080480080480080439000239801002398020023980300239804002398050023980600239807002010200098103"
     "01000202c9b602000503b20401b375700405050505050505013900020139801002013980200201398030020139"
     "8040020139805002013980600201398070020c41fe0f800dc0c0c0c0c0c0005f01b10b08800dc0c0c0c0c0c0c0"
     "000b08fe0cc0c0c0c0c0c0c0000500390080100d0041fe0f800dc0c0c0c0c0c0000500390080100d0041fe0f80"
     "0dc0c0c0c0c0c0001900b080f83f204900f9f601bdbdbdbdbdbdbdbdbdbdbdbd00000200b180f7020000000000"
     "f07f28b52ffd201bd9000002030101020100060202080010120e10180e0a0a6e0b02059c010a28b52ffd200949"
     "000002000002000102000228b52ffd200631000002000002000228b52ffd201ff900000500b402120303637075"
     "046c6f6e6702757004686f7374c6020f020161016228b52ffd2005290000035890022428b52ffd203291010005"
     "086370755f69646c65066370755f6f6e096370755f7374617465046c6f6e670275700501000301000601000001"
     "02000002010100fbffffffffffffffff01bf3ed00ffbffffffffffffffff010305c53e000080e8070a51008b03"
     "3bd50228fd020e30649c81b8bd2719e4"},
    {"/log/0000000002.log",
     "56415256454c4f470100000024d051f198db584e00000000000000005d5165cb04d9835b780000007d255e6aa6"
     "d78b48000000036370750100000469646c6501010005737461746502000200000104000104686f737401610300"
     "020001000200036e65740102020576616c7565020101020203010102040203000100020300010002050039d00f"
     "a01f1900ae000000000000d03f0000000004000000ffffffffffffffff646f776e00000000158f268b80f5f095"},
};

std::string Hex(std::string_view bytes) {
  std::string hex;
  for (const uint8_t byte : bytes) hex += fmt::format("{:02x}", byte);
  return hex;
}

std::string FromHex(const std::string& hex) {
  std::string bytes;
  for (size_t at = 0; at < hex.size(); at += 2) {
    bytes += static_cast<char>(std::stoi(hex.substr(at, 2), nullptr, 16));
  }
  return bytes;
}

// Without the salt and the checksums that it seeds.
std::string Unsalted(std::string log) {
  const size_t mark = log.size() - 12;
  for (const size_t at : {size_t{12}, size_t{28}, size_t{40}, mark + 4})
    log.replace(at, 8, 8, '\0');
  return log;
}

TEST_CASE("files of format version 1 open") {
  TestDatabase database;
  database.Close();
  for (const auto& [name, hex] : kFiles) WriteFile(database.path() + name, FromHex(hex));
  database.Reopen();
  CHECK(database->Metadata() == std::vector{kMetadata});

  const auto snapshot = database->TakeSnapshot();
  Content expected;
  Apply(Sealed(), expected);
  Apply(kLogged, expected);
  expected[{{"__name__", "long"}}].erase(5);
  CHECK(Must(TryRead(*snapshot, {{Match("__name__", MatchType::kNotEqual, "old")}})) == expected);

  const Selector old = {Match("__name__", MatchType::kEqual, "old")};
  const auto selection = Must(snapshot->Select({&old, 1}, {}));
  const auto reader = selection->NewReader(SIZE_MAX);
  const std::span<const Bucket> buckets = Must(reader->ReadTyped(0, {})).buckets;
  REQUIRE(buckets.size() == 1);
  const Bucket& b = buckets[0];
  CHECK(std::tuple(b.width_ns, b.first_time, b.last_time, b.count) ==
        std::tuple(kMinute, 1, 10, 10));
  CHECK(std::tuple(b.sum, b.min, b.max, b.first, b.last, b.reset_sum) ==
        std::tuple(27, 0, 6, 1, 3, 6));
}

TEST_CASE("files are written in format version 1") {
  const StoppedClock clock;
  TestDatabase database({.clock = &clock});
  Fill(database);
  for (const auto& [name, hex] : kFiles) {
    const std::string bytes = ReadFile(database.path() + name);
    if (name.ends_with(".log")) {
      CHECK(Hex(Unsalted(bytes)) == Hex(Unsalted(FromHex(hex))));
    } else {
      CHECK(Hex(bytes) == hex);
    }
  }
}

TEST_CASE("an aggregate's record is written in format version 1") {
  const Aggregate aggregate{
      .name = "a",
      .labels = {{"k", "v"}},
      .every_ns = 10,
      .expression = "m",
      .settings = "s",
      .inputs = {{{Match("__name__", MatchType::kEqual, "m")}, {{-3, 0}, true}}}};
  const AggregateRecord record{.id = 7,
                               .aggregate = std::make_shared<const Aggregate>(aggregate),
                               .source_ids = {5},
                               .longest_every_ns = 20,
                               .removed_through = -1,
                               .stored = TimeRanges({21, 30}),
                               .final = TimeRanges({1, 20}),
                               .notes = {{"n", TimeRanges({1, 10})}}};
  const std::string hex =
      "080101"                              // The next id, the folder, one record.
      "070161016d01731401016b0176"          // Through its labels.
      "010100085f5f6e616d655f5f016d050001"  // Its input.
      "0105002801012a3c01022800"            // Through its sets.
      "01016e010214"                        // Its note.
      "00";                                 // No deletes.
  Bytes written;
  AggregateRecords{8, true, {record}}.Put(written);
  CHECK(Hex(std::string(written.view())) == hex);

  WireReader reader(written.view());
  Bytes again;
  AggregateRecords::Read(reader).Put(again);
  CHECK(again.view() == written.view());
}

TEST_CASE("a file of a later version is refused by name") {
  TestDatabase database;
  database.Close();
  const std::string path = database.path() + "/MANIFEST";
  WriteFile(path, ReadFile(path).replace(8, 1, "\x02"));
  CHECK(Mentions(database.TryReopen(), path + " has format version 2"));
}

}  // namespace
}  // namespace varve::engine::test

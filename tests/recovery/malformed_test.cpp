// Files whose checksums are right and whose content is not. A check reads such bytes when it
// guesses what a damaged file held.

#include "engine/log/record.h"
#include "tests/recovery/folder.h"

namespace varve::engine::test {
namespace {

// One point, with the labels "m", "n", a=1 and b=1 to choose from.
struct Record {
  std::string Payload() const {
    Bytes out;
    const auto put = [&](std::initializer_list<uint64_t> numbers) {
      for (const uint64_t number : numbers) PutVarint(number, out);
    };
    uint64_t label = 0;
    for (const auto& [name, value] : {std::pair("", "m"), {"", "n"}, {"a", "1"}, {"b", "1"}}) {
      put({kLabelItem, label++});
      PutText(name, out);
      PutText(value, out);
    }
    put({kMetricItem, metric_number, measurement, 0});
    put({kShapeItem, 0, 1, column_metric.value_or(metric_number), static_cast<uint64_t>(type)});
    put({kRowItem, 0, row.size()});
    for (const uint64_t each : row) put({each});
    Entries entries{.words = {&word, 1}, .text_pool = "text"};
    entries.Add(0, 0, 1);
    PackPoints(entries, out);
    return std::string(out.view());
  }

  uint64_t metric_number = 0;
  uint64_t measurement = 0;
  std::optional<uint64_t> column_metric;
  ValueType type = ValueType::kString;
  Word word = TextWord(0, 4);
  std::vector<uint64_t> row = {0, 2, 3};
};

TEST_CASE("a record that no server writes is damage") {
  CHECK(RequireRepairable(FolderWithRecords({Record().Payload()})));
  CHECK(RequireRepairable(FolderWithRecords({Record{.metric_number = 4'000'000'000}.Payload()})));
  for (const Record& record : {Record{.measurement = 1},
                               {.measurement = 2},
                               {.column_metric = Column::kOverridden},
                               {.word = TextWord(5, 0)},
                               {.word = TextWord(1, 4)},
                               {.type = ValueType::kBoolean, .word = 2},
                               {.row = {2}},
                               {.row = {0, 1}},
                               {.row = {0, 3, 2}},
                               {.row = {0, 2, 2}}}) {
    const DiskImage image = FolderWithRecords({record.Payload()});
    CHECK(Mentions(Machine(image).TryOpen().status(), "a record is malformed"));
    CHECK(!RequireRepairable(image));
  }
}

TEST_CASE("a chunk with any byte changed is sound or can be repaired") {
  for (const std::string& sound : SampleChunks()) {
    REQUIRE(RequireRepairable(FolderWithChunk(sound).value()));
    for (size_t offset = 0; offset < sound.size(); ++offset) {
      CAPTURE(sound.size());
      CAPTURE(offset);
      // A zero makes counts and offsets that no writer gives.
      for (const int byte : {sound[offset] ^ 1 << offset % 8, 0}) {
        std::string content = sound;
        content[offset] = static_cast<char>(byte);
        if (const auto image = FolderWithChunk(content)) RequireRepairable(*image);
      }
    }
  }
}

}  // namespace
}  // namespace varve::engine::test

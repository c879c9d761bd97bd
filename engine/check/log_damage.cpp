#include "engine/check/log_damage.h"

#include "engine/base/error.h"
#include "engine/head/head_source.h"
#include "engine/head/row_table.h"
#include "engine/log/record.h"
#include "engine/log/segment.h"

namespace varve::engine {
namespace {

// Where a record that starts at `offset` says that it ends, if that is within the file.
std::optional<uint64_t> StatedEnd(std::string_view file, uint64_t offset) {
  if (file.size() - offset < kRecordFrameBytes) return std::nullopt;
  const uint64_t end = offset + kRecordFrameBytes + LoadFixed<uint32_t>(&file[offset]);
  return end <= file.size() ? std::optional(end) : std::nullopt;
}

// Tries each offset. A long checksum is computed only where another record could follow.
uint64_t FindRecord(std::string_view file, uint64_t offset, uint64_t salt) {
  constexpr uint64_t kShortBytes = 4096;
  for (; offset < file.size(); ++offset) {
    const std::optional<uint64_t> end = StatedEnd(file, offset);
    const bool likely =
        end && (*end - offset <= kShortBytes || *end == file.size() || StatedEnd(file, *end));
    if (likely && RecordAt(file, offset, salt)) break;
  }
  return offset;
}

// Where the first segment ends, if the second is its successor and can tell.
std::optional<uint64_t> ClosedBytesOf(std::span<const SegmentImage> segments) {
  if (segments.size() < 2) return std::nullopt;
  const SegmentImage& next = segments[1];
  const std::string_view file = next.file.bytes.view();
  if (!next.gap.ok() || file.size() <= SegmentHeader::kBytes ||
      !SegmentHeader::Verify(file, next.number, next.path).ok()) {
    return std::nullopt;
  }
  return SegmentHeader::Parse(file).previous_bytes;
}

// Reads records into a head of their own.
class Replay {
 public:
  // False if the record cannot be read. Its points are dropped unless `wanted`.
  bool Read(const Stretch& record, bool wanted = true) {
    if (record.bytes.size() <= kRecordFrameBytes) return true;
    const Entries* entries = reader_.Read(record.bytes.substr(kRecordFrameBytes));
    if (entries != nullptr && wanted) head_.Apply(table_.View(), *entries);
    return entries != nullptr;
  }

  std::shared_ptr<const HeadView> head() { return head_.empty() ? nullptr : head_.View(); }

 private:
  RowTable table_;
  RecordReader reader_{table_};
  Head head_;
};

void ReadRecords(std::span<const Stretch> stretches, SegmentContent& content) {
  Replay sure;
  std::vector<bool> lost;
  for (const Stretch& stretch : stretches) {
    lost.push_back(!stretch.sound || !sure.Read(stretch));
    if (!stretch.sound) {
      content.faults.push_back(
          Damage(content.path, stretch.offset,
                 fmt::format("{} bytes of records that were synced fail their checksum",
                             stretch.bytes.size())));
    } else if (lost.back() && content.faults.empty()) {
      content.faults.push_back(Damage(content.path, stretch.offset, "a record is malformed"));
    } else if (lost.back()) {
      ++content.orphans;
    }
  }
  content.head = sure.head();
  if (content.faults.empty()) return;
  Replay guess;
  for (size_t i = 0; i < stretches.size(); ++i) guess.Read(stretches[i], lost[i]);
  content.guessed = guess.head();
}

}  // namespace

Result<std::vector<SegmentImage>> ReadLog(const NumberedFiles& files, uint64_t sealed_through) {
  VARVE_ASSIGN(const std::vector<uint64_t> numbers, NumbersOf(files));
  std::vector<SegmentImage> segments;
  for (const uint64_t number : numbers) {
    if (number <= sealed_through) continue;
    const uint64_t expected = (segments.empty() ? sealed_through : segments.back().number) + 1;
    SegmentImage& segment = segments.emplace_back(SegmentImage{number, files.PathOf(number)});
    VARVE_ASSIGN(segment.file, FileImage::Read(files.file_system(), segment.path));
    if (number == expected) continue;
    const char* const others = number - expected > 1 ? ", as are those up to the next" : "";
    segment.gap = Damage(files.PathOf(expected), 0, fmt::format("the file is missing{}", others));
  }
  return segments;
}

std::vector<Stretch> StretchesOf(std::string_view file, uint64_t salt, bool whole) {
  std::vector<Stretch> stretches;
  for (uint64_t offset = SegmentHeader::kBytes, end = 0; offset < file.size(); offset = end) {
    const bool sound = RecordAt(file, offset, salt).has_value();
    if (!sound && !whole && !HasMarkAfter(file, offset, salt)) break;
    end = sound ? *StatedEnd(file, offset) : FindRecord(file, offset + 1, salt);
    stretches.push_back({offset, file.substr(offset, end - offset), sound});
  }
  return stretches;
}

SegmentContent SegmentContent::Of(std::span<const SegmentImage> segments) {
  const SegmentImage& segment = segments.front();
  SegmentContent content{segment.path};
  const std::optional<uint64_t> closed_bytes = ClosedBytesOf(segments);
  const std::string_view file =
      segment.file.bytes.view().substr(0, closed_bytes.value_or(SIZE_MAX));

  Status header;
  if (file.size() > SegmentHeader::kBytes) {
    header = SegmentHeader::Verify(file, segment.number, segment.path);
    // Most damage to a header spares its salt.
    const std::vector<Stretch> stretches =
        StretchesOf(file, SegmentHeader::Parse(file).salt, closed_bytes || !header.ok());
    ReadRecords(stretches, content);
    content.torn_bytes = file.size() - SegmentHeader::kBytes;
    for (const Stretch& stretch : stretches) content.torn_bytes -= stretch.bytes.size();
  }
  const bool cut_short =
      file.size() <= SegmentHeader::kBytes ? segments.size() > 1 : file.size() < closed_bytes;
  const Status cut = cut_short ? Damage(segment.path, file.size(), "it ends too soon") : Status();
  for (const Status& fault : {cut, header, segment.file.unreadable, segment.gap}) {
    if (!fault.ok()) content.faults.insert(content.faults.begin(), fault);
  }
  return content;
}

void SegmentContent::Report(Reporter& reporter) const {
  for (const Status& fault : faults) reporter.Fault(fault.message());
  if (!faults.empty()) reporter.UnnamedLoss(TimeRange());
  if (guessed) GuessLosses(*OpenSource(guessed), guessed->time_range, reporter);
  if (orphans > 0) {
    reporter.Note(fmt::format("Later requests in {} that need names from the damaged part: {}.",
                              path, orphans));
  }
  if (torn_bytes > 0) {
    reporter.Note(
        fmt::format("{} ends in {} bytes of a write that was not acknowledged.", path, torn_bytes));
  }
}

}  // namespace varve::engine

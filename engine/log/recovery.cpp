#include "engine/log/recovery.h"

#include "engine/base/error.h"
#include "engine/log/record.h"
#include "engine/log/segment.h"

namespace varve::engine {
namespace {

// The headers of the unsealed segments, which are numbered without a gap.
Result<std::vector<SegmentHeader>> ReadHeaders(const NumberedFiles& files,
                                               uint64_t sealed_through) {
  VARVE_ASSIGN(const std::vector<uint64_t> numbers, files.List());
  std::vector<SegmentHeader> headers;
  for (const uint64_t number : numbers) {
    if (number <= sealed_through) {
      files.Discard(number);
      continue;
    }
    const uint64_t expected = sealed_through + headers.size() + 1;
    if (number != expected) return Damage(files.PathOf(expected), 0, "the file is missing");
    VARVE_ASSIGN(const std::optional<SegmentHeader> header, SegmentHeader::Read(files, number));
    if (header) {
      headers.push_back(*header);
    } else if (number != numbers.back()) {
      return Damage(files.PathOf(number), 0, "it has no records, yet a later segment follows");
    }
  }
  return headers;
}

}  // namespace

Result<RecoveredLog> RecoverLog(const NumberedFiles& files, uint64_t sealed_through,
                                RowTable& table, const OnReplay& on_replay) {
  VARVE_ASSIGN(const std::vector<SegmentHeader> headers, ReadHeaders(files, sealed_through));
  RecoveredLog log{.next = {sealed_through + 1, 0}};
  for (size_t i = 0; i < headers.size(); ++i) {
    const uint64_t number = sealed_through + 1 + i;
    Head head;
    RecordReader reader(table);
    const auto apply = [&](std::string_view payload) {
      const Entries* entries = reader.Read(payload);
      if (entries == nullptr) return false;
      const std::shared_ptr<const TableView> view = table.View();
      on_replay(*view, *entries);
      head.Apply(view, *entries);
      return true;
    };
    std::optional<uint64_t> closed_bytes;
    if (i + 1 < headers.size()) closed_bytes = headers[i + 1].previous_bytes;
    VARVE_ASSIGN(const uint64_t bytes,
                 ReplaySegment(files, number, headers[i], closed_bytes, apply));
    // Only the newest can be empty. Its number is used again.
    if (head.empty()) continue;
    head.set_log_bytes(bytes);
    log.heads.push_back(head.Close(number));
    log.next = {number + 1, bytes};
  }
  return log;
}

}  // namespace varve::engine

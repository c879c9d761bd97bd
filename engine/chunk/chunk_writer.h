#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

#include "engine/chunk/row_group.h"
#include "engine/chunk/sections.h"
#include "engine/chunk/timeline.h"
#include "engine/index/postings.h"

namespace varve::engine {

// Writes one chunk file. Many threads may add to it at once, between Start and Finish.
class ChunkWriter {
 public:
  // Both lists are in their sections' order, and are borrowed.
  ChunkWriter(std::unique_ptr<WritableFile> file, compression::Effort effort,
              std::span<const Label> labels, std::span<const StoredMetric> metrics);

  Status Start();

  // Gives the rows of `group` the next row numbers, and returns the group's own. One call at a
  // time, in the order of the rows' labels.
  size_t PlaceGroup(const RowGroup& group);
  // Returns the offset of a timeline with these times, adding one if need be.
  Result<uint64_t> InternTimeline(std::span<const Timestamp> times, TimelineEncoder& encoder);
  // Stores a group that was placed, with the columns of its series and their totals.
  Status AddGroup(size_t number, const RowGroup& group, std::string_view columns,
                  const SeriesTotals& totals);

  // Ends and syncs the file, and returns its size.
  Result<uint64_t> Finish(SegmentRange segments, int64_t tier_ns);
  const ChunkSummary& summary() const { return summary_; }

 private:
  Result<Extent> AppendFrame(std::string_view raw);
  Result<std::vector<LabelsSection::Name>> AppendPostings();

  const compression::Effort effort_;
  const std::span<const Label> labels_;
  const std::span<const StoredMetric> metrics_;
  std::vector<PostingList> postings_;  // By label.

  std::mutex mutex_;  // Guards the rest.
  PagedWriter file_;
  absl::flat_hash_map<Fingerprint, uint64_t, Fingerprint::Hash> timelines_;
  std::vector<GroupsSection::Group> groups_;
  ChunkSummary summary_;
};

}  // namespace varve::engine

#pragma once

// The parts of a chunk that describe the whole of it. Each is stored as one zstd frame. A Decode
// reads the section's `bytes`, which its results borrow, and returns false if they are malformed.

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "engine/base/folder.h"
#include "engine/chunk/paged_file.h"
#include "engine/chunk/summary.h"
#include "engine/read/source.h"

namespace varve::engine {

inline constexpr FileFormat kChunkFormat{"VARVECHK", 1};

// Sorted by name, then spelling.
struct MetricsSection {
  static void Encode(std::span<const StoredMetric> metrics, Bytes& out);
  [[nodiscard]] bool Decode();

  Bytes bytes;
  std::vector<StoredMetric> metrics;
};

// Sorted by name, then value. Measurements come first.
struct LabelsSection {
  // The labels of one name, and the section that holds their posting lists.
  struct Name {
    uint32_t first_label;
    uint32_t label_count;
    Extent postings;
  };

  static void Encode(std::span<const Label> labels, std::span<const Name> names, Bytes& out);
  [[nodiscard]] bool Decode();

  std::span<const Label> LabelsOf(const Name& name) const {
    return std::span(labels).subspan(name.first_label, name.label_count);
  }
  // Null if no label has that name.
  const Name* Find(std::string_view name) const;

  Bytes bytes;
  std::vector<Label> labels;
  std::vector<Name> names;
};

// The posting list of each label of one name, in order, each after its size.
struct PostingsSection {
  [[nodiscard]] bool Decode();
  size_t memory_bytes() const {
    return bytes.capacity() + lists.capacity() * sizeof(std::string_view);
  }

  Bytes bytes;
  std::vector<std::string_view> lists;
};

// Where each row group lies.
struct GroupsSection {
  struct Group {
    uint32_t first_row;
    uint32_t row_count;
    uint64_t columns_offset;
    Extent index;
  };

  static void Encode(std::span<const Group> groups, Bytes& out);
  [[nodiscard]] bool Decode();

  Bytes bytes;
  std::vector<Group> groups;
};

// Ends the content, not compressed, and is followed by its size in one byte.
struct Footer {
  void Put(Bytes& out) const;
  static Footer Read(WireReader& reader);

  ChunkSummary summary;
  Extent metrics;
  Extent labels;
  Extent groups;
};

}  // namespace varve::engine

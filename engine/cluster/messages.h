#pragma once

// What a node asks of a writer, and what that answers.

#include <optional>
#include <string>
#include <vector>

#include "engine/cluster/layout.h"

namespace varve::engine {

struct Question {
  enum Kind : uint8_t {
    kNothing,  // But to release tickets.
    kPin,      // To keep its tail, which is what it has not uploaded, as it is now.
    kRead,     // For a part of a pinned tail.
    kList,     // For the labels of such a part.
    kRefresh,  // To look at the bucket.
    kFlush,    // To upload its tail first.
  };

  void Put(Bytes& out) const;
  static Question Read(WireReader& reader);

  Kind kind = kNothing;
  std::vector<uint64_t> released;
  uint64_t known_sequence = 0;  // The last of the outbox that the asker has.
  uint64_t ticket = 0;          // These two are for kRead and kList.
  Tombstone scope;
  uint64_t enough_texts = 0;
  std::optional<std::string> label;  // Whose values to list, if not the names.
};

struct Reply {
  void Put(Bytes& out) const;
  static Reply Read(WireReader& reader);

  std::string node;
  uint64_t history_revision = 0;  // The latest that it has seen.
  // For kPin, unless the asker has it.
  std::optional<Outbox> outbox;
  uint64_t ticket = 0;  // 0 if the tail is empty.
  TimeRange times = TimeRange::Empty();
  // For kRead, unless nothing was found.
  std::string chunk;
  ChunkSummary summary;
  std::vector<std::string> texts;  // For kList, sorted.
};

}  // namespace varve::engine

#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "engine/head/table_view.h"
#include "engine/write_batch.h"

namespace varve::engine {

// The points of a batch that were not refused, in terms of a Catalog.
struct ResolvedBatch {
  void Refuse(uint32_t point, std::string_view cause);
  WriteOutcome Outcome(const WriteBatch& batch, OnRefusal on_refusal) const;

  Entries entries;
  Buffer<uint32_t> points;  // For each entry, the index of its point in the batch.
  Buffer<Word> own_words;   // The entries' words, where they are not the batch's.

  size_t points_refused = 0;
  std::vector<WriteOutcome::Refusal> first_refusals;  // In order, by the index of the point.
};

}  // namespace varve::engine

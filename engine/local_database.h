#pragma once

#include <memory>
#include <optional>

#include "engine/base/canceled.h"
#include "engine/database.h"
#include "engine/store/publisher.h"
#include "engine/store/stock.h"

namespace varve::engine {

enum class Upkeep : uint8_t { kAll, kSealingOnly };

// The database of one folder, with what it takes to move chunks out of it and into it.
class LocalDatabase : public Database {
 public:
  struct Editions {
    Edition samples;
    std::optional<Edition> steps;
  };

  static Result<std::unique_ptr<LocalDatabase>> Open(const Options& options, Upkeep upkeep);

  virtual Stock TakeStock() = 0;
  // Seals all that was written so far.
  virtual Status Seal() = 0;
  // All that was written so far and the steps of aggregates, as they stood at one moment.
  virtual Result<Editions> TakeEditions() = 0;

  // Requires: kSealingOnly.
  virtual Status Drop(const LiveChunk& chunk) = 0;
  // Takes in all samples of `sources` as if they were written now. No write may run meanwhile.
  virtual Status Adopt(Sources sources, const Canceled& canceled) = 0;
};

}  // namespace varve::engine

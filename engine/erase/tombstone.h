#pragma once

#include <memory>
#include <vector>

#include "compression/wire.h"
#include "engine/base/time.h"
#include "engine/model/matcher.h"

namespace varve::engine {

// Erases a range of some series from the chunks that it is laid on. Deletes, expiry and
// downsampling all take effect this way, at once, and a later rewrite frees the space. A bucket
// goes if its last sample is in the range.
struct Tombstone {
  bool Excepts(const Metric& metric, Tags tags) const;
  // Whether it plainly leaves nothing of any series at these times.
  bool ErasesAllOf(TimeRange times) const;

  void Put(Bytes& out) const;
  static Tombstone Read(WireReader& reader);

  // It names the series that satisfy any of the first and none of the second.
  std::vector<Selector> selectors;
  std::vector<Selector> exceptions;
  TimeRange range;
};

void PutSelector(const Selector& selector, Bytes& out);
Selector ReadSelector(WireReader& reader);

using Tombstones = std::vector<std::shared_ptr<const Tombstone>>;

// Those that erase everything but what `tombstone` does.
Tombstones Complement(const Tombstone& tombstone);

}  // namespace varve::engine

#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "engine/erase/tombstone.h"
#include "engine/read/source.h"

namespace varve::engine {

// The tombstones that lie on one source. The first read matches them against its index, once. After
// that a series costs one look-up, however many tombstones there are. Thread-safe.
class Erasures : public std::enable_shared_from_this<Erasures> {
 public:
  explicit Erasures(Tombstones tombstones) : tombstones_(std::move(tombstones)) {}

  const Tombstones& tombstones() const { return tombstones_; }

  // `source` without what was erased. Every call must pass a source of the same content.
  Result<std::shared_ptr<const Source>> Apply(std::shared_ptr<const Source> source);

 private:
  class MaskedSource;

  // One selector of one tombstone.
  struct Term {
    uint32_t tombstone;
    bool is_exception;
    MetricMask metrics;
  };
  // Rows that the same terms name form a class: its last term, and the class of those before. The
  // first class has no term.
  struct RowClass {
    uint32_t parent;
    uint32_t term;
    bool is_gone = false;  // Plainly, nothing is left of its rows.
  };

  Status Resolve(const Source& source);
  Status AddTerm(const Source& source, const Selector& selector, Term term);
  bool IsGone(uint32_t row_class) const;
  // Null if nothing is erased. Requires: `mutex_` is held.
  const TimeRanges* KeptOf(uint32_t row_class, uint32_t metric);

  const Tombstones tombstones_;
  std::mutex mutex_;
  bool resolved_ = false;  // From then on, only `kept_` changes.
  std::vector<Term> terms_;
  std::vector<RowClass> classes_;
  std::vector<uint32_t> class_of_row_;
  std::map<std::pair<uint32_t, uint32_t>, std::optional<TimeRanges>> kept_;
};

}  // namespace varve::engine

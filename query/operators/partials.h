#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "query/runtime/groups.h"
#include "query/runtime/operator.h"

namespace varve::query {

// The states that series are folded into, by many threads and with no lock. Each task has a slot
// for each group that it meets, and a group's slots are chained in the order of the tasks.
class Partials {
 public:
  struct Slot {
    size_t offset;
    uint32_t first_series;
    uint32_t members;
    uint32_t next;  // Groups::kNone at the end of the chain.
  };

  // The size of a slot's state, in doubles.
  using SizeOf = std::function<size_t(size_t members)>;

  // `input` must outlive the result.
  static Result<Partials> Make(const Scope& scope, const Operator& input, const Groups& groups,
                               const SizeOf& size_of);

  // Calls fold(series, row, slot) for every series. A slot's state is uninitialized until its
  // `first_series` comes. Each task works with a copy of `fold`.
  template <typename Fold>
  Status Run(const Fold& fold) {
    return split_.Run(input_, [&](size_t task, Cursor& cursor) -> Status {
      Fold own = fold;
      Row row = scope_.NewRow();
      for (size_t series = split_.begin(task), end = split_.end(task); series < end; ++series) {
        VARVE_TRY(cursor.Read(series, row));
        own(series, std::span<double>(row), slots_[slot_of_[series]]);
      }
      return {};
    });
  }

  const Slot* first(size_t group) const { return &slots_[heads_[group]]; }
  const Slot* next(const Slot* slot) const {
    return slot->next == Groups::kNone ? nullptr : &slots_[slot->next];
  }
  double* state(const Slot& slot) { return states_.data() + slot.offset; }
  Array<double> TakeStates() { return std::move(states_); }

 private:
  Partials(const Scope& scope, const Operator& input);

  // Returns the size of all states together.
  size_t LayOut(const Groups& groups, const SizeOf& size_of);

  Scope scope_;
  const Operator& input_;
  Split split_;
  Array<uint32_t> slot_of_;
  Array<uint32_t> heads_;
  Array<Slot> slots_;
  Array<double> states_;
};

}  // namespace varve::query

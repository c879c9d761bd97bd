#include "query/operators/partials.h"

namespace varve::query {

Partials::Partials(const Scope& scope, const Operator& input)
    : scope_(scope),
      input_(input),
      split_(scope.context, input.shape()),
      slot_of_(scope.context.memory(), input.size()),
      heads_(scope.context.memory()),
      slots_(scope.context.memory()),
      states_(scope.context.memory()) {}

Result<Partials> Partials::Make(const Scope& scope, const Operator& input, const Groups& groups,
                                const SizeOf& size_of) {
  Partials partials(scope, input);
  size_t size = partials.LayOut(groups, size_of);
  // Where many groups are spread over all tasks, threads cost memory: then use fewer.
  const size_t affordable = scope.context.limits().max_memory_bytes / 8 / sizeof(double);
  while (size > affordable && partials.slots_.size() > groups.size() + groups.size() / 8) {
    partials.split_.Coarsen();
    size = partials.LayOut(groups, size_of);
  }
  VARVE_TRY(scope.context.CheckRoom(size, sizeof(double)));
  partials.states_.resize(size);
  return partials;
}

size_t Partials::LayOut(const Groups& groups, const SizeOf& size_of) {
  // Keeps two tasks off one cache line.
  constexpr size_t kGapBetweenTasks = 16;
  Array<uint32_t> tails(scope_.context.memory(), groups.size(), Groups::kNone);
  heads_.resize(groups.size());
  slots_.resize(0);
  size_t size = 0;
  for (size_t task = 0; task < split_.tasks(); ++task) {
    const size_t first_slot = slots_.size();
    for (size_t series = split_.begin(task), end = split_.end(task); series < end; ++series) {
      const uint32_t group = groups.group_of(series);
      uint32_t& tail = tails[group];
      if (tail == Groups::kNone || tail < first_slot) {
        (tail == Groups::kNone ? heads_[group] : slots_[tail].next) = slots_.size();
        tail = slots_.size();
        slots_.push_back({0, static_cast<uint32_t>(series), 0, Groups::kNone});
      }
      ++slots_[tail].members;
      slot_of_[series] = tail;
    }
    for (Slot& slot : std::span(slots_).subspan(first_slot)) {
      slot.offset = size;
      size += size_of(slot.members);
    }
    size += kGapBetweenTasks;
  }
  return size;
}

}  // namespace varve::query

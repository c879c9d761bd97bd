#include "query/runtime/operator.h"

#include <algorithm>
#include <vector>

namespace varve::query {

Split::Split(const Context& context, const SeriesList::Shape& shape)
    : pool_(context.pool()), size_(shape.size) {
  // Waking a thread and warming its buffers takes tens of microseconds.
  constexpr uint64_t kMinSplitCost = 200'000;
  constexpr uint64_t kMinTaskCost = 50'000;
  constexpr size_t kTasksPerThread = 4;
  const bool worthwhile = shape.cost >= kMinSplitCost && size_ > 1 && pool_.width() > 1;
  tasks_ =
      worthwhile
          ? std::min<size_t>({shape.cost / kMinTaskCost, size_, kTasksPerThread * pool_.width()})
          : 1;
}

Status Split::Run(const Operator& input, const Task& task) const {
  if (tasks_ == 1) return task(0, *input.NewCursor());
  std::vector<std::unique_ptr<Cursor>> cursors(pool_.width());
  return pool_.ParallelFor(tasks_, [&](size_t index, size_t worker) {
    if (cursors[worker] == nullptr) cursors[worker] = input.NewCursor();
    return task(index, *cursors[worker]);
  });
}

}  // namespace varve::query

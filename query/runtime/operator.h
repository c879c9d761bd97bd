#pragma once

// A plan is a tree of operators. Each knows its series and their labels once it is built, and
// computes the values of a series, for all steps at once, only when asked. So a series passes from
// storage to its group, or to the answer, while it is still in the cache.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "query/runtime/context.h"
#include "query/runtime/labels.h"

namespace varve::query {

// A numbered list of series. Threads may share one.
class SeriesList {
 public:
  struct Shape {
    size_t size = 0;
    uint64_t cost = 0;      // About the nanoseconds that reading every series takes.
    bool one_name = false;  // True only if all have the same name, or all have none.
  };

  explicit SeriesList(Shape shape) : shape_(shape) {}
  virtual ~SeriesList() = default;

  const Shape& shape() const { return shape_; }
  size_t size() const { return shape_.size; }
  uint64_t cost_per_series() const { return shape_.cost / std::max<size_t>(size(), 1); }
  virtual LabelSet labels(size_t series) const = 0;

 protected:
  Shape shape_;
};

// Reads the series of an operator, which must outlive it. For one thread at a time.
class Cursor {
 public:
  virtual ~Cursor() = default;

  // Fills `row`, which has a value for each step. Reading series in rising order is fastest.
  virtual Status Read(size_t series, std::span<double> row) = 0;
};

// A cursor that calls read(series, row), which may own cursors and buffers.
template <typename Function>
std::unique_ptr<Cursor> CursorOf(Function read) {
  struct Adapter final : Cursor {
    explicit Adapter(Function&& moved) : function(std::move(moved)) {}
    Status Read(size_t series, std::span<double> row) override { return function(series, row); }
    Function function;
  };
  return std::make_unique<Adapter>(std::move(read));
}

// An instant vector at every step of a grid. No two series have the same labels, but a series may
// turn out to have no point. A scalar is one series without labels.
class Operator : public SeriesList {
 public:
  using SeriesList::SeriesList;

  virtual std::unique_ptr<Cursor> NewCursor() const = 0;
};

using OperatorPtr = std::unique_ptr<Operator>;

// Cuts a list of series into runs of neighbours, one for each task. The cuts follow from the list
// alone, so a result that is put together in the order of the tasks does not depend on timing.
class Split {
 public:
  Split(const Context& context, const SeriesList::Shape& shape);

  size_t tasks() const { return tasks_; }
  // Runs shrink towards the end, so that a few are enough for threads to finish together.
  size_t begin(size_t task) const {
    return size_ - size_ * (tasks_ - task) * (tasks_ - task) / (tasks_ * tasks_);
  }
  size_t end(size_t task) const { return begin(task + 1); }

  // Requires: tasks() > 1.
  void Coarsen() { tasks_ /= 2; }

  // Runs each task with a cursor over `input`. A single one runs on the calling thread.
  using Task = std::function<Status(size_t task, Cursor& cursor)>;
  Status Run(const Operator& input, const Task& task) const;

 private:
  ThreadPool& pool_;
  size_t size_;
  size_t tasks_;
};

}  // namespace varve::query

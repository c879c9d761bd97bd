#include "query/runtime/table.h"

#include <algorithm>

#include "query/kernels/rows.h"

namespace varve::query {
namespace {

// Rows are allocated many at a time, but not so many that a filter's leftovers matter.
size_t RowsPerBlock(size_t steps, size_t expected_rows) {
  constexpr size_t kBlockValues = 8192;
  return std::max<size_t>(1, std::min(expected_rows, kBlockValues / steps));
}

}  // namespace

std::unique_ptr<Table> Table::Of(const Scope& scope, Row row, const LabelSet& labels) {
  auto table = std::make_unique<Table>(scope);
  table->Add(labels, row.data());
  table->Keep(std::move(row));
  return table;
}

Result<std::unique_ptr<Table>> Table::Collect(const Scope& scope, const Operator& input) {
  const size_t steps = scope.grid.steps;
  const Split split(scope.context, input.shape());
  std::vector<std::unique_ptr<Table>> parts(split.tasks());
  const auto collect_part = [&](size_t task, Cursor& cursor) -> Status {
    parts[task] = std::make_unique<Table>(scope);
    Table& part = *parts[task];
    for (size_t series = split.begin(task), end = split.end(task); series < end; ++series) {
      if (part.spare_.empty()) {
        part.Keep(Array<double>(scope.context.memory(), RowsPerBlock(steps, end - series) * steps));
        part.spare_ = part.blocks_.back();
      }
      const std::span<double> row = part.spare_.first(steps);
      VARVE_TRY(cursor.Read(series, row));
      if (!HasPoint(row)) continue;
      if (scope.context.sees_histograms()) part.histograms().Keep(row);
      part.Add(input.labels(series), row.data());
      part.spare_ = part.spare_.subspan(steps);
    }
    return {};
  };
  VARVE_TRY(split.Run(input, collect_part));

  std::unique_ptr<Table> whole = std::move(parts[0]);
  for (std::unique_ptr<Table>& part : std::span(parts).subspan(1)) {
    for (const Entry& entry : part->entries_) whole->Add(entry.labels, entry.values);
    for (Array<double>& block : part->blocks_) whole->Keep(std::move(block));
    for (Histograms& kept : part->histograms_) whole->histograms_.push_back(std::move(kept));
    part.reset();
  }
  whole->shape_.one_name = input.shape().one_name;
  return whole;
}

std::unique_ptr<Cursor> Table::NewCursor() const {
  return CursorOf([this](size_t series, std::span<double> out) {
    std::ranges::copy(row(series), out.begin());
    return scope_.context.Tick(out.size() + 10);
  });
}

void Table::Add(const LabelSet& labels, double* values) {
  entries_.push_back({labels, values});
  ++shape_.size;
  shape_.cost += scope_.grid.steps / 2 + 10;
}

Histograms& Table::histograms() {
  return histograms_.empty() ? histograms_.emplace_back(scope_.context.memory()) : histograms_[0];
}

Result<double*> Table::AddEmpty(const LabelSet& labels) {
  const size_t steps = scope_.grid.steps;
  if (spare_.empty()) {
    const size_t count = RowsPerBlock(steps, size()) * steps;
    VARVE_TRY(scope_.context.CheckRoom(count, sizeof(double)));
    Keep(Array<double>(scope_.context.memory(), count));
    spare_ = blocks_.back();
  }
  double* values = spare_.data();
  spare_ = spare_.subspan(steps);
  std::fill_n(values, steps, kAbsent);
  Add(labels, values);
  return values;
}

void Table::Bequeath() {
  for (Array<double>& block : blocks_) scope_.context.storage().rows.push_back(std::move(block));
  for (Histograms& kept : histograms_) {
    scope_.context.storage().histograms.push_back(std::move(kept));
  }
  blocks_.clear();
  histograms_.clear();
}

}  // namespace varve::query

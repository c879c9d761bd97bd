#pragma once

#include <memory>
#include <span>
#include <vector>

#include "query/runtime/operator.h"

namespace varve::query {

// An operator whose values are all computed.
class Table final : public Operator {
 public:
  struct Entry {
    LabelSet labels;
    double* values;
  };

  explicit Table(const Scope& scope)
      : Operator(Shape()), scope_(scope), entries_(scope.context.memory()) {}

  // One series.
  static std::unique_ptr<Table> Of(const Scope& scope, Row row, const LabelSet& labels = {});
  // The series of `input` that have a point, in their order.
  static Result<std::unique_ptr<Table>> Collect(const Scope& scope, const Operator& input);

  LabelSet labels(size_t series) const override { return entries_[series].labels; }
  std::unique_ptr<Cursor> NewCursor() const override;

  std::span<double> row(size_t series) const {
    return {entries_[series].values, scope_.grid.steps};
  }
  std::span<Entry> entries() { return entries_; }

  // Adds a series whose values lie in a block that the table keeps.
  void Add(const LabelSet& labels, double* values);
  void Keep(Array<double> block) { blocks_.push_back(std::move(block)); }
  // For the histograms among its values.
  Histograms& histograms();
  // Adds a series with no point yet, and returns its values.
  Result<double*> AddEmpty(const LabelSet& labels);

  void set_one_name(bool one_name) { shape_.one_name = one_name; }

  // Leaves the values to the query's storage, so that they outlive the table.
  void Bequeath();

 private:
  Scope scope_;
  Array<Entry> entries_;
  std::vector<Array<double>> blocks_;
  std::vector<Histograms> histograms_;
  std::span<double> spare_;
};

}  // namespace varve::query

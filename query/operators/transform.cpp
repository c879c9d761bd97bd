#include "query/operators/transform.h"

#include "engine/base/error.h"
#include "query/runtime/groups.h"

namespace varve::query {
namespace {

class TransformOperator final : public Operator {
 public:
  TransformOperator(const Scope& scope, OperatorPtr input, NamePolicy name,
                    std::function<RowEdit()> new_edit)
      : Operator(input->shape()),
        input_(std::move(input)),
        name_(name),
        new_edit_(std::move(new_edit)) {
    shape_.cost += size() * (scope.grid.steps + 5);
    shape_.one_name |= name == NamePolicy::kDrop;
  }

  LabelSet labels(size_t series) const override {
    const LabelSet labels = input_->labels(series);
    return name_ == NamePolicy::kKeep ? labels : labels.nameless();
  }

  std::unique_ptr<Cursor> NewCursor() const override {
    return CursorOf(
        [input = input_->NewCursor(), edit = new_edit_()](size_t series, std::span<double> row) {
          Status status = input->Read(series, row);
          if (status.ok()) edit(series, row);
          return status;
        });
  }

 private:
  OperatorPtr input_;
  NamePolicy name_;
  std::function<RowEdit()> new_edit_;
};

class SelectOperator final : public Operator {
 public:
  SelectOperator(OperatorPtr input, Array<Pick> picks, bool one_name)
      : Operator({picks.size(), input->cost_per_series() * picks.size(), one_name}),
        input_(std::move(input)),
        picks_(std::move(picks)) {}

  LabelSet labels(size_t series) const override { return picks_[series].labels; }

  std::unique_ptr<Cursor> NewCursor() const override {
    return CursorOf([this, input = input_->NewCursor()](size_t series, std::span<double> row) {
      return input->Read(picks_[series].series, row);
    });
  }

 private:
  OperatorPtr input_;
  Array<Pick> picks_;
};

class ConcatenateOperator final : public Operator {
 public:
  ConcatenateOperator(OperatorPtr first, OperatorPtr second)
      : Operator({first->size() + second->size(), first->shape().cost + second->shape().cost}),
        first_(std::move(first)),
        second_(std::move(second)) {}

  LabelSet labels(size_t series) const override {
    const size_t border = first_->size();
    return series < border ? first_->labels(series) : second_->labels(series - border);
  }

  std::unique_ptr<Cursor> NewCursor() const override {
    return CursorOf([border = first_->size(), first = first_->NewCursor(),
                     second = second_->NewCursor()](size_t series, std::span<double> row) {
      return series < border ? first->Read(series, row) : second->Read(series - border, row);
    });
  }

 private:
  OperatorPtr first_;
  OperatorPtr second_;
};

class MergeOperator final : public Operator {
 public:
  MergeOperator(const Scope& scope, OperatorPtr input, Groups groups, std::string_view conflict)
      : Operator({groups.size(), input->shape().cost, input->shape().one_name}),
        scope_(scope),
        input_(std::move(input)),
        groups_(std::move(groups)),
        conflict_(conflict) {
    groups_.ListMembers();
  }

  LabelSet labels(size_t series) const override { return input_->labels(groups_.first_of(series)); }

  std::unique_ptr<Cursor> NewCursor() const override {
    return CursorOf([this, input = input_->NewCursor(), other = scope_.NewRow(),
                     kept = Histograms(scope_.context.memory())](
                        size_t series, std::span<double> row) mutable -> Status {
      const auto read = [&](size_t member, std::span<double> into) {
        Status status = input->Read(member, into);
        if (status.ok() && scope_.context.sees_histograms()) kept.Keep(into);
        return status;
      };
      kept.Clear();
      VARVE_TRY(read(groups_.first_of(series), row));
      for (const uint32_t member : groups_.members(series).subspan(1)) {
        VARVE_TRY(read(member, other));
        for (size_t step = 0; step < row.size(); ++step) {
          if (IsAbsent(other[step])) continue;
          if (!IsAbsent(row[step])) {
            return Error(StatusCode::kUnprocessable, "{}: {}", conflict_, Spell(labels(series)));
          }
          row[step] = other[step];
        }
      }
      return {};
    });
  }

 private:
  Scope scope_;
  OperatorPtr input_;
  Groups groups_;
  std::string_view conflict_;
};

}  // namespace

Result<OperatorPtr> Transform(const Scope& scope, OperatorPtr input, NamePolicy name,
                              RowEdit edit) {
  return TransformWith(scope, std::move(input), name, [edit = std::move(edit)] { return edit; });
}

Result<OperatorPtr> OnlyFloats(const Scope& scope, OperatorPtr input, std::string_view function,
                               size_t position) {
  if (!scope.context.sees_histograms()) return input;
  return Transform(scope, std::move(input), NamePolicy::kKeep,
                   [=, &context = scope.context](size_t, std::span<double> row) {
                     if (!HasHistogram(row)) return;
                     std::ranges::replace_if(row, IsHistogram, kAbsent);
                     if (function.empty()) return;
                     context.Inform(position,
                                    fmt::format("ignored histogram in {} aggregation", function));
                   });
}

Result<OperatorPtr> TransformWith(const Scope& scope, OperatorPtr input, NamePolicy name,
                                  std::function<RowEdit()> new_edit) {
  const bool may_repeat = name == NamePolicy::kDrop && !input->shape().one_name;
  auto result =
      std::make_unique<TransformOperator>(scope, std::move(input), name, std::move(new_edit));
  if (may_repeat) return MergeRepeats(scope, std::move(result));
  return result;
}

OperatorPtr Select(OperatorPtr input, Array<Pick> picks, bool one_name) {
  return std::make_unique<SelectOperator>(std::move(input), std::move(picks), one_name);
}

OperatorPtr Concatenate(OperatorPtr first, OperatorPtr second) {
  return std::make_unique<ConcatenateOperator>(std::move(first), std::move(second));
}

Result<OperatorPtr> MergeRepeats(const Scope& scope, OperatorPtr input, std::string_view conflict) {
  if (input->size() < 2) return input;
  VARVE_ASSIGN(Groups groups, Groups::Of(scope.context, input->size(), [&](size_t series) {
                 return input->labels(series).fingerprint();
               }));
  if (groups.size() == input->size()) return input;
  return std::make_unique<MergeOperator>(scope, std::move(input), std::move(groups), conflict);
}

}  // namespace varve::query

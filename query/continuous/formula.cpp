#include "query/continuous/formula.h"

#include <absl/container/flat_hash_map.h>

#include "compression/wire.h"
#include "engine/base/error.h"
#include "query/planner.h"
#include "query/runtime/table.h"

namespace varve::query {
namespace {

using engine::kNameLabel;

// A hidden tag with the labels that the rule's name and labels replaced: names and values in turn.
constexpr std::string_view kOriginTag =
    "\xFF"
    "origin";

class PromqlFormula final : public engine::Formula {
 public:
  PromqlFormula(AggregateRule rule, ExpressionPtr root,
                std::shared_ptr<const std::vector<LookbackRule>> lookback_rules)
      : rule_(std::move(rule)), root_(std::move(root)), lookback_rules_(std::move(lookback_rules)) {
    for (const auto& [name, value] : rule_.labels) labels_.emplace_back(name, value);
  }

  Result<Outcome> Evaluate(const engine::Snapshot& snapshot, engine::StepGrid steps,
                           const engine::Budget& budget) const override {
    const Request request{.expression = rule_.query,
                          .start = steps.first,
                          .end = steps.range().last,
                          .step_ns = steps.stride_ns,
                          .lookback_rules = *lookback_rules_,
                          .keep_account = true,
                          .limits = {.max_memory_bytes = budget.memory_bytes},
                          .poll = budget.poll};
    Context context(request, snapshot, *budget.threads);
    const Scope scope{context, {steps.first, steps.stride_ns, steps.count}};
    VARVE_TRY(context.Poll());
    VARVE_ASSIGN(const OperatorPtr plan, Plan(*root_, scope));
    VARVE_ASSIGN(const auto table, Table::Collect(scope, *plan));
    Answer answer;
    context.Conclude(answer);
    // What was left out of a query with a warning would be stored for good.
    if (!answer.account.failures.empty()) {
      return Status(StatusCode::kUnprocessable, answer.account.failures[0]);
    }

    Outcome outcome{
        .notes = NotesOf(context), .account = answer.account, .storage = answer.storage};
    bool any_replaced = false;
    for (const auto& [labels, values] : table->entries()) {
      const engine::Tags tags = Relabel(labels, context.labels());
      any_replaced |= engine::VisibleTags(tags).size() != tags.size();
      outcome.series.push_back({tags, {values, steps.count}});
      VARVE_TRY(context.Tick(20 * labels_.size()));
    }
    table->Bequeath();
    if (any_replaced) VARVE_TRY(CheckDistinct(outcome));
    if (outcome.series.size() > rule_.max_series) VARVE_TRY(CheckCounts(outcome, steps.count));
    return outcome;
  }

 private:
  engine::Tags Relabel(const LabelSet& original, LabelStore& store) const {
    Bytes origin;
    const auto remember = [&](std::string_view name) {
      const engine::Label* replaced = original.Find(name);
      if (replaced == nullptr) return;
      PutText(name, origin);
      PutText(replaced->value, origin);
    };
    remember(kNameLabel);
    LabelSet labels = original;
    for (const engine::Label& label : labels_) {
      remember(label.name);
      labels = store.With(labels, label);
    }
    if (!origin.empty()) labels = store.With(labels, store.NewLabel(kOriginTag, origin.view()));
    return labels.tags;
  }

  static Status CheckDistinct(const Outcome& outcome) {
    absl::flat_hash_map<Fingerprint, std::vector<std::span<const double>>, Fingerprint::Hash> rows;
    for (const auto& [tags, values] : outcome.series) {
      const engine::Tags visible = engine::VisibleTags(tags);
      std::vector<std::span<const double>>& alike = rows[visible.fingerprint()];
      for (const std::span<const double> other : alike) {
        for (size_t step = 0; step < values.size(); ++step) {
          if (IsAbsent(values[step]) || IsAbsent(other[step])) continue;
          return Error(StatusCode::kUnprocessable,
                       "two series have the labels {} once the rule's name and labels are applied",
                       Spell({nullptr, visible}));
        }
      }
      alike.push_back(values);
    }
    return {};
  }

  Status CheckCounts(const Outcome& outcome, size_t steps) const {
    for (size_t step = 0; step < steps; ++step) {
      const size_t count = std::ranges::count_if(
          outcome.series, [&](const Outcome::Series& one) { return !IsAbsent(one.values[step]); });
      if (count <= rule_.max_series) continue;
      return Error(StatusCode::kUnprocessable, "exceeded limit of {} with {} series",
                   rule_.max_series, count);
    }
    return {};
  }

  // Each is the kind of a remark, the canonical offset of its place, and its text.
  std::vector<std::string> NotesOf(const Context& context) const {
    std::vector<std::string> notes;
    for (const bool is_warning : {true, false}) {
      for (const auto& [position, text] : is_warning ? context.warnings() : context.infos()) {
        Bytes note;
        PutVarint(is_warning ? 1 : 0, note);
        PutVarint(canonical_.OffsetOf(*root_, position), note);
        note.Append(text);
        notes.emplace_back(note.view());
      }
    }
    return notes;
  }

  const AggregateRule rule_;
  const ExpressionPtr root_;
  const Canonical canonical_{*root_, {rule_.query}};
  const std::shared_ptr<const std::vector<LookbackRule>> lookback_rules_;
  std::vector<engine::Label> labels_;
};

}  // namespace

std::shared_ptr<const engine::Formula> MakeFormula(
    const AggregateRule& rule, ExpressionPtr root,
    std::shared_ptr<const std::vector<LookbackRule>> lookback_rules) {
  return std::make_shared<const PromqlFormula>(rule, std::move(root), std::move(lookback_rules));
}

LabelSet OriginalLabels(const engine::Aggregate& aggregate, engine::Tags tags, LabelStore& store) {
  LabelSet labels{nullptr, engine::VisibleTags(tags)};
  for (const auto& [name, value] : aggregate.labels) labels = store.With(labels, {name, ""});
  if (const engine::Label* origin = tags.Find(kOriginTag)) {
    for (WireReader reader(origin->value); !reader.empty();) {
      labels = store.With(labels, {reader.Text(), reader.Text()});
    }
  }
  return labels;
}

void RepeatNote(std::string_view note, const Canonical& canonical, const Expression& node,
                Context& context) {
  WireReader reader(note);
  const bool is_warning = reader.Varint() != 0;
  const size_t position = canonical.PositionOf(node, reader.Varint());
  is_warning ? context.Warn(position, reader.rest()) : context.Inform(position, reader.rest());
}

}  // namespace varve::query

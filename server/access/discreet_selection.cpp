#include "server/access/discreet_selection.h"

#include <string>
#include <string_view>
#include <utility>

namespace varve::server {
namespace {

using engine::Selection;

// How the engine begins such a failure, whatever its code.
constexpr std::string_view kFailureOpening = "the aggregate ";
constexpr std::string_view kBareFailure =
    "an aggregate that the selector may name fails; a token without a match is told why";

class DiscreetSelection final : public Selection {
 public:
  explicit DiscreetSelection(std::unique_ptr<Selection> whole) : whole_(std::move(whole)) {
    if (!whole_->aggregates()->failures.empty()) account_.failures.emplace_back(kBareFailure);
  }

  const engine::ReadAccount* aggregates() const override { return &account_; }

  std::span<const engine::Series> series() const override { return whole_->series(); }
  uint64_t estimated_samples() const override { return whole_->estimated_samples(); }
  bool has_buckets() const override { return whole_->has_buckets(); }
  size_t memory_bytes() const override { return whole_->memory_bytes(); }
  std::unique_ptr<engine::SeriesReader> NewReader(size_t max_samples) const override {
    return whole_->NewReader(max_samples);
  }
  bool HasSteps(size_t series) const override { return whole_->HasSteps(series); }
  int64_t OwnLookbackNs(size_t series) const override { return whole_->OwnLookbackNs(series); }

 private:
  const std::unique_ptr<Selection> whole_;
  engine::ReadAccount account_;
};

}  // namespace

std::unique_ptr<Selection> WithoutAccount(std::unique_ptr<Selection> selection) {
  if (selection->aggregates() == nullptr) return selection;
  return std::make_unique<DiscreetSelection>(std::move(selection));
}

Status WithoutAggregateCause(const Status& status) {
  if (!status.message().starts_with(kFailureOpening)) return status;
  return {status.code(), std::string(kBareFailure)};
}

}  // namespace varve::server

#include "server/access/confined_database.h"

#include <algorithm>

#include "engine/base/error.h"
#include "server/access/confined_snapshot.h"
#include "server/protocol/text.h"

namespace varve::server {
namespace {

// Lets only the series of a match through. The engine asks once for each key and each layout.
class ConfinedKeys final : public engine::KeyDecoder {
 public:
  ConfinedKeys(engine::KeyDecoder& keys, const Grant& grant) : keys_(keys), grant_(grant) {}

  Status Decode(std::string_view key, engine::RowLabels& out) override {
    VARVE_TRY(keys_.Decode(key, out));
    for (const engine::Matcher& matcher : grant_.match) {
      if (matcher.name() == engine::kNameLabel) continue;
      // Should the name repeat, the engine refuses the row.
      const auto tag = std::ranges::find(out.tags, matcher.name(), &engine::Label::name);
      const std::string_view value = tag == out.tags.end() ? "" : tag->value;
      if (!matcher.Matches(value)) return Refuse(matcher.name(), value);
    }
    return {};
  }

  Fingerprint rules() const override { return FingerprintOf(grant_.match_text); }

  Status CheckSeriesName(std::string_view name) override {
    if (grant_.Objection(engine::kNameLabel, name) == nullptr) return {};
    return Refuse(engine::kNameLabel, name);
  }

  const Status& first_refusal() const { return first_refusal_; }

 private:
  Status Refuse(std::string_view name, std::string_view value) {
    constexpr size_t kShownBytes = 200;
    Status refusal = Error(StatusCode::kInvalid, "the token may write only {}, but here {} is {}",
                           Excerpt(grant_.match_text, kShownBytes), Quoted(name),
                           value.empty() ? "missing" : Quoted(value));
    if (first_refusal_.ok()) first_refusal_ = refusal;
    return refusal;
  }

  engine::KeyDecoder& keys_;
  const Grant& grant_;
  Status first_refusal_;
};

}  // namespace

Result<engine::WriteOutcome> ConfinedDatabase::Write(const engine::WriteBatch& batch,
                                                     engine::KeyDecoder& keys,
                                                     engine::OnRefusal on_refusal) {
  denied_ = batch.step_length_ns != 0;
  if (denied_) {
    return Status(StatusCode::kInvalid,
                  "final steps count for all series of an aggregate, so a token with a match "
                  "cannot import them");
  }
  ConfinedKeys confined(keys, grant_);
  VARVE_ASSIGN(engine::WriteOutcome outcome, whole_.Write(batch, confined, on_refusal));
  denied_ = outcome.points_refused == batch.points.size() && !confined.first_refusal().ok();
  if (denied_) return confined.first_refusal();
  return outcome;
}

Result<engine::WriteOutcome> ConfinedDatabase::WriteBuckets(const engine::WriteBatch& batch,
                                                            std::span<const engine::Bucket> buckets,
                                                            engine::KeyDecoder& keys) {
  ConfinedKeys confined(keys, grant_);
  return whole_.WriteBuckets(batch, buckets, confined);
}

std::shared_ptr<const engine::Snapshot> ConfinedDatabase::TakeSnapshot() {
  return std::make_shared<ConfinedSnapshot>(whole_.TakeSnapshot(), grant_.match);
}

Result<std::optional<engine::BucketCut>> ConfinedDatabase::Delete(
    std::span<const engine::Selector> selectors, TimeRange range) {
  return whole_.Delete(Confine(selectors, grant_.match), range);
}

Status ConfinedDatabase::UpdateMetadata(std::span<const engine::MetricMetadata> updates,
                                        std::string_view /*scope*/) {
  return whole_.UpdateMetadata(updates, grant_.match_text);
}

}  // namespace varve::server

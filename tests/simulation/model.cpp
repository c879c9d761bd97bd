#include "tests/simulation/model.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <tuple>

#include "engine/base/error.h"

namespace varve::engine::test {
namespace {

Status Wrong(const Labels& series, Timestamp time, std::string_view what) {
  return Error(StatusCode::kCorruption, "{} at {} s: {}", series, time / kNanosPerSecond, what);
}

// The age from which a bucket of this width may exist.
int64_t AgeOfTier(const Policy& policy, int64_t width_ns) {
  int64_t age_ns = policy.raw_ns;
  for (const Tier& tier : policy.tiers) {
    if (tier.every_ns == width_ns) return age_ns;
    age_ns = tier.keep_ns;
  }
  return kForever;
}

// Takes the samples of its span out of `rest`, and says whether it stands for just those. Their
// values are whole numbers, so sums are exact.
bool TakeBucket(const Bucket& bucket, Samples& rest) {
  const auto first = rest.lower_bound(bucket.span().first);
  const auto end = rest.upper_bound(bucket.span().last);
  if (first == end) return false;
  std::vector<double> values;
  double sum = 0;
  double reset_sum = 0;
  for (auto sample = first; sample != end; ++sample) {
    const double value = AsNumber(sample->second.type, sample->second.word);
    if (!values.empty() && value < values.back()) reset_sum += values.back();
    sum += values.emplace_back(value);
  }
  const bool right =
      std::tuple(bucket.first_time, bucket.last_time, bucket.count, bucket.sum, bucket.reset_sum,
                 bucket.min, bucket.max, bucket.first, bucket.last) ==
      std::tuple(first->first, std::prev(end)->first, values.size(), sum, reset_sum,
                 std::ranges::min(values), std::ranges::max(values), values.front(), values.back());
  rest.erase(first, end);
  return right;
}

// Leaves in `rest` what was not seen.
Status TakeSeen(const Labels& series, const Seen& seen, const Policy& policy, Timestamp now,
                Samples& rest) {
  for (const auto& [time, value] : seen.samples) {
    const auto sample = rest.extract(time);
    if (!sample) return Wrong(series, time, "a sample should not be there");
    if (sample.mapped() != value) return Wrong(series, time, "a sample has the wrong value");
  }
  for (const Bucket& bucket : seen.buckets) {
    const Timestamp end = bucket.span().last;
    if (now - end < AgeOfTier(policy, bucket.width_ns)) {
      return Wrong(series, end, "a bucket was made too soon");
    }
    if (!TakeBucket(bucket, rest)) return Wrong(series, end, "a bucket is wrong");
  }
  return {};
}

}  // namespace

Result<Sighting> Look(Database& database) {
  const Selector written = {Match("__name__", MatchType::kNotRegex, ".*:.*")};
  VARVE_ASSIGN(const auto selection, database.TakeSnapshot()->Select({&written, 1}, {}));
  const auto reader = selection->NewReader(SIZE_MAX);
  Sighting sighting;
  for (size_t i = 0; i < selection->series().size(); ++i) {
    VARVE_ASSIGN(const TypedSamples typed, reader->ReadTyped(i, {}));
    const Labels series = LabelsOf(selection->series()[i]);
    Seen seen{SamplesOf(typed), {typed.buckets.begin(), typed.buckets.end()}};
    if (!sighting.emplace(series, std::move(seen)).second) return Wrong(series, 0, "it is doubled");
  }
  return sighting;
}

bool Names(const Labels& wanted, const Labels& series) {
  return std::ranges::includes(series, wanted);
}

void Model::Write(const std::vector<Point>& points, bool acknowledged) {
  Apply([&](Content& content) { test::Apply(points, content); }, acknowledged,
        &World::has_failed_write);
}

void Model::Delete(const Labels& wanted, TimeRange range, bool acknowledged) {
  const auto erase = [&](Content& content) {
    for (auto& [series, samples] : content) {
      if (!Names(wanted, series)) continue;
      samples.erase(samples.lower_bound(range.first), samples.upper_bound(range.last));
    }
  };
  Apply(erase, acknowledged, &World::has_failed_delete);
}

Status Model::Check(const Sighting& sighting, Timestamp now) {
  VARVE_ASSIGN(const Content expired, Compare(worlds_.front().content, sighting, now));
  for (World& world : worlds_) {
    for (const auto& [series, samples] : expired) {
      std::erase_if(world.content[series], [&gone = samples](const auto& sample) {
        return gone.contains(sample.first) && gone.at(sample.first) == sample.second;
      });
    }
  }
  return {};
}

Status Model::CheckAfterRestart(const Sighting& sighting, Timestamp now) {
  const auto found = std::ranges::find_if(
      worlds_, [&](const World& world) { return Compare(world.content, sighting, now).ok(); });
  worlds_ = {{(found == worlds_.end() ? worlds_.front() : *found).content}};
  return Check(sighting, now);
}

Status Model::CheckNothingOverdue(Timestamp now) const {
  for (const auto& [series, samples] : worlds_.front().content) {
    if (samples.empty()) continue;
    const Timestamp oldest = samples.begin()->first;
    if ((now - oldest) / 11 > PolicyOf(series).longest_ns() / 10) {
      return Wrong(series, oldest, "a sample should have expired");
    }
  }
  return {};
}

void Model::Apply(const Change& change, bool acknowledged, bool World::* has_failed) {
  if (acknowledged) {
    std::erase_if(worlds_,
                  [&](const World& world) { return world.*has_failed || world.has_failed_write; });
    for (World& world : worlds_) change(world.content);
    return;
  }
  for (World world : std::vector(worlds_)) {
    change(world.content);
    world.*has_failed = true;
    worlds_.push_back(std::move(world));
  }
}

const Policy& Model::PolicyOf(const Labels& series) const {
  static const Policy forever;
  const auto policy = policies_.find(series.at("__name__"));
  return policy == policies_.end() ? forever : policy->second;
}

Result<Content> Model::Compare(const Content& content, const Sighting& sighting,
                               Timestamp now) const {
  Content unseen = content;
  for (const auto& [series, seen] : sighting) {
    VARVE_TRY(TakeSeen(series, seen, PolicyOf(series), now, unseen[series]));
  }
  std::erase_if(unseen, [](const auto& series) { return series.second.empty(); });
  for (const auto& [series, samples] : unseen) {
    const Timestamp newest = samples.rbegin()->first;
    if (now - newest < PolicyOf(series).longest_ns()) {
      return Wrong(series, newest, "a sample is lost");
    }
  }
  return unseen;
}

}  // namespace varve::engine::test

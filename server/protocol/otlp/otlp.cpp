#include "server/protocol/otlp/otlp.h"

#include <absl/container/flat_hash_map.h>

#include <array>
#include <charconv>
#include <map>

#include "engine/base/error.h"
#include "server/protocol/otlp/attributes.h"
#include "server/protocol/otlp/naming.h"
#include "server/protocol/protobuf.h"
#include "server/protocol/series_batch.h"

namespace varve::server::otlp {
namespace {

using compression::kMaxHistogramBuckets;
using engine::Word;

// NOLINTBEGIN(performance-enum-size)
enum Kind : uint32_t { kGauge = 5, kSum = 7, kHistogram = 9, kExponential = 10, kSummary = 11 };
enum Temporality : uint32_t { kDelta = 1, kCumulative = 2 };
// NOLINTEND(performance-enum-size)

// What Prometheus takes for the width of a zero bucket that has none.
constexpr double kLeastZeroThreshold = 1e-128;
// Half the usual lookback, so that a join with target_info finds it at every point's time.
constexpr int64_t kInfoIntervalNs = 150 * kNanosPerSecond;

// The fields of a message that are not repeated, by number.
class Fields {
 public:
  explicit Fields(std::string_view message) {
    for (pbf_reader field = FieldsOf(message); field.next(); field.skip()) {
      if (field.tag() < fields_.size()) fields_[field.tag()] = field;
    }
  }

  // A field that is absent has its zero value.
  bool has(uint32_t number) const { return fields_[number].has_value(); }
  std::string_view Text(uint32_t number) const { return Get(number, BytesOf); }
  uint64_t Varint(uint32_t number) const { return Get(number, VarintOf); }
  int32_t ZigZag(uint32_t number) const { return Get(number, ZigZagOf); }
  Word Bits(uint32_t number) const { return Get(number, WordOf); }

 private:
  template <typename T>
  T Get(uint32_t number, T (*read)(pbf_reader&)) const {
    std::optional<pbf_reader> field = fields_[number];
    return field ? read(*field) : T();
  }

  std::array<std::optional<pbf_reader>, 15> fields_;
};

// Where the fields lie that all kinds of point have.
struct PointFields {
  uint32_t attributes;
  uint32_t flags;
  uint32_t exemplars;  // 0 for none.
};
constexpr uint32_t kTime = 3;
constexpr uint32_t kCount = 4;
constexpr uint32_t kTotal = 5;

PointFields FieldsOfPoint(Kind kind) {
  if (kind == kHistogram) return {9, 10, 8};
  if (kind == kExponential) return {1, 10, 11};
  return {7, 8, kind == kSummary ? 0U : 5U};
}

std::string SpellBound(Word bits) {
  const auto bound = std::bit_cast<double>(bits);
  if (std::isnan(bound)) return "NaN";
  if (std::isinf(bound)) return bound > 0 ? "+Inf" : "-Inf";
  std::array<char, 512> text;
  return {text.data(),
          std::to_chars(text.begin(), text.end(), bound, std::chars_format::fixed).ptr};
}

class Request {
 public:
  Request(std::string_view database, engine::WriteBatch& batch) : batch_(database, {}, batch) {}

  Status Read(std::string_view message) {
    for (pbf_reader resource = FieldsOf(message); resource.next(1);) {
      VARVE_TRY(ReadResource(BytesOf(resource)));
    }
    return {};
  }

  // The database counts samples, of which a point may have many.
  Result<IngestReport> Store(engine::Database& database, std::span<const engine::Matcher> match) {
    size_t rejected = batch_.report().refused;
    VARVE_TRY(batch_.Store(database));
    uint32_t last = 0;
    batch_.ForEachRefused(match, [&](const engine::WriteBatch::Point& sample) {
      if (sample.origin % 2 == 0 && std::exchange(last, sample.origin) != sample.origin) ++rejected;
    });
    IngestReport report = std::move(batch_.report());
    for (Refusal& refusal : report.refusals) refusal.number /= 2;
    report.refused = rejected;
    report.stored = points_ - rejected;
    return report;
  }

 private:
  Status ReadResource(std::string_view message) {
    resource_verdict_ = resource_.Read(Fields(message).Text(1), 1);
    const std::string_view space = resource_.Take("service.namespace");
    const std::string_view service = resource_.Take("service.name");
    const std::string_view instance = resource_.Take("service.instance.id");
    target_labels_.clear();
    reserved_.clear();
    const auto identify = [this](std::string_view name, std::string_view value) {
      AppendLabel(name, value, target_labels_);
      reserved_.push_back(name);
    };
    if (!instance.empty()) identify("instance", instance);
    if (!service.empty())
      identify("job", fmt::format("{}{}{}", space, space.empty() ? "" : "/", service));

    info_times_.clear();
    for (pbf_reader scope = FieldsOf(message); scope.next(2);) {
      for (pbf_reader metric = FieldsOf(BytesOf(scope)); metric.next(2);) {
        VARVE_TRY(ReadMetric(BytesOf(metric)));
      }
    }
    if (resource_.empty() || reserved_.empty() || info_times_.empty()) return {};
    name_ = "target_info";
    kind_ = kGauge;
    origin_ = 2 * points_ + 1;
    SetLabels(resource_);
    NameSeries("");
    for (const auto& [interval, times] : info_times_) {
      batch_.AddFloat(times.first, 1);
      if (times.last != times.first) batch_.AddFloat(times.last, 1);
    }
    return batch_.Pace();
  }

  Status ReadMetric(std::string_view message) {
    const Fields metric(message);
    for (const Kind kind : {kGauge, kSum, kHistogram, kExponential, kSummary}) {
      if (!metric.has(kind)) continue;
      const Fields data(metric.Text(kind));
      kind_ = kind;
      temporality_ = kind == kGauge || kind == kSummary ? uint64_t{kCumulative} : data.Varint(2);
      NameMetric(metric, kind == kSum && temporality_ == kCumulative && data.Varint(3) != 0);
      for (pbf_reader point = FieldsOf(metric.Text(kind)); point.next(1);) {
        origin_ = 2 * ++points_;
        const Status read = ReadPoint(BytesOf(point));
        VARVE_TRY(room_);
        if (!read.ok()) batch_.Refuse(read.message());
        VARVE_TRY(batch_.Pace());
      }
    }
    return batch_.Pace();
  }

  // Each resource repeats its metrics, so each is worked out once in a request.
  void NameMetric(const Fields& metric, bool is_counter) {
    const auto text = [&](uint32_t field) {
      return metric.Text(field).substr(0, kMaxNameBytes + 1);
    };
    const std::string_view type = temporality_ == kDelta ? "unknown"
                                  : is_counter           ? "counter"
                                  : kind_ == kSummary    ? "summary"
                                  : kind_ >= kHistogram  ? "histogram"
                                                         : "gauge";
    const Role role = is_counter ? Role::kCounter : kind_ == kGauge ? Role::kGauge : Role::kOther;
    const auto [known, is_new] = names_.try_emplace(std::tuple(text(1), text(3), role));
    if (is_new) {
      known->second = MetricName(text(1), text(3), role);
      batch_.Describe({known->second, std::string(type), std::string(text(2)), UnitName(text(3))});
    }
    name_ = known->second;
    has_long_name_ = std::max(text(1).size(), text(3).size()) > kMaxNameBytes;
  }

  // A failure rejects the point, of which nothing was then added.
  Status ReadPoint(std::string_view message) {
    const Fields point(message);
    const PointFields places = FieldsOfPoint(kind_);
    const Status labelled = attributes_.Read(message, places.attributes);
    SetLabels(attributes_);
    NameSeries("");
    time_ = point.Bits(kTime);
    is_stale_ = (point.Varint(places.flags) & 1) != 0;
    if (places.exemplars != 0 && point.has(places.exemplars)) {
      ForEachField(message, places.exemplars,
                   [this](auto) { ++batch_.report().exemplars_skipped; });
    }
    VARVE_TRY(resource_verdict_);
    VARVE_TRY(labelled);
    if (has_long_name_) {
      return Reject(
          fmt::format("the metric's name or unit passes the limit of {} bytes", kMaxNameBytes));
    }
    if (name_.empty()) return Reject("the metric's name has no letter or digit");
    if (temporality_ != kDelta && temporality_ != kCumulative) {
      return Reject("the aggregation temporality is neither delta nor cumulative");
    }
    if (time_ <= 0) return Reject("time_unix_nano is missing, or past the year 2262");
    if (kind_ == kHistogram || kind_ == kSummary) VARVE_TRY(CheckLongestKey());
    VARVE_TRY(kind_ == kHistogram     ? AddHistogram(message, point)
              : kind_ == kExponential ? AddExponential(point)
              : kind_ == kSummary     ? AddSummary(message, point)
                                      : AddNumber(point));
    info_times_.try_emplace(time_ / kInfoIntervalNs, TimeRange::Empty())
        .first->second.Include({time_, time_});
    return {};
  }

  static Status Reject(std::string cause) { return {StatusCode::kInvalid, std::move(cause)}; }

  void SetLabels(Attributes& attributes) {
    const size_t identifying = reserved_.size();
    if (kind_ == kHistogram) reserved_.emplace_back("le");
    if (kind_ == kSummary) reserved_.emplace_back("quantile");
    labels_.clear();
    attributes.AppendLabels(reserved_, labels_);
    labels_.Append(target_labels_.view());
    reserved_.resize(identifying);
  }

  void NameSeries(std::string_view suffix, std::string_view label = {},
                  std::string_view value = {}) {
    key_.clear();
    AppendLabel(engine::kNameLabel,
                suffix.empty() ? name_ : series_name_.assign(name_).append(suffix), key_);
    key_.Append(labels_.view());
    if (!label.empty()) AppendLabel(label, value, key_);
    batch_.NameByCopy(key_.view(), origin_);
  }

  // So that no limit lets only some of a point's series through.
  Status CheckLongestKey() {
    if (key_.size() < kMaxLabels) return {};
    Bytes longest;
    AppendLabel(engine::kNameLabel, name_ + "_bucket", longest);
    longest.Append(labels_.view());
    AppendLabel("-", "-", longest);
    return batch_.keys().Decode(longest.view(), row_);
  }

  // Adds nothing once there is no room, since a point may have many series with long labels.
  void AddSeries(Word bits, std::string_view suffix, std::string_view label = {},
                 std::string_view value = {}) {
    if (room_.ok()) room_ = batch_.Pace();
    if (!room_.ok()) return;
    NameSeries(suffix, label, value);
    batch_.Add(time_, is_stale_ ? engine::kStaleMarker : bits);
  }
  static Word CountAsFloat(Word count) {
    return std::bit_cast<Word>(static_cast<double>(static_cast<uint64_t>(count)));
  }

  Status AddNumber(const Fields& point) {
    constexpr uint32_t kAsDouble = 4;
    constexpr uint32_t kAsInt = 6;
    if (is_stale_ || point.has(kAsDouble)) {
      batch_.Add(time_, is_stale_ ? engine::kStaleMarker : point.Bits(kAsDouble));
    } else if (point.has(kAsInt)) {
      batch_.Add(time_, point.Bits(kAsInt), engine::ValueType::kInteger);
    } else {
      return Reject("the point has no value");
    }
    return {};
  }

  // The last bucket is not stored, so only the others must agree with the count.
  Status CheckBuckets(uint64_t count) const {
    VARVE_TRY(CheckBucketCount(std::max(counts_.size(), bounds_.size())));
    if (counts_.size() != bounds_.size() + 1 && counts_.size() + bounds_.size() != 0) {
      return Reject(fmt::format("the histogram is inconsistent: it has {} bounds and {} buckets",
                                bounds_.size(), counts_.size()));
    }
    uint64_t left = count;
    for (size_t i = 0; i < bounds_.size(); left -= counts_[i++]) {
      const auto bound = std::bit_cast<double>(bounds_[i]);
      if (std::isnan(bound) || (i != 0 && bound <= std::bit_cast<double>(bounds_[i - 1]))) {
        return Reject("the histogram is inconsistent: its bounds do not rise");
      }
      if (counts_[i] > left) {
        return Reject(fmt::format(
            "the histogram is inconsistent: its count is {}, but its buckets hold more", count));
      }
    }
    return {};
  }

  Status AddHistogram(std::string_view message, const Fields& point) {
    counts_.clear();
    bounds_.clear();
    for (pbf_reader field = FieldsOf(message); field.next(6);) {
      AppendWords(field, kMaxHistogramBuckets, counts_);
    }
    for (pbf_reader field = FieldsOf(message); field.next(7);) {
      AppendWords(field, kMaxHistogramBuckets, bounds_);
    }
    if (is_stale_) counts_.assign(bounds_.size() + 1, 0);
    VARVE_TRY(CheckBuckets(point.Bits(kCount)));
    uint64_t reached = 0;
    for (size_t i = 0; i < bounds_.size(); ++i) {
      AddSeries(CountAsFloat(Word(reached += counts_[i])), "_bucket", "le", SpellBound(bounds_[i]));
    }
    AddSeries(CountAsFloat(point.Bits(kCount)), "_bucket", "le", "+Inf");
    AddSeries(CountAsFloat(point.Bits(kCount)), "_count");
    if (point.has(kTotal) || is_stale_) AddSeries(point.Bits(kTotal), "_sum");
    return {};
  }

  Status AddSummary(std::string_view message, const Fields& point) {
    ForEachField(message, 6, [this](std::string_view pair) {
      const Fields quantile(pair);
      AddSeries(quantile.Bits(2), "", "quantile", SpellBound(quantile.Bits(1)));
    });
    AddSeries(CountAsFloat(point.Bits(kCount)), "_count");
    AddSeries(point.Bits(kTotal), "_sum");
    return {};
  }

  Status AddExponential(const Fields& point) {
    const int32_t scale = point.ZigZag(6);
    if (scale < compression::HistogramLayout::kCoarsestSchema && !is_stale_) {
      return Reject(fmt::format("the scale {} is below the least, -4", scale));
    }
    draft_.Start(scale, false);
    draft_.sum = is_stale_ ? engine::kStaleMarker : point.Bits(kTotal);
    draft_.count = point.Bits(kCount);
    draft_.zero_count = point.Bits(7);
    draft_.layout.zero_threshold =
        point.Bits(14) == 0 ? kLeastZeroThreshold : std::bit_cast<double>(point.Bits(14));
    if (temporality_ == kDelta) draft_.layout.hint = compression::ResetHint::kGauge;
    for (const bool negative : {false, true}) {
      const std::string_view side = point.Text(negative ? 9 : 8);
      counts_.clear();
      for (pbf_reader field = FieldsOf(side); field.next(2);) {
        AppendVarints(field, kMaxHistogramBuckets, counts_);
      }
      VARVE_TRY(CheckBucketCount(counts_.size()));
      // OpenTelemetry names a bucket by where it starts, and Prometheus by where it ends.
      int64_t index = Fields(side).ZigZag(1);
      for (const uint64_t count : counts_) {
        ++index;
        if (count != 0) draft_.AddBucket(negative, index, static_cast<Word>(count));
      }
    }
    batch_.AddHistogram(time_, draft_);
    return {};
  }

  SeriesBatch batch_;
  uint32_t points_ = 0;
  uint32_t origin_ = 0;  // Twice the number of a point, or one more for the target_info after it.
  // By name, unit and role.
  absl::flat_hash_map<std::tuple<std::string_view, std::string_view, Role>, std::string> names_;
  Status room_;

  // Of the resource.
  Attributes resource_;
  Status resource_verdict_;
  Bytes target_labels_;
  std::vector<std::string_view> reserved_;
  std::map<int64_t, TimeRange> info_times_;

  // Of the metric.
  std::string name_;
  bool has_long_name_ = false;
  Kind kind_ = kGauge;
  uint64_t temporality_ = 0;

  // Of the point.
  Attributes attributes_;
  Bytes labels_;
  std::string series_name_;
  Bytes key_;
  Timestamp time_ = 0;
  bool is_stale_ = false;
  engine::RowLabels row_;
  HistogramDraft draft_;
  std::vector<uint64_t> counts_;
  std::vector<Word> bounds_;
};

}  // namespace

Result<IngestReport> Write(std::string_view message, const Options& options,
                           engine::WriteBatch& batch, engine::Database& database) {
  VARVE_TRY(CheckRequest(message, options.database));
  Request request(options.database, batch);
  try {
    VARVE_TRY(request.Read(message));
    return request.Store(database, options.match);
  } catch (const protozero::exception& broken) {
    return Error(StatusCode::kInvalid, "the protobuf message is broken: {}", broken.what());
  }
}

}  // namespace varve::server::otlp

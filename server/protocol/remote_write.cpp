#include "server/protocol/remote_write.h"

#include <absl/container/flat_hash_set.h>

#include <array>

#include "engine/base/error.h"
#include "server/protocol/protobuf.h"
#include "server/protocol/remote_histogram.h"
#include "server/protocol/series_batch.h"

namespace varve::server {
namespace {

// The field numbers of Prometheus's messages, in the type that protozero reads them as. Those that
// end in 2 are of version 2.0.
// NOLINTBEGIN(performance-enum-size)
enum RequestField : uint32_t { kSeries = 1, kMetadata = 3, kSymbol2 = 4, kSeries2 = 5 };
enum SeriesField : uint32_t { kSample = 2, kExemplar = 3, kHistogram = 4 };
enum SeriesField2 : uint32_t { kHistogram2 = 3, kExemplar2 = 4, kMetadata2 = 5 };
enum SampleField : uint32_t { kSampleValue = 1, kSampleTime = 2 };
enum MetadataField : uint32_t { kType = 1, kFamily = 2, kHelp = 4, kUnit = 5 };
enum MetadataField2 : uint32_t { kHelp2 = 3, kUnit2 = 4 };
// NOLINTEND(performance-enum-size)

std::string TypeName(uint64_t type) {
  return std::string(kMetricTypes[type < kMetricTypes.size() ? type : 0]);
}

// Senders put a series' labels first, and nearly all labels are short enough to give their size in
// one byte. This steps over those in half the time of a general reader, which takes over after
// them.
std::string_view LeadingLabels(std::string_view series) {
  constexpr char kLabelTag = protozero::tag_and_type(kLabelField, pbf_wire_type::length_delimited);
  size_t size = 0;
  while (size + 1 < series.size() && series[size] == kLabelTag) {
    const size_t label_size = static_cast<uint8_t>(series[size + 1]);
    if (label_size >= 0x80 || size + 2 + label_size > series.size()) break;
    size += 2 + label_size;
  }
  return series.substr(0, size);
}

// One request on its way into the database.
class Request {
 public:
  Request(const RemoteWriteOptions& options, engine::WriteBatch& batch)
      : is_version_2_(options.is_version_2), points_(batch), batch_(options.database, {}, batch) {}

  uint32_t series_number() const { return series_number_; }

  Status Read(std::string_view message) {
    if (is_version_2_) VARVE_TRY(ReadSymbols(message));
    for (pbf_reader field = FieldsOf(message); field.next();) {
      if (field.tag() == kSeries || field.tag() == kSeries2) {
        ++series_number_;
        if (is_version_2_ != (field.tag() == kSeries2)) return OtherVersion();
        VARVE_TRY(is_version_2_ ? ReadSeries2(BytesOf(field)) : ReadSeries(BytesOf(field)));
      } else if (field.tag() == kMetadata && !is_version_2_) {
        ReadMetadata(BytesOf(field));
      } else {
        field.skip();
      }
      VARVE_TRY(batch_.Pace());
    }
    return {};
  }

  Result<RemoteWriteReport> Store(engine::Database& database,
                                  std::span<const engine::Matcher> match) {
    series_number_ = 0;
    VARVE_TRY(batch_.Store(database));
    size_t histograms = histogram_points_.size();
    batch_.ForEachRefused(match, [&](const engine::WriteBatch::Point& point) {
      const auto index = static_cast<uint32_t>(&point - points_.points.data());
      histograms -= std::ranges::binary_search(histogram_points_, index) ? 1 : 0;
    });
    return RemoteWriteReport{std::move(batch_.report()), histograms};
  }

 private:
  Status OtherVersion() const {
    return Error(StatusCode::kInvalid, "the message is remote write {}, but Content-Type says {}",
                 is_version_2_ ? "1.0" : "2.0", is_version_2_ ? "2.0" : "1.0");
  }

  Status ReadSeries(std::string_view message) {
    const size_t first_point = points_.points.size();
    const std::string_view key = LeadingLabels(message);
    const std::string_view rest = message.substr(key.size());
    if (FieldsOf(rest).next(kLabelField)) [[unlikely]] {
      batch_.NameByCopy(GatherLabels(message), series_number_);
    } else {
      batch_.Name(key, series_number_);
    }
    for (pbf_reader field = FieldsOf(rest); field.next();) {
      VARVE_TRY(ReadSampleField(field, kHistogram, kExemplar));
    }
    if (points_.points.size() == first_point) ThrowIfBroken(message);
    return {};
  }

  std::string_view GatherLabels(std::string_view message) {
    key_.clear();
    pbf_reader field = FieldsOf(message);
    for (const char* start = message.data(); field.next(); start = field.data().data()) {
      const bool is_label = field.tag() == kLabelField;
      is_label ? static_cast<void>(BytesOf(field)) : field.skip();
      if (is_label) key_.Append({start, field.data().data()});
    }
    return key_.view();
  }

  [[gnu::always_inline]] Status ReadSampleField(pbf_reader& field, uint32_t histogram,
                                                uint32_t exemplar) {
    if (field.tag() == kSample) {
      ReadSample(BytesOf(field));
    } else if (field.tag() == histogram) {
      ReadHistogram(BytesOf(field));
    } else {
      batch_.report().exemplars_skipped += field.tag() == exemplar ? 1 : 0;
      field.skip();
    }
    return batch_.Pace();
  }

  void ReadSample(std::string_view message) {
    engine::Word value = 0;
    int64_t time_ms = 0;
    for (pbf_reader field = FieldsOf(message); field.next();) {
      if (field.tag() == kSampleValue) {
        value = WordOf(field);
      } else if (field.tag() == kSampleTime) {
        time_ms = static_cast<int64_t>(VarintOf(field));
      } else {
        field.skip();
      }
    }
    if (const std::optional<Timestamp> time = TimeOf(time_ms)) batch_.Add(*time, value);
  }

  [[gnu::noinline]] void ReadHistogram(std::string_view message) {
    const Result<int64_t> time_ms = histograms_.Read(message, draft_);
    if (!time_ms.ok()) return batch_.Refuse(time_ms.status().message());
    const std::optional<Timestamp> time = TimeOf(*time_ms);
    if (time && batch_.AddHistogram(*time, draft_)) {
      histogram_points_.push_back(points_.points.size() - 1);
    }
  }

  // Refuses the sample if it is out of range.
  std::optional<Timestamp> TimeOf(int64_t time_ms) {
    Timestamp time = 0;
    if (!__builtin_mul_overflow(time_ms, kNanosPerMilli, &time)) [[likely]]
      return time;
    batch_.Refuse("a timestamp is outside the years 1677 to 2262; send milliseconds");
    return std::nullopt;
  }

  void ReadMetadata(std::string_view message) {
    engine::MetricMetadata metadata{.type = TypeName(0)};
    for (pbf_reader field = FieldsOf(message); field.next();) {
      if (field.tag() == kType) {
        metadata.type = TypeName(VarintOf(field));
      } else if (field.tag() == kFamily) {
        metadata.name = BytesOf(field);
      } else if (field.tag() == kHelp) {
        metadata.help = BytesOf(field);
      } else if (field.tag() == kUnit) {
        metadata.unit = BytesOf(field);
      } else {
        field.skip();
      }
    }
    batch_.Describe(std::move(metadata));
  }

  Status ReadSymbols(std::string_view message) {
    for (pbf_reader field = FieldsOf(message); field.next(kSymbol2);) {
      symbols_.push_back(BytesOf(field));
      points_.decoder_bytes += 2 * sizeof(std::string_view);
      VARVE_TRY(batch_.Pace());
    }
    return {};
  }

  // A flaw in a description is no reason to refuse a request.
  std::string_view Description(uint64_t symbol) const {
    return symbol < symbols_.size() ? symbols_[symbol].substr(0, kMaxNameBytes + 1) : "";
  }

  // Fills `key_` and `name_`, after a failure with enough to recognize the series by.
  Status SpellLabels(std::string_view message) {
    constexpr size_t kMaxReferences = 2 * (kMaxLabels + 1);
    references_.clear();
    for (pbf_reader field = FieldsOf(message); field.next(kLabelField);) {
      AppendVarints(field, kMaxReferences, references_);
    }
    key_.clear();
    name_ = {};
    for (size_t i = 0; i + 1 < references_.size(); i += 2) {
      if (std::max(references_[i], references_[i + 1]) >= symbols_.size()) {
        return {StatusCode::kInvalid, "a label refers to a symbol that is not there"};
      }
      const std::string_view label = symbols_[references_[i]];
      const std::string_view value = symbols_[references_[i + 1]];
      // Symbols may be used again and again, so a short message could spell a huge key.
      if (key_.size() + label.size() + value.size() > kMaxKeyBytes) {
        return Error(StatusCode::kInvalid, "the labels pass the limit of {} bytes", kMaxKeyBytes);
      }
      AppendLabel(label, value, key_);
      if (label == engine::kNameLabel) name_ = value;
    }
    if (references_.size() > kMaxReferences) {
      return Error(StatusCode::kInvalid, "there are more labels than the limit of {}", kMaxLabels);
    }
    if (references_.size() % 2 == 0) return {};
    return {StatusCode::kInvalid, "a label has a name and no value"};
  }

  Status ReadSeries2(std::string_view message) {
    const Status spelled = SpellLabels(message);
    batch_.NameByCopy(key_.view(), series_number_);
    for (pbf_reader field = FieldsOf(message); field.next();) {
      const uint32_t tag = field.tag();
      if (!spelled.ok()) {
        if (tag == kSample || tag == kHistogram2) batch_.Refuse(spelled.message());
        field.skip();
      } else if (tag == kMetadata2) {
        ReadMetadata2(name_, BytesOf(field));
      } else {
        VARVE_TRY(ReadSampleField(field, kHistogram2, kExemplar2));
      }
    }
    return {};
  }

  // Each series has its own, and the first of a name speaks for all.
  void ReadMetadata2(std::string_view name, std::string_view message) {
    if (message.empty() || !described_.insert(name.data()).second) return;
    engine::MetricMetadata metadata{.type = TypeName(0)};
    for (pbf_reader field = FieldsOf(message); field.next();) {
      if (field.tag() == kType) {
        metadata.type = TypeName(VarintOf(field));
      } else if (field.tag() == kHelp2 || field.tag() == kUnit2) {
        std::string& text = field.tag() == kHelp2 ? metadata.help : metadata.unit;
        text = Description(VarintOf(field));
      } else {
        field.skip();
      }
    }
    if (metadata.type == TypeName(0) && metadata.help.empty() && metadata.unit.empty()) return;
    if (metadata.type.ends_with("histogram") || metadata.type == "summary") {
      const size_t suffix = name.rfind('_');
      if (name.ends_with("_bucket") || name.ends_with("_sum") || name.ends_with("_count")) {
        name = name.substr(0, suffix);
      }
    }
    metadata.name = name;
    batch_.Describe(std::move(metadata));
  }

  const bool is_version_2_;
  engine::WriteBatch& points_;
  SeriesBatch batch_;
  uint32_t series_number_ = 0;
  Bytes key_;

  HistogramReader histograms_;
  HistogramDraft draft_;
  std::vector<uint32_t> histogram_points_;

  std::vector<std::string_view> symbols_;
  std::vector<uint64_t> references_;
  std::string_view name_;
  absl::flat_hash_set<const char*> described_;  // The symbols of names.
};

}  // namespace

Result<RemoteWriteReport> WriteRemote(std::string_view message, const RemoteWriteOptions& options,
                                      engine::WriteBatch& batch, engine::Database& database) {
  VARVE_TRY(CheckRequest(message, options.database));
  Request request(options, batch);
  try {
    VARVE_TRY(request.Read(message));
    return request.Store(database, options.match);
  } catch (const protozero::exception& broken) {
    return Error(StatusCode::kInvalid, "the protobuf message is broken at or after series {}: {}",
                 request.series_number(), broken.what());
  }
}

}  // namespace varve::server

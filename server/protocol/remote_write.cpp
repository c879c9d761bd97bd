#include "server/protocol/remote_write.h"

#include <array>
#include <protozero/exception.hpp>
#include <protozero/pbf_reader.hpp>
#include <string>
#include <vector>

#include "engine/base/error.h"
#include "server/protocol/refusals.h"
#include "server/protocol/row_rules.h"
#include "server/protocol/text.h"

namespace varve::server {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;

// The field numbers of Prometheus's messages, in the type that protozero reads them as.
// NOLINTBEGIN(performance-enum-size)
enum RequestField : uint32_t { kSeries = 1, kMetadata = 3, kSeriesOfVersion2 = 5 };
enum SeriesField : uint32_t { kLabel = 1, kSample = 2, kExemplar = 3, kHistogram = 4 };
enum LabelField : uint32_t { kLabelName = 1, kLabelValue = 2 };
enum SampleField : uint32_t { kSampleValue = 1, kSampleTime = 2 };
enum MetadataField : uint32_t { kType = 1, kFamily = 2, kHelp = 4, kUnit = 5 };
// NOLINTEND(performance-enum-size)

constexpr size_t kPointsPerReserve = 1024;

// Broken protobuf is thrown, as protozero does it, and never leaves this file.
struct WrongWireType : protozero::exception {
  const char* what() const noexcept override { return "a field has the wrong wire type"; }
};

pbf_reader& Typed(pbf_reader& field, pbf_wire_type type) {
  if (field.wire_type() != type) throw WrongWireType();
  return field;
}

[[gnu::always_inline]] inline std::string_view BytesOf(pbf_reader& field) {
  const protozero::data_view bytes = Typed(field, pbf_wire_type::length_delimited).get_view();
  return {bytes.data(), bytes.size()};
}

pbf_reader FieldsOf(std::string_view message) { return {message.data(), message.size()}; }

// Calls `visit` with the name and value of each label in `key`, a run of a TimeSeries' fields.
template <typename Visit>
void ForEachLabel(std::string_view key, Visit visit) {
  for (pbf_reader series = FieldsOf(key); series.next(kLabel);) {
    std::string_view name;
    std::string_view value;
    for (pbf_reader label = FieldsOf(BytesOf(series)); label.next();) {
      if (label.tag() == kLabelName) {
        name = BytesOf(label);
      } else if (label.tag() == kLabelValue) {
        value = BytesOf(label);
      } else {
        label.skip();
      }
    }
    visit(name, value);
  }
}

// Senders put a series' labels first, and nearly all labels are short enough to give their size in
// one byte. This steps over those in half the time of a general reader, which takes over after
// them.
std::string_view LeadingLabels(std::string_view series) {
  constexpr char kLabelTag = protozero::tag_and_type(kLabel, pbf_wire_type::length_delimited);
  size_t size = 0;
  while (size + 1 < series.size() && series[size] == kLabelTag) {
    const size_t label_size = static_cast<uint8_t>(series[size + 1]);
    if (label_size >= 0x80 || size + 2 + label_size > series.size()) break;
    size += 2 + label_size;
  }
  return series.substr(0, size);
}

void ThrowIfBroken(std::string_view key) {
  ForEachLabel(key, [](std::string_view, std::string_view) {});
}

std::string SelectorOf(std::string_view key, std::string_view /*body*/ = {}) {
  std::string metric;
  std::string labels;
  ForEachLabel(key, [&](std::string_view name, std::string_view value) {
    if (name == engine::kNameLabel && metric.empty()) {
      metric = value;
    } else {
      labels += fmt::format("{}{}=\"{}\"", labels.empty() ? "" : ",", name, value);
    }
  });
  return Excerpt(metric + "{" + labels + "}", kRefusalTextBytes);
}

class LabelDecoder final : public engine::KeyDecoder {
 public:
  explicit LabelDecoder(std::string_view database) : finisher_(database) {}

  Status Decode(std::string_view key, engine::RowLabels& out) override {
    out.measurement = {};
    out.tags.clear();
    Status status;
    try {
      ForEachLabel(key, [&](std::string_view name, std::string_view value) {
        if (status.ok()) status = Add(name, value, out);
      });
    } catch (const protozero::exception&) {
      return Error(StatusCode::kInvalid, "a label is broken protobuf");
    }
    VARVE_TRY(status);
    if (out.measurement.empty()) return Error(StatusCode::kInvalid, "there is no __name__ label");
    return finisher_.Finish(out);
  }

 private:
  static Status Add(std::string_view name, std::string_view value, engine::RowLabels& row) {
    VARVE_TRY(CheckName("label name", name));
    if (value.empty()) return {};  // To Prometheus, the same as no label.
    VARVE_TRY(CheckName("label value", value));
    if (name == engine::kNameLabel) {
      if (!row.measurement.empty()) return Error(StatusCode::kInvalid, "__name__ is repeated");
      row.measurement = value;
    } else if (row.tags.size() <= kMaxLabels) {  // One too many is enough to be refused.
      row.tags.emplace_back(name, value);
    }
    return {};
  }

  RowFinisher finisher_;
};

// A flaw in a description is no reason to refuse a request.
std::string AsUtf8(std::string_view text) {
  return IsUtf8(text) && text.size() <= kMaxNameBytes ? std::string(text)
                                                      : Excerpt(text, kMaxNameBytes);
}

engine::MetricMetadata ReadMetadata(std::string_view message) {
  static constexpr std::array kTypes = {"unknown",        "counter", "gauge", "histogram",
                                        "gaugehistogram", "summary", "info",  "stateset"};
  engine::MetricMetadata metadata{.type = kTypes[0]};
  for (pbf_reader field = FieldsOf(message); field.next();) {
    if (field.tag() == kType) {
      const uint64_t type = Typed(field, pbf_wire_type::varint).get_uint64();
      metadata.type = kTypes[type < kTypes.size() ? type : 0];
    } else if (field.tag() == kFamily) {
      metadata.name = AsUtf8(BytesOf(field));
    } else if (field.tag() == kHelp) {
      metadata.help = AsUtf8(BytesOf(field));
    } else if (field.tag() == kUnit) {
      metadata.unit = AsUtf8(BytesOf(field));
    } else {
      field.skip();
    }
  }
  return metadata;
}

// One request on its way into the database.
class Request {
 public:
  Request(std::string_view database, engine::WriteBatch& batch)
      : key_context_(KeyContext("remote write", database)), labels_(database), batch_(batch) {}

  uint32_t series_number() const { return series_number_; }

  Status Read(std::string_view message) {
    batch_.Clear();
    batch_.layouts.push_back({{"", engine::ValueType::kFloat}});
    for (pbf_reader field = FieldsOf(message); field.next();) {
      if (field.tag() == kSeries) {
        ++series_number_;
        VARVE_TRY(ReadSeries(BytesOf(field)));
      } else if (field.tag() == kMetadata) {
        engine::MetricMetadata metadata = ReadMetadata(BytesOf(field));
        batch_.decoder_bytes += 2 * sizeof metadata + metadata.name.size() + metadata.help.size() +
                                metadata.unit.size();
        if (!metadata.name.empty()) metadata_.push_back(std::move(metadata));
        VARVE_TRY(batch_.Reserve());
      } else if (field.tag() == kSeriesOfVersion2) {
        return Error(StatusCode::kInvalid, "the message is remote write 2.0; send version 1.0");
      } else {
        field.skip();
      }
    }
    return batch_.Reserve();
  }

  Result<RemoteWriteReport> Store(engine::Database& database) {
    if (!batch_.points.empty()) VARVE_TRY(StoreSamples(database));
    if (!metadata_.empty()) VARVE_TRY(database.UpdateMetadata(metadata_));
    return std::move(report_);
  }

 private:
  // Labels are parsed only during the write, yet a broken one must leave nothing stored. So the
  // first try is all or nothing, and only if it is refused are all labels looked into.
  Status StoreSamples(engine::Database& database) {
    VARVE_ASSIGN(engine::WriteOutcome outcome,
                 database.Write(batch_, labels_, engine::OnRefusal::kStoreNothing));
    if (outcome.points_refused != 0) {
      series_number_ = 0;
      for (const engine::WriteBatch::Point& point : batch_.points) {
        if (std::exchange(series_number_, point.origin) != point.origin) ThrowIfBroken(point.key);
      }
      VARVE_ASSIGN(outcome, database.Write(batch_, labels_, engine::OnRefusal::kStoreTheRest));
    }
    AddOutcome(outcome, batch_, SelectorOf, {}, report_);
    return {};
  }

  Status ReadSeries(std::string_view message) {
    const size_t first_point = batch_.points.size();
    std::string_view key = LeadingLabels(message);  // From the first label to the last.
    message.remove_prefix(key.size());
    bool scattered = false;
    size_t histograms = 0;
    size_t bad_times = 0;
    pbf_reader field = FieldsOf(message);
    for (const char* start = message.data(); field.next(); start = field.data().data()) {
      if (field.tag() == kLabel) {
        BytesOf(field);
        scattered |= !key.empty() && key.data() + key.size() != start;
        key = {key.empty() ? start : key.data(), field.data().data()};
      } else if (field.tag() == kSample) {
        bad_times += ReadSample(BytesOf(field)) ? 0 : 1;
        if (batch_.points.size() % kPointsPerReserve == 0) VARVE_TRY(batch_.Reserve());
      } else {
        histograms += field.tag() == kHistogram ? 1 : 0;
        report_.exemplars_skipped += field.tag() == kExemplar ? 1 : 0;
        field.skip();
      }
    }
    if (histograms + bad_times != 0) Refuse(key, histograms, bad_times);
    if (batch_.points.size() == first_point) {
      ThrowIfBroken(key);
      return {};
    }

    const Fingerprint fingerprint = FingerprintOf(scattered ? Gather(key) : key) + key_context_;
    for (size_t i = first_point; i < batch_.points.size(); ++i) {
      batch_.points[i].key_fingerprint = fingerprint;
      batch_.points[i].key = key;
    }
    return {};
  }

  // Adds a point that has no key yet. Returns false if its time is out of range.
  bool ReadSample(std::string_view message) {
    engine::Word value = 0;
    int64_t time_ms = 0;
    for (pbf_reader field = FieldsOf(message); field.next();) {
      if (field.tag() == kSampleValue) {
        value = Typed(field, pbf_wire_type::fixed64).get_sfixed64();
      } else if (field.tag() == kSampleTime) {
        time_ms = Typed(field, pbf_wire_type::varint).get_int64();
      } else {
        field.skip();
      }
    }
    Timestamp time = 0;
    if (__builtin_mul_overflow(time_ms, kNanosPerMilli, &time)) return false;
    *batch_.points.Extend(1) = {.time = time, .layout = 0, .origin = series_number_};
    batch_.words.push_back(value);
    return true;
  }

  // The labels without the samples among them, which would make each request's key a new one.
  std::string_view Gather(std::string_view key) {
    gathered_.clear();
    pbf_reader field = FieldsOf(key);
    for (const char* start = key.data(); field.next(); start = field.data().data()) {
      const bool is_label = field.tag() == kLabel;
      field.skip();
      if (is_label) gathered_.Append({start, field.data().data()});
    }
    return gathered_.view();
  }

  [[gnu::cold]] void Refuse(std::string_view key, size_t histograms, size_t bad_times) {
    report_.refused += histograms + bad_times;
    if (!CanListMore(report_)) return;
    const char* const cause =
        histograms != 0 ? "native histograms are not stored; send classic ones"
                        : "a timestamp is outside the years 1677 to 2262; send milliseconds";
    report_.refusals.push_back({series_number_, cause, SelectorOf(key)});
  }

  const Fingerprint key_context_;
  LabelDecoder labels_;
  engine::WriteBatch& batch_;
  std::vector<engine::MetricMetadata> metadata_;
  RemoteWriteReport report_;
  uint32_t series_number_ = 0;
  Bytes gathered_;
};

}  // namespace

Result<RemoteWriteReport> WriteRemote(std::string_view message, const RemoteWriteOptions& options,
                                      engine::WriteBatch& batch, engine::Database& database) {
  VARVE_TRY(CheckRequest(message, options.database));
  Request request(options.database, batch);
  try {
    VARVE_TRY(request.Read(message));
    return request.Store(database);
  } catch (const protozero::exception& broken) {
    return Error(StatusCode::kInvalid, "the protobuf message is broken at or after series {}: {}",
                 request.series_number(), broken.what());
  }
}

}  // namespace varve::server

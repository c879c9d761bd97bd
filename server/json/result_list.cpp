#include "server/json/result_list.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <string>

#include "engine/model/histogram.h"
#include "server/json/number.h"
#include "server/json/text.h"

namespace varve::server::json {
namespace {

using query::ValueType;

constexpr size_t kUsualPointBytes = 24;
constexpr size_t kUsualHistogramBytes = 4096;
// Room is made for this many points at a time, at their longest.
constexpr size_t kPointsPerStep = 256;
constexpr size_t kMaxTimeChars = 15;  // -9223372036.855

// Seconds, with three decimals or none.
char* PrintTime(Timestamp time, char* out) {
  int64_t millis = time / kNanosPerMilli - (time % kNanosPerMilli < 0 ? 1 : 0);
  if (millis < 0) {
    *out++ = '-';
    millis = -millis;
  }
  out = std::to_chars(out, out + kMaxTimeChars, millis / 1000).ptr;
  if (millis % 1000 == 0) return out;
  std::to_chars(out, out + 4, 1000 + millis % 1000);
  *out = '.';
  return out + 4;
}

// Prometheus spells a scalar with the digits of a sample's value, but never with an exponent.
std::string ScalarText(double value) {
  std::array<char, query::kMaxValueChars> buffer;
  std::string text(buffer.data(), query::PrintValue(value, buffer.data()));
  const size_t mark = text.find('e');
  if (mark == std::string::npos) return text;
  const int exponent = std::stoi(text.substr(mark + 1));
  text.resize(mark);
  std::erase_if(text, [](char c) { return c == '.' || c == '-'; });
  if (exponent < 0) {
    text = "0." + std::string(-exponent - 1, '0') + text;
  } else {
    text.resize(exponent + 1, '0');
  }
  return value < 0 ? '-' + text : text;
}

// Prints a run of points. `opening_at(i)` gives what precedes the value at index i.
template <typename OpeningAt>
char* PrintPoints(std::span<const double> values, OpeningAt opening_at, char* out) {
  for (size_t i = 0; i < values.size(); ++i) {
    if (query::IsAbsent(values[i])) continue;
    const auto& opening = opening_at(i);
    std::memcpy(out, &opening, sizeof(opening));
    out = PrintNumber(values[i], out + opening.size);
    *out++ = '"';
    *out++ = ']';
  }
  return out;
}

bool HasHistograms(const query::Answer& answer, const query::Answer::Series& series) {
  return answer.may_hold_histograms && std::ranges::any_of(series.values, engine::IsHistogram);
}

void AppendQuoted(std::string_view before, double value, Bytes& out) {
  out.Append(before);
  out.push_back('"');
  out.resize(PrintNumber(value, out.Extend(query::kMaxValueChars)) - out.data());
  out.push_back('"');
}

// A bucket starts with which bounds it includes: 0 the upper, 1 the lower, 3 both.
void AppendHistogram(const engine::Histogram& histogram, Bytes& out) {
  AppendQuoted(R"({"count":)", histogram.count(), out);
  AppendQuoted(R"(,"sum":)", histogram.sum(), out);
  thread_local std::vector<engine::Histogram::Bin> bins;
  histogram.ListBins(bins);
  for (const engine::Histogram::Bin& bin : bins) {
    out.Append(&bin == bins.data() ? R"(,"buckets":[)" : ",");
    AppendQuoted(!bin.has_lower() ? "[0," : bin.has_upper() ? "[3," : "[1,", bin.lower, out);
    AppendQuoted(",", bin.upper, out);
    AppendQuoted(",", bin.count, out);
    out.push_back(']');
  }
  out.Append(bins.empty() ? "}" : "]}");
}

}  // namespace

ResultList::Opening ResultList::Opening::At(Timestamp time) {
  Opening opening = {.text = {',', '['}};
  const char* const end = std::copy_n(",\"", 2, PrintTime(time, &opening.text[2]));
  opening.size = end - opening.text.data();
  return opening;
}

ResultList::ResultList(const query::Answer& answer) : answer_(answer) {
  if (size() < 2 || answer.series[0].times.data() != answer.series[1].times.data()) return;
  shared_times_ = answer.series[0].times.data();
  openings_.reserve(answer.series[0].times.size());
  for (const Timestamp time : answer.series[0].times) openings_.push_back(Opening::At(time));
}

size_t ResultList::EstimateBytes(size_t index) const {
  const query::Answer::Series& series = answer_.series[index];
  const size_t point_bytes =
      HasHistograms(answer_, series) ? kUsualHistogramBytes : kUsualPointBytes;
  return EstimateLabelBytes(series.tags) + series.values.size() * point_bytes;
}

void ResultList::Append(size_t index, Bytes& out) const {
  const bool is_matrix = answer_.type == ValueType::kMatrix;
  if (!is_matrix && answer_.type != ValueType::kVector) return AppendLoneValue(out);
  const query::Answer::Series& series = answer_.series[index];
  out.Append(R"({"metric":)");
  AppendLabels(series, out);
  if (HasHistograms(answer_, series)) return AppendWithHistograms(series, out);
  out.Append(is_matrix ? R"(,"values":)" : R"(,"value")");
  const size_t first_comma = out.size();
  AppendPoints(series, out);
  out[first_comma] = is_matrix ? '[' : ':';
  out.Append(is_matrix ? "]}" : "}");
}

void ResultList::AppendPoints(const query::Answer::Series& series, Bytes& out) const {
  const size_t count = series.values.size();
  const bool shared = series.times.data() == shared_times_ && count <= openings_.size();
  for (size_t first = 0; first < count; first += kPointsPerStep) {
    const auto values = series.values.subspan(first, std::min(kPointsPerStep, count - first));
    char* const start = out.Extend(values.size() * (sizeof(Opening) + query::kMaxValueChars));
    const auto stored = [openings = openings_.data(), first](size_t i) -> const Opening& {
      return openings[first + i];
    };
    const auto fresh = [&](size_t i) { return Opening::At(series.times[first + i]); };
    const char* const end =
        shared ? PrintPoints(values, stored, start) : PrintPoints(values, fresh, start);
    out.resize(end - out.data());
  }
}

// Its floats, if it has any, and its histograms are lists of their own.
void ResultList::AppendWithHistograms(const query::Answer::Series& series, Bytes& out) const {
  const bool is_matrix = answer_.type == ValueType::kMatrix;
  for (const bool histograms : {false, true}) {
    bool is_open = false;
    for (size_t i = 0; i < series.values.size(); ++i) {
      const double value = series.values[i];
      if (query::IsAbsent(value) || engine::IsHistogram(value) != histograms) continue;
      if (std::exchange(is_open, true)) {
        out.push_back(',');
      } else {
        out.Append(!histograms ? R"(,"values":[)"
                   : is_matrix ? R"(,"histograms":[)"
                               : R"(,"histogram":)");
      }
      const Opening opening = Opening::At(series.times[i]);
      out.Append(std::string_view(opening.text.data(), opening.size - 1).substr(1));
      histograms ? AppendHistogram(engine::HistogramOf(value), out) : AppendQuoted("", value, out);
      out.push_back(']');
    }
    if (is_open && is_matrix) out.push_back(']');
  }
  out.push_back('}');
}

void ResultList::AppendLoneValue(Bytes& out) const {
  const query::Answer::Series& series = answer_.series[0];
  std::array<char, 2 * kMaxTimeChars> time;
  out.Append({time.data(), PrintTime(series.times[0], time.data())});
  out.push_back(',');
  const bool is_string = answer_.type == ValueType::kString;
  AppendString(is_string ? answer_.text : ScalarText(series.values[0]), out);
}

}  // namespace varve::server::json

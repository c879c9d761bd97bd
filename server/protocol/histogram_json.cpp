#include "server/protocol/histogram_json.h"

#include <nlohmann/json.hpp>

#include "engine/base/error.h"
#include "server/http/text.h"
#include "server/protocol/histogram_draft.h"
#include "server/protocol/text.h"

namespace varve::server {
namespace {

using compression::HistogramLayout;
using engine::Word;
using Json = nlohmann::json;

// By ResetHint.
constexpr std::array<std::string_view, 4> kHints = {"unknown", "reset", "no_reset", "gauge"};

// What JSON has no number for is spelled as its bits.
void AppendFigure(Word word, bool is_float, Bytes& out) {
  const auto value = std::bit_cast<double>(word);
  if (is_float && std::isfinite(value)) {
    return out.Append(fmt::format("{}{}", value, word == std::bit_cast<Word>(-0.0) ? ".0" : ""));
  }
  const auto bits = static_cast<uint64_t>(word);
  out.Append(is_float ? fmt::format(R"("{:#018x}")", bits) : fmt::format(R"("{}")", bits));
}

// Runs of neighbouring buckets, each as the first index and then the counts.
void AppendSide(const compression::HistogramUnpacker& histogram, bool negative, Bytes& out) {
  const HistogramLayout& layout = histogram.layout();
  const size_t size = layout.keys.size();
  std::optional<int32_t> next_index;
  for (size_t n = 0; n < size; ++n) {
    const size_t i = negative ? size - 1 - n : n;
    if ((layout.keys[i] < 0) != negative) continue;
    const int32_t index = HistogramLayout::IndexOf(layout.keys[i]);
    if (!next_index) out.Append(negative ? R"(,"negative":[[)" : R"(,"positive":[[)");
    if (index != next_index) out.Append(fmt::format("{}{}", next_index ? "],[" : "", index));
    next_index = index + 1;
    out.push_back(',');
    AppendFigure(histogram.figures()[compression::kFirstBucketFigure + i], layout.has_floats, out);
  }
  if (next_index) out.Append("]]");
}

// The readers below throw what is wrong, as the JSON library does.
Word FigureOf(const Json& value, bool is_float) {
  if (is_float && value.is_number()) return std::bit_cast<Word>(value.get<double>());
  if (value.is_number_unsigned()) return value.get<Word>();
  std::string_view text = value.get_ref<const std::string&>();
  const bool is_bits = TakePrefix(text, "0x");
  const std::optional<uint64_t> word = ParseInteger<uint64_t>(text, is_bits ? 16 : 10);
  if (!word || is_bits != is_float) throw std::invalid_argument("not a figure");
  return static_cast<Word>(*word);
}

int32_t SmallNumberOf(const Json& value) {
  if (!value.is_number_integer() || value < INT32_MIN || value > INT32_MAX) {
    throw std::invalid_argument("not a small number");
  }
  return value.get<int32_t>();
}

void ReadMember(std::string_view name, const Json& value, HistogramDraft& draft) {
  HistogramLayout& layout = draft.layout;
  const auto as_float = [](const Json& one) { return std::bit_cast<double>(FigureOf(one, true)); };
  if (name == "sum") {
    draft.sum = FigureOf(value, true);
  } else if (name == "count" || name == "zero_count") {
    (name == "count" ? draft.count : draft.zero_count) = FigureOf(value, layout.has_floats);
  } else if (name == "zero_threshold") {
    layout.zero_threshold = as_float(value);
  } else if (name == "hint") {
    const auto* const hint = std::ranges::find(kHints, value.get_ref<const std::string&>());
    if (hint == kHints.end()) throw std::invalid_argument("not a hint");
    layout.hint = static_cast<compression::ResetHint>(hint - kHints.begin());
  } else if (name == "bounds") {
    for (const Json& bound : value.get_ref<const Json::array_t&>()) {
      layout.bounds.push_back(as_float(bound));
    }
  } else if (name == "positive" || name == "negative") {
    for (const Json& run : value.get_ref<const Json::array_t&>()) {
      int64_t index = SmallNumberOf(run.at(0));
      for (size_t i = 1; i < run.size(); ++i) {
        draft.AddBucket(name == "negative", index++, FigureOf(run[i], layout.has_floats));
      }
    }
  } else if (name != "schema" && name != "counts") {
    throw std::invalid_argument("not a member");
  }
}

}  // namespace

void AppendHistogramJson(std::string_view packed, Bytes& out) {
  thread_local compression::HistogramUnpacker histogram;
  [[maybe_unused]] const bool sound = histogram.Read(packed);
  assert(sound);
  const HistogramLayout& layout = histogram.layout();
  const auto member = [&](std::string_view name, Word word, bool is_float) {
    out.Append(fmt::format(R"(,"{}":)", name));
    AppendFigure(word, is_float, out);
  };
  out.Append(fmt::format(R"({{"schema":{},"counts":"{}","hint":"{}")", layout.schema,
                         layout.has_floats ? "float" : "int", kHints[size_t(layout.hint)]));
  member("sum", histogram.figures()[compression::kSumFigure], true);
  member("count", histogram.figures()[compression::kCountFigure], layout.has_floats);
  member("zero_count", histogram.figures()[compression::kZeroFigure], layout.has_floats);
  member("zero_threshold", std::bit_cast<Word>(layout.zero_threshold), true);
  for (const double& bound : layout.bounds) {
    out.Append(&bound == layout.bounds.data() ? R"(,"bounds":[)" : ",");
    AppendFigure(std::bit_cast<Word>(bound), true, out);
  }
  if (!layout.bounds.empty()) out.push_back(']');
  AppendSide(histogram, true, out);
  AppendSide(histogram, false, out);
  out.push_back('}');
}

Status PackHistogramJson(const Json& value, Bytes& out) {
  thread_local HistogramDraft draft;
  std::string_view place = "schema";
  try {
    const int32_t schema = SmallNumberOf(value.at("schema"));
    place = "counts";
    const Json& counts = value.at("counts");
    if (counts != "float" && counts != "int") throw std::invalid_argument("not a kind");
    draft.Start(schema, counts == "float");
    for (const auto& [name, member] : value.get_ref<const Json::object_t&>()) {
      ReadMember(place = name, member, draft);
    }
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception&) {
    return Error(StatusCode::kInvalid, "the histogram's {} is not as in Varve's exports",
                 Quoted(place));
  }
  // An aggregate may have computed one of floats that no sender could have sent.
  return draft.layout.has_floats ? draft.PackAsItIs(out) : draft.Pack(out);
}

}  // namespace varve::server

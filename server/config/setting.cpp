#include "server/config/setting.h"

#include <fmt/format.h>
#include <re2/re2.h>
#include <toml++/toml.h>

#include <algorithm>
#include <array>

#include "engine/base/error.h"
#include "engine/model/policy.h"
#include "query/nearest_word.h"
#include "query/query.h"
#include "server/http/text.h"
#include "server/protocol/text.h"

namespace varve::server {
namespace {

constexpr size_t kExcerptBytes = 120;
// No setting lies deeper, so whatever does is already a value of the wrong kind.
constexpr int kMaxDepth = 8;
// Each dot of a key nests a table, and the parser takes stack for each with no limit of its own.
constexpr ptrdiff_t kMaxDots = 20'000;

Setting Convert(const toml::node& node, std::string_view file, std::string_view key, int depth) {
  Setting setting{.file = file, .line = node.source().begin.line, .key = std::string(key)};
  if (depth == kMaxDepth) return setting;
  if (const auto* text = node.as_string()) {
    setting.kind = Setting::kText;
    setting.text = text->get();
  } else if (const auto* list = node.as_array()) {
    setting.kind = Setting::kList;
    for (const auto& item : *list) setting.parts.push_back(Convert(item, file, key, depth + 1));
  } else if (const auto* table = node.as_table()) {
    setting.kind = Setting::kTable;
    for (const auto& [name, value] : *table) {
      setting.parts.push_back(Convert(value, file, name.str(), depth + 1));
    }
    std::ranges::stable_sort(setting.parts, {}, &Setting::line);
  }
  return setting;
}

bool MayHoldSecret(std::string_view line) {
  static const RE2 kSign(R"((?i)sha256|secret|password|token *=|varve_|aws_|://.*@)");
  return RE2::PartialMatch(std::string(line), kSign);
}

std::string ExplainSyntax(const toml::parse_error& error, std::string_view toml) {
  if (!IsUtf8(toml) || toml.contains('\0')) {
    return "the file is not UTF-8 text: save it as UTF-8";
  }
  for (size_t line = 1; line < error.source().begin.line; ++line) TakeUntil(toml, '\n');
  const std::string_view line = Trim(TakeUntil(toml, '\n'));
  if (MayHoldSecret(line)) {
    return R"(this line is not valid TOML, and is not shown as it may hold a secret; a setting is )"
           R"(given once, with plain quotes, as in sha256 = "9f86...")";
  }
  return fmt::format(
      R"({}, in `{}`; a setting is given once, with plain quotes, as in raw = "7d" or )"
      R"(match = '{{db="home"}}')",
      Excerpt(error.description(), 2 * kExcerptBytes), Excerpt(line, kExcerptBytes));
}

std::string Suggest(std::string_view typed, const Section& section, std::span<const Section> all) {
  std::vector<std::string_view> places;
  for (const Section& other : all) {
    if (std::ranges::count(other.keys, typed) != 0) places.push_back(other.place);
  }
  if (!places.empty()) return fmt::format("put it {}", fmt::join(places, ", or "));
  const query::Guess guess = query::NearestWord(typed, section.keys);
  if (guess.likely) return fmt::format("did you mean {}?", Quoted(guess.word));
  return fmt::format("the keys here are {}", fmt::join(section.keys, ", "));
}

}  // namespace

Result<Setting> Setting::Parse(std::string_view toml, std::string_view file) {
  if (std::ranges::count(toml, '.') > kMaxDots) {
    return Error(StatusCode::kInvalid, "{}: a configuration file may have at most {} dots", file,
                 kMaxDots);
  }
  try {
    return Convert(toml::parse(toml), file, "", 0);
  } catch (const toml::parse_error& error) {
    const Setting place{.file = file, .line = error.source().begin.line};
    return place.Fail(ExplainSyntax(error, toml));
  }
}

const Setting* Setting::Find(std::string_view name) const {
  const auto found = std::ranges::find(parts, name, &Setting::key);
  return found == parts.end() ? nullptr : &*found;
}

Status Setting::CheckKeys(const Section& section, std::span<const Section> all) const {
  for (const Setting& part : parts) {
    if (std::ranges::count(section.keys, part.key) != 0) continue;
    if (std::ranges::count(section.tolerated, part.key) != 0) continue;
    return part.Fail(
        fmt::format("unknown key {}: {}", Quoted(part.key), Suggest(part.key, section, all)));
  }
  return {};
}

Result<std::string_view> Setting::Text(std::string_view example) const {
  if (kind == kText) return text;
  return Fail(fmt::format("{0} must be text in quotes, as in {0} = {1}", key, example));
}

Result<std::span<const Setting>> Setting::Tables(std::string_view example) const {
  const auto odd = std::ranges::find_if(parts, [](const Setting& s) { return s.kind != kTable; });
  if (kind == kList && odd == parts.end()) return parts;
  return (kind == kList ? *odd : *this)
      .Fail(fmt::format("{} must be a list of tables: write {}", key, example));
}

Result<int64_t> Setting::Duration() const {
  VARVE_TRY(Text(R"("1h")").status());
  if (text == "forever") return engine::kForever;
  const Result<int64_t> duration_ns = query::ParseDuration(text);
  if (!duration_ns.ok()) {
    return Fail(fmt::format(
        R"({}: {}; write whole numbers with the units y, w, d, h, m (minutes), s and ms, as in )"
        R"("30d" or "1h30m", or "forever")",
        key, duration_ns.status().message()));
  }
  if (*duration_ns > 0) return *duration_ns;
  return Fail(
      fmt::format(R"({} must not be zero: give a duration such as "1h", or "forever")", key));
}

std::string Setting::Place() const { return fmt::format("{}:{}", file, line); }

std::string Setting::Remark(std::string_view cause) const {
  return fmt::format("{}: {}", Place(), cause);
}

}  // namespace varve::server

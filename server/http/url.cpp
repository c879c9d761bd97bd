#include "server/http/url.h"

#include <algorithm>
#include <cstdint>

#include "engine/base/error.h"
#include "server/http/text.h"
#include "server/protocol/text.h"

namespace varve::server {
namespace {

// `plus` is what a plus sign stands for.
Result<std::string> PercentDecode(std::string_view text, char plus) {
  std::string decoded;
  decoded.reserve(text.size());
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      decoded.push_back(text[i] == '+' ? plus : text[i]);
      continue;
    }
    const std::string_view digits = text.substr(i + 1, 2);
    const auto byte = ParseInteger<uint8_t>(digits, 16);
    if (!byte || digits.size() != 2) {
      return Error(StatusCode::kInvalid, "invalid URL escape {}; a percent sign is written %25",
                   Quoted(text.substr(i, 3)));
    }
    decoded.push_back(static_cast<char>(*byte));
    i += 2;
  }
  return decoded;
}

}  // namespace

Status ParseTarget(std::string_view target, Request& request) {
  std::string_view path = TakeUntil(target, '?');
  request.query = target;
  // Proxies may send the whole URL.
  if (TakePrefix(path, "http://") || TakePrefix(path, "https://")) {
    path.remove_prefix(std::min(path.find('/'), path.size()));
  }
  std::string folded(path);
  const auto both_slashes = [](char a, char b) { return a == '/' && b == '/'; };
  folded.erase(std::unique(folded.begin(), folded.end(), both_slashes), folded.end());
  VARVE_ASSIGN(request.path, PercentDecode(folded, '+'));
  return {};
}

Status Parameters::Add(std::string_view encoded) {
  while (!encoded.empty()) {
    std::string_view pair = TakeUntil(encoded, '&');
    if (pair.empty()) continue;
    if (pairs_.size() == kMaxCount) {
      return Error(StatusCode::kInvalid, "more than the limit of {} parameters", kMaxCount);
    }
    VARVE_ASSIGN(std::string name, PercentDecode(TakeUntil(pair, '='), ' '));
    VARVE_ASSIGN(std::string value, PercentDecode(pair, ' '));
    pairs_.emplace_back(std::move(name), std::move(value));
  }
  return {};
}

size_t Parameters::memory_bytes() const {
  size_t bytes = pairs_.size() * sizeof(pairs_[0]);
  for (const auto& [name, value] : pairs_) bytes += name.size() + value.size();
  return bytes;
}

std::string_view Parameters::Get(std::string_view name) const {
  const auto found = std::ranges::find(pairs_, name, &decltype(pairs_)::value_type::first);
  return found == pairs_.end() ? std::string_view() : found->second;
}

std::vector<std::string_view> Parameters::GetAll(std::string_view name) const {
  std::vector<std::string_view> values;
  for (const auto& [other, value] : pairs_) {
    if (other == name) values.emplace_back(value);
  }
  return values;
}

}  // namespace varve::server

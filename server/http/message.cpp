#include "server/http/message.h"

#include <algorithm>

#include "server/http/text.h"

namespace varve::server {

std::string_view Request::header(std::string_view name) const {
  const auto found = std::ranges::find_if(
      headers, [&](const Header& other) { return EqualsIgnoringCase(other.name, name); });
  return found == headers.end() ? std::string_view() : found->value;
}

bool Request::HasMediaType(std::string_view media_type) const {
  std::string_view value = header("Content-Type");
  return EqualsIgnoringCase(Trim(TakeUntil(value, ';')), media_type);
}

bool Request::AcceptsGzip() const {
  for (std::string_view list = header("Accept-Encoding"); !list.empty();) {
    std::string_view item = TakeUntil(list, ',');
    if (!EqualsIgnoringCase(Trim(TakeUntil(item, ';')), "gzip")) continue;
    // A weight of zero refuses the coding.
    return item.empty() || item.find_first_of("123456789") != std::string_view::npos;
  }
  return false;
}

}  // namespace varve::server

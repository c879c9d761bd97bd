#pragma once

// The JSON of small replies.

#include <nlohmann/json.hpp>
#include <string>

namespace varve::server::json {

using Document = nlohmann::ordered_json;

// Bytes that are not UTF-8 become U+FFFD.
std::string Dump(const Document& document);

}  // namespace varve::server::json

#pragma once

// The key `match`, of policies and of tokens.

#include <string_view>

#include "engine/model/matcher.h"
#include "server/config/setting.h"

namespace varve::server {

// A PromQL selector, though all its matchers may pass the empty value. Every spelling of "all
// series" comes out as no matcher at all. Both fail with kInvalid.
Result<engine::Selector> ParseMatch(std::string_view text);
Result<engine::Selector> ReadMatch(const Setting& setting);

}  // namespace varve::server

// A stored histogram as JSON Lines spells it, bit for bit. docs/writing.md has the form.

#pragma once

#include <nlohmann/json_fwd.hpp>

#include "compression/buffer.h"
#include "engine/base/status.h"

namespace varve::server {

// Requires: `packed` is well formed.
void AppendHistogramJson(std::string_view packed, Bytes& out);
// Appends the packed form. Fails with kInvalid.
Status PackHistogramJson(const nlohmann::json& value, Bytes& out);

}  // namespace varve::server

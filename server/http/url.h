#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/base/status.h"
#include "server/http/message.h"

namespace varve::server {

// Fills the path and query of `request` from the target of its request line.
Status ParseTarget(std::string_view target, Request& request);

// The name=value pairs of a URL's query and of a form.
class Parameters {
 public:
  // Far above the match[] lists that dashboards send. Each pair costs memory, however short.
  static constexpr size_t kMaxCount = 10'000;

  // Adds the pairs of `encoded`. Fails with kInvalid for a broken escape or too many pairs.
  Status Add(std::string_view encoded);

  // The first value with this name; empty if there is none.
  std::string_view Get(std::string_view name) const;
  std::vector<std::string_view> GetAll(std::string_view name) const;
  const std::vector<std::pair<std::string, std::string>>& pairs() const { return pairs_; }
  size_t memory_bytes() const;

 private:
  std::vector<std::pair<std::string, std::string>> pairs_;
};

}  // namespace varve::server

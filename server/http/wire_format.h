#pragma once

// HTTP/1.1's syntax. Beast does the work, and no other file includes it.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "compression/buffer.h"
#include "engine/base/status.h"
#include "server/http/message.h"

namespace varve::server {

// The request line and headers. Prometheus allows as much, so any GET that works there works here.
inline constexpr size_t kMaxHeadBytes = size_t{1} << 20;
// A browser behind several proxies sends about forty.
inline constexpr size_t kMaxHeaders = 256;

// Parses one request as its bytes arrive. Both Parse calls return how much of `input` they used;
// the caller offers the rest again with more. They fail with kInvalid, or kLimit for a long head.
class RequestParser {
 public:
  explicit RequestParser(Request& request);
  ~RequestParser();

  Result<size_t> ParseHead(std::string_view input);
  bool head_done() const;

  // The rest requires head_done(). Nothing if the body comes in chunks; otherwise it is this many
  // plain bytes, which need no parser.
  std::optional<uint64_t> content_length() const;

  // Appends what the chunks hold to `body`.
  Result<size_t> ParseChunks(std::string_view input, Bytes& body);
  bool chunks_done() const;

 private:
  class Beast;
  std::unique_ptr<Beast> beast_;
};

// The status line and headers, with the empty line that ends them.
std::string SerializeHead(const Response& response);

}  // namespace varve::server

#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string_view>

#include "engine/base/status.h"
#include "server/http/exchange.h"
#include "server/http/memory_budget.h"
#include "server/http/pool.h"
#include "server/protocol/content_coding.h"

namespace varve::server {

// The coding that Content-Encoding names; nothing for none. Fails with kUnprocessable.
Result<std::optional<ContentCoding>> CodingOf(const Request& request);

// What the bodies of all requests share.
struct BodySpace {
  MemoryBudget budget;
  BufferPool buffers;
  // How long a body waits for room: less than the 5 s after which Telegraf gives up.
  std::chrono::milliseconds patience = std::chrono::seconds(4);
};

// A request's whole content, in a borrowed buffer and counted against the budget while it lives.
// Room is taken as bytes arrive, so a request that announces much and sends little costs little.
class Body {
 public:
  Body(Exchange& exchange, BodySpace& space, size_t max_bytes)
      : exchange_(exchange),
        space_(space),
        max_bytes_(max_bytes),
        lease_(space.budget),
        content_(space.buffers.BorrowEmpty()) {}

  // These fail with kLimit if the body is over `max_bytes`, with kInvalid if it is broken or cut
  // off, and with kUnavailable if there is no room for it or its client stalls.
  Status Receive();
  Status Unpack(ContentCoding coding);
  // Receives, and unpacks as Content-Encoding says. May also fail as CodingOf does.
  Status Read();

  std::string_view view() const { return content_->view(); }

 private:
  Status TakeRoom(size_t bytes);
  Status TooLarge(std::string_view form) const;

  Exchange& exchange_;
  BodySpace& space_;
  const size_t max_bytes_;
  MemoryBudget::Lease lease_;
  BufferPool::Loan content_;
};

}  // namespace varve::server

#pragma once

#include <array>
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

// What the bodies of all requests share. Each draws on the first budget that allows its size, so
// it does not wait behind far larger ones.
struct BodySpace {
  MemoryBudget small;
  MemoryBudget large;
  MemoryBudget& huge;
  BufferPool buffers;
  // How long in all a body waits for room: less than the 5 s after which Telegraf gives up.
  std::chrono::milliseconds patience = std::chrono::seconds(4);
};

// A request's whole content, in a borrowed buffer and counted against a budget while it lives.
// Room is taken as bytes arrive, so a request that announces much and sends little costs little.
class Body {
 public:
  Body(Exchange& exchange, BodySpace& space, size_t max_bytes)
      : exchange_(exchange),
        space_(space),
        max_bytes_(max_bytes),
        announced_bytes_(exchange.body_remaining().value_or(0)),
        leases_{Lease(space.small), Lease(space.large), Lease(space.huge)},
        content_(space.buffers.BorrowEmpty()) {}

  // These fail with kLimit if the body is over `max_bytes`, with kInvalid if it is broken or cut
  // off, and with kUnavailable if there is no room for it or its client stalls.
  Status Receive();
  Status Unpack(ContentCoding coding);
  // Receives, and unpacks as Content-Encoding says. May also fail as CodingOf does.
  Status Read();

  // Takes room for what the content is decoded to. Fails with kLimit if there can never be so
  // much, and with kUnavailable if there is not now.
  Status MakeRoomForDecoding(size_t bytes) { return TakeRoom(content_->size() + bytes); }

  std::string_view view() const { return content_->view(); }

 private:
  using Lease = MemoryBudget::Lease;

  Status TakeRoom(size_t bytes);
  void KeepRoomForContent();
  Status TooLarge(std::string_view form) const;

  Exchange& exchange_;
  BodySpace& space_;
  const size_t max_bytes_;
  const uint64_t announced_bytes_;
  std::array<Lease, 3> leases_;
  Lease* lease_ = leases_.data();  // The one in use. It only moves on.
  SteadyClock::duration waited_{};
  BufferPool::Loan content_;
};

}  // namespace varve::server

#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "compression/buffer.h"
#include "engine/base/status.h"
#include "engine/base/thread_pool.h"

namespace varve::server {

// Compresses a reply as a single gzip member, since some clients stop after the first. Its parts
// do not refer to each other, so all cores can share the work. For one thread at a time.
class GzipMember {
 public:
  // Returns all that a client needs to read `content`, valid until the next call. No call may
  // follow the one that is `last`.
  Result<std::vector<std::string_view>> Pack(std::span<const std::string_view> content, bool last,
                                             ThreadPool& threads);

 private:
  bool started_ = false;
  uint32_t crc_ = 0;
  uint32_t size_ = 0;  // Wraps around, as the format asks.
  std::vector<Bytes> parts_;
  Bytes trailer_;
};

}  // namespace varve::server

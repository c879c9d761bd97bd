#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "server/client/terminal.h"

namespace varve::client {

// A bar on standard error, if that is a terminal.
class Progress {
 public:
  // `total_bytes` is 0 if it is not known.
  explicit Progress(uint64_t total_bytes) : total_bytes_(total_bytes) {}

  void Update(uint64_t bytes, uint64_t samples);
  double seconds() const;

 private:
  using Clock = std::chrono::steady_clock;

  const uint64_t total_bytes_;
  const Terminal terminal_ = Terminal::Of(stderr);
  const Clock::time_point start_ = Clock::now();
  Clock::time_point drawn_ = start_;
};

}  // namespace varve::client

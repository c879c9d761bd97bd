#include "server/client/import/progress.h"

#include <fmt/core.h>

#include <algorithm>

namespace varve::client {
namespace {

constexpr std::chrono::milliseconds kRedrawAfter(100);
constexpr size_t kBarColumns = 20;

}  // namespace

void Progress::Update(uint64_t bytes, uint64_t samples) {
  if (!terminal_.interactive || Clock::now() - drawn_ < kRedrawAfter) return;
  drawn_ = Clock::now();
  std::string line = fmt::format("{}  {}/s", Counted(samples, "sample"),
                                 FormatCount(static_cast<uint64_t>(samples / seconds())));
  if (total_bytes_ != 0 && bytes != 0) {
    const double share = std::min(1.0, static_cast<double>(bytes) / total_bytes_);
    const auto left = static_cast<uint64_t>(seconds() * (1 - share) / share);
    line = fmt::format("[{:{}}] {:3.0f}%  {}  {}:{:02} left", std::string(share * kBarColumns, '#'),
                       kBarColumns, 100 * share, line, left / 60, left % 60);
  }
  // A line that wraps could not be taken back.
  fmt::print(stderr, "\r{}\x1b[K", line.substr(0, terminal_.columns - 1));
}

double Progress::seconds() const {
  return std::chrono::duration<double>(Clock::now() - start_).count();
}

}  // namespace varve::client

#pragma once

#include <string>

#include "tests/bench/generator/workloads.h"

namespace varve::bench {

inline constexpr int64_t kNanosPerMilli = 1'000'000;

// Gathers lines into request bodies.
class LineBatcher {
 public:
  explicit LineBatcher(std::ostream& out, int lines_per_request = 10'000)
      : out_(out), lines_per_request_(lines_per_request) {}

  void Add(std::string_view line) {
    body_.append(line).push_back('\n');
    if (++lines_ == lines_per_request_) Flush();
  }

  void Flush() {
    if (lines_ > 0) WriteBody(body_, out_);
    body_.clear();
    lines_ = 0;
  }

 private:
  std::ostream& out_;
  const int lines_per_request_;
  std::string body_;
  int lines_ = 0;
};

}  // namespace varve::bench

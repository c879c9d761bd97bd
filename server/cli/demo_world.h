#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace varve::server {

// What the demo measures: a web shop whose load follows the day, with a rush now and then, and the
// rooms of its office.
class DemoWorld {
 public:
  static constexpr size_t kServices = 3;

  // Appends line protocol. `time` is in seconds, and rises from call to call.
  void AppendReadings(int64_t time, std::string& lines);

 private:
  struct Requests {
    double served = 0;
    double failed = 0;
  };

  std::array<Requests, kServices> requests_;
  int64_t last_time_ = 0;
};

}  // namespace varve::server

#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include "engine/base/canceled.h"
#include "engine/base/status.h"

namespace varve::engine {

// Does a job again and again on a thread of its own. A failure is logged when it begins and ends.
class Routine {
 public:
  using Job = std::function<Status(const Canceled& canceled)>;

  // `title` is as in "uploading".
  Routine(std::string title, std::chrono::milliseconds pause, Job job);

  // Returns at once. The destructor waits.
  void Stop() { thread_.request_stop(); }
  // Cuts the next pause short.
  void Wake();
  bool is_failing() const { return is_failing_; }

 private:
  void Run(const std::stop_token& stop);

  const std::string title_;
  const std::chrono::milliseconds pause_;
  const Job job_;
  std::atomic<bool> is_failing_ = false;
  std::mutex mutex_;
  std::condition_variable_any woken_;
  bool wanted_ = false;
  std::jthread thread_;
};

}  // namespace varve::engine

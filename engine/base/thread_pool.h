#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "engine/base/status.h"

namespace varve {

// The cores that this process may run on.
size_t AvailableCores();

// From now on, the calling thread gets about a third of another's time where they compete.
void YieldToOthers();

// Lends idle threads to callers that have work to split. The caller always works too, so a job
// never waits for a thread, and jobs may nest or come from many threads at once.
class ThreadPool {
 public:
  // `width` counts the caller: a pool of width 1 has no thread. Those of a `yielding` one
  // call YieldToOthers.
  explicit ThreadPool(size_t width = AvailableCores(), bool yielding = false);
  ~ThreadPool();

  size_t width() const { return threads_.size() + 1; }

  // Runs task(index, worker) for each index below `count`, starting them in order, and returns when
  // all have ended. `worker` is below width(), and no two running tasks of one call share it. The
  // first failure is returned, and tasks not yet started are then skipped.
  using Task = std::function<Status(size_t index, size_t worker)>;
  Status ParallelFor(size_t count, const Task& task);

 private:
  struct Job;

  void Serve();
  void Work(Job& job, size_t worker);

  std::mutex mutex_;
  std::condition_variable job_posted_;
  std::condition_variable helper_left_;
  std::vector<Job*> open_jobs_;
  bool stopping_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace varve

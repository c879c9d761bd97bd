#include "engine/base/thread_pool.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

namespace varve {

size_t AvailableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

void YieldToOthers() {
  constexpr int kNiceness = 5;
  setpriority(PRIO_PROCESS, gettid(), getpriority(PRIO_PROCESS, gettid()) + kNiceness);
}

struct ThreadPool::Job {
  const Task& task;
  const size_t count;
  std::atomic<size_t> next_index = 0;
  // Guarded by the pool's mutex.
  size_t workers_joined = 1;
  size_t helpers_running = 0;
  Status failure;
};

ThreadPool::ThreadPool(size_t width, bool yielding) {
  for (size_t i = 1; i < width; ++i) {
    threads_.emplace_back([this, yielding] {
      if (yielding) YieldToOthers();
      Serve();
    });
  }
}

ThreadPool::~ThreadPool() {
  const std::lock_guard lock(mutex_);
  stopping_ = true;
  job_posted_.notify_all();
}

Status ThreadPool::ParallelFor(size_t count, const Task& task) {
  Job job{task, count};
  const size_t helpers = std::min(std::max<size_t>(count, 1), width()) - 1;
  if (helpers == 0) {
    Work(job, 0);
    return job.failure;
  }
  std::unique_lock lock(mutex_);
  open_jobs_.push_back(&job);
  lock.unlock();
  for (size_t i = 0; i < helpers; ++i) job_posted_.notify_one();
  Work(job, 0);
  lock.lock();
  std::erase(open_jobs_, &job);
  helper_left_.wait(lock, [&] { return job.helpers_running == 0; });
  return job.failure;
}

void ThreadPool::Serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    job_posted_.wait(lock, [this] { return stopping_ || !open_jobs_.empty(); });
    if (stopping_) return;
    Job& job = *open_jobs_.front();
    const size_t worker = job.workers_joined++;
    ++job.helpers_running;
    lock.unlock();
    Work(job, worker);
    lock.lock();
    // No task is left to start, so no thread joins twice and `worker` stays below the width.
    std::erase(open_jobs_, &job);
    if (--job.helpers_running == 0) helper_left_.notify_all();
  }
}

void ThreadPool::Work(Job& job, size_t worker) {
  for (size_t index = job.next_index++; index < job.count; index = job.next_index++) {
    Status status;
    try {
      status = job.task(index, worker);
    } catch (const std::bad_alloc&) {
      status = {StatusCode::kUnavailable, "out of memory"};
    }
    if (status.ok()) continue;
    job.next_index = job.count;
    const std::lock_guard lock(mutex_);
    if (job.failure.ok()) job.failure = std::move(status);
  }
}

}  // namespace varve

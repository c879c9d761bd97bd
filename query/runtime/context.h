#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "query/query.h"
#include "query/runtime/grid.h"
#include "query/runtime/histograms.h"
#include "query/runtime/labels.h"
#include "query/runtime/memory.h"

namespace varve::query {

class Reuse;

// What an answer may point to.
struct Storage {
  MemoryCount memory = 0;
  LabelStore labels{memory};
  std::vector<std::unique_ptr<engine::Selection>> selections;
  std::vector<Array<double>> rows;
  CountedArena samples{memory};
  std::vector<Histograms> histograms;
};

// What all parts of one evaluation share: its inputs, its limits and its remarks. Thread-safe,
// except for storage() and labels(), which are for the thread that plans.
class Context {
 public:
  using Remarks = std::set<std::pair<size_t, std::string>>;

  Context(const Request& request, const engine::Snapshot& snapshot, ThreadPool& pool)
      : request_(request), snapshot_(snapshot), pool_(pool) {}

  const Request& request() const { return request_; }
  const Limits& limits() const { return request_.limits; }
  bool is_instant() const { return request_.step_ns == 0; }
  const engine::Snapshot& snapshot() const { return snapshot_; }
  // Null if no aggregate may stand in for its expression. It must outlive the planning.
  const Reuse* reuse() const { return reuse_; }
  void set_reuse(const Reuse* reuse) { reuse_ = reuse; }
  ThreadPool& pool() const { return pool_; }
  Storage& storage() const { return *storage_; }
  LabelStore& labels() const { return storage_->labels; }
  MemoryCount& memory() const { return storage_->memory; }

  // False while no series that was selected can hold one. Rows then need no look for them.
  bool sees_histograms() const { return sees_histograms_; }
  void NoteHistograms() { sees_histograms_ = true; }

  // What a selection may use now.
  engine::Budget budget() const;
  // Counts its memory, and leaves it to the storage. For the thread that plans.
  const engine::Selection& Keep(std::unique_ptr<engine::Selection> selection) const;

  size_t free_bytes() const {
    return limits().max_memory_bytes - std::min<size_t>(memory(), limits().max_memory_bytes);
  }
  // Fails unless `count` more items of `item_bytes` fit the memory limit. Requires: item_bytes > 0.
  Status CheckRoom(size_t count, size_t item_bytes) const;
  Status OutOfMemory() const;

  // To be called after each piece of work, with about the nanoseconds that it took. Fails if the
  // query has to stop.
  Status Tick(size_t work) const {
    if (memory().load(std::memory_order_relaxed) > limits().max_memory_bytes) [[unlikely]] {
      return OutOfMemory();
    }
    work_since_poll_ += work;
    return work_since_poll_ < kWorkPerPoll ? Status() : Poll();
  }
  Status Poll() const;

  void CountSamples(uint64_t count) { samples_.fetch_add(count, std::memory_order_relaxed); }
  // Fails if `more` samples, on top of those counted, pass the limit.
  Status CheckSamples(uint64_t more) const {
    if (samples_.load(std::memory_order_relaxed) + more <= limits().max_samples) return {};
    return TooManySamples();
  }

  // Remarks on the expression that starts at `position`. Repeats count once.
  void Warn(size_t position, std::string_view text) { Remark(warnings_, position, text); }
  void Inform(size_t position, std::string_view text) { Remark(infos_, position, text); }

  void Account(const engine::ReadAccount& more);
  // These three are for when all work has ended.
  const Remarks& warnings() const { return warnings_; }
  const Remarks& infos() const { return infos_; }
  // Hands the remarks, the account and the storage to `answer`.
  void Conclude(Answer& answer) const;

 private:
  static constexpr size_t kWorkPerPoll = 500'000;
  static constinit inline thread_local size_t work_since_poll_ = 0;

  Status TooManySamples() const;
  void Remark(Remarks& remarks, size_t position, std::string_view text);
  std::vector<std::string> Spell(const Remarks& remarks, std::string_view kind) const;

  const Request& request_;
  const engine::Snapshot& snapshot_;
  ThreadPool& pool_;
  const std::shared_ptr<Storage> storage_ = std::make_shared<Storage>();
  std::atomic<uint64_t> samples_ = 0;
  const Reuse* reuse_ = nullptr;
  bool sees_histograms_ = false;
  std::mutex remarks_mutex_;
  engine::ReadAccount account_;
  Remarks warnings_;
  Remarks infos_;
};

// Where an expression is evaluated: in which query, and at which times.
struct Scope {
  Context& context;
  Grid grid;
  // Only the count and sum of its histograms are wanted. Those that are read then lose their
  // buckets, and get a hint that says whether their counter was reset.
  bool totals_only = false;

  Row NewRow() const { return Row(context.memory(), grid.steps); }
  Row NewRow(double value) const { return {context.memory(), grid.steps, value}; }
  // The time of each step, in seconds.
  Row Times() const;
};

// Counts one thread's samples, and tells the Context only now and then.
class SampleMeter {
 public:
  explicit SampleMeter(Context& context) : context_(context) {}
  SampleMeter(const SampleMeter&) = delete;
  SampleMeter& operator=(const SampleMeter&) = delete;
  ~SampleMeter() { context_.CountSamples(pending_); }

  Status Add(size_t samples) {
    constexpr uint64_t kBatch = 1 << 20;
    pending_ += samples;
    if (pending_ >= kBatch) context_.CountSamples(std::exchange(pending_, 0));
    return context_.CheckSamples(pending_);
  }

 private:
  Context& context_;
  uint64_t pending_ = 0;
};

}  // namespace varve::query

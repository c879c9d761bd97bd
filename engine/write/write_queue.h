#pragma once

#include <future>
#include <mutex>
#include <vector>

#include "engine/write/committer.h"

namespace varve::engine {

// Lets concurrent writes share a sync: while one thread commits, others gather, and the first of
// them then commits for all. Thread-safe.
class WriteQueue {
 public:
  explicit WriteQueue(Committer& committer) : committer_(committer) {}

  // As in Database.
  Result<WriteOutcome> Write(const WriteBatch& batch, KeyDecoder& keys, OnRefusal on_refusal);

 private:
  struct Waiter {
    PendingWrite& write;
    std::promise<void> woken;  // Once it is done, or when it is to commit the next group.
    bool done = false;
  };

  void CommitInTurn(PendingWrite& write);

  Committer& committer_;
  std::mutex mutex_;
  std::vector<Waiter*> waiting_;
  bool committing_ = false;
};

}  // namespace varve::engine

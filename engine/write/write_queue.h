#pragma once

#include <condition_variable>
#include <mutex>
#include <vector>

#include "engine/retention/overdue_watch.h"
#include "engine/write/committer.h"

namespace varve::engine {

// Lets concurrent writes share a sync: while one thread commits, others gather, and the first of
// them then commits for all. Thread-safe.
class WriteQueue {
 public:
  WriteQueue(Committer& committer, const Grace& grace, OverdueWatch& overdue)
      : committer_(committer), grace_(grace), overdue_(overdue) {}

  // As in Database.
  Result<WriteOutcome> Write(const WriteBatch& batch, KeyDecoder& keys, OnRefusal on_refusal);

 private:
  struct Waiter {
    PendingWrite& write;
    std::condition_variable woken;
    bool done = false;
  };

  void CommitInTurn(PendingWrite& write);

  Committer& committer_;
  const Grace& grace_;
  OverdueWatch& overdue_;
  std::mutex mutex_;
  std::vector<Waiter*> waiting_;
  bool committing_ = false;
};

}  // namespace varve::engine

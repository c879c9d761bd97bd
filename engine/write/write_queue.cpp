#include "engine/write/write_queue.h"

namespace varve::engine {

Result<WriteOutcome> WriteQueue::Write(const WriteBatch& batch, KeyDecoder& keys,
                                       OnRefusal on_refusal) {
  if (batch.points.empty()) return WriteOutcome();
  PendingWrite write{batch, keys, on_refusal};
  write.status = committer_.Prepare(write, Metering::kOn);
  if (write.status.ok() && batch.turn != nullptr) VARVE_TRY(batch.turn->Await());
  // Even after a failure, since it may have filled the catalog.
  CommitInTurn(write);
  VARVE_TRY(write.status);
  return write.resolved.Outcome(batch, on_refusal);
}

void WriteQueue::CommitInTurn(PendingWrite& write) {
  Waiter self{write};
  std::unique_lock lock(mutex_);
  waiting_.push_back(&self);
  if (write.status.ok() && write.batch.turn != nullptr) write.batch.turn->Pass();
  self.woken.wait(lock, [&] { return self.done || !committing_; });
  if (self.done) return;

  std::vector<PendingWrite*> writes;
  writes.reserve(waiting_.size());
  for (Waiter* waiter : waiting_) writes.push_back(&waiter->write);
  const std::vector<Waiter*> group = std::exchange(waiting_, {});
  committing_ = true;
  lock.unlock();
  committer_.Commit(writes);
  lock.lock();
  committing_ = false;
  if (!waiting_.empty()) waiting_.front()->woken.notify_one();
  for (Waiter* waiter : group) {
    waiter->done = true;
    waiter->woken.notify_one();
  }
}

}  // namespace varve::engine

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
  const std::future<void> woken = self.woken.get_future();
  std::unique_lock lock(mutex_);
  waiting_.push_back(&self);
  if (write.status.ok() && write.batch.turn != nullptr) write.batch.turn->Pass();
  if (std::exchange(committing_, true)) {
    lock.unlock();
    woken.wait();
    if (self.done) return;
    lock.lock();
  }
  const std::vector<Waiter*> group = std::exchange(waiting_, {});
  lock.unlock();

  std::vector<PendingWrite*> writes(group.size());
  std::ranges::transform(group, writes.begin(), [](Waiter* waiter) { return &waiter->write; });
  committer_.Commit(writes);

  lock.lock();
  committing_ = !waiting_.empty();
  Waiter* const successor = committing_ ? waiting_.front() : nullptr;
  lock.unlock();
  // Each is woken with no lock held, or a whole group would queue for it. A waiter may be gone as
  // soon as it is woken, so its promise is taken first.
  const auto wake = [](Waiter& waiter) { std::promise(std::move(waiter.woken)).set_value(); };
  if (successor != nullptr) wake(*successor);
  for (Waiter* waiter : group) {
    if (waiter == &self) continue;
    waiter->done = true;
    wake(*waiter);
  }
}

}  // namespace varve::engine

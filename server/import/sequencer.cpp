#include "server/import/sequencer.h"

#include <algorithm>

namespace varve::server {

Sequencer::Turn::~Turn() {
  if (finished_) return;
  const std::lock_guard lock(sequencer_.mutex_);
  uint64_t& first_failure = sequencer_.ProgressOf(sequence_).first_failure;
  first_failure = std::min(first_failure, position_);
  sequencer_.moved_.notify_all();
}

Status Sequencer::Turn::Await() {
  if (passed_) return {};
  std::unique_lock lock(sequencer_.mutex_);
  Progress progress;
  sequencer_.moved_.wait_for(lock, sequencer_.patience_, [&] {
    progress = sequencer_.ProgressOf(sequence_);
    return progress.next >= position_ || progress.first_failure < position_;
  });
  lock.unlock();
  if (progress.next == position_ && progress.first_failure > position_) return poll_();
  return {StatusCode::kUnavailable,
          "the request is out of turn: start a new sequence from the first one that failed"};
}

void Sequencer::Turn::Pass() {
  if (std::exchange(passed_, true)) return;
  const std::lock_guard lock(sequencer_.mutex_);
  sequencer_.ProgressOf(sequence_).next = position_ + 1;
  sequencer_.moved_.notify_all();
}

Status Sequencer::Turn::Finish() {
  VARVE_TRY(Await());
  Pass();
  finished_ = true;
  return {};
}

Sequencer::Progress& Sequencer::ProgressOf(Fingerprint sequence) {
  const auto found = std::ranges::find(sequences_, sequence, &Progress::sequence);
  if (found != sequences_.end()) {
    sequences_.splice(sequences_.begin(), sequences_, found);
  } else {
    if (sequences_.size() == kMaxSequences) sequences_.pop_back();
    sequences_.push_front({sequence});
  }
  return sequences_.front();
}

}  // namespace varve::server

#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <semaphore>

#include "engine/base/thread_pool.h"
#include "engine/cluster/messages.h"
#include "engine/cluster/writer.h"

namespace varve::engine {

// Answers other nodes' questions to a writer. Thread-safe.
class TailServer {
 public:
  TailServer(std::string node, Writer& writer, Board& board, Cache& cache, size_t max_reply_bytes)
      : node_(std::move(node)),
        writer_(writer),
        board_(board),
        cache_(cache),
        max_reply_bytes_(max_reply_bytes) {}

  Result<Reply> Answer(const Question& question);
  // Lets go of the tails whose readers seem to have died.
  void DropIdlePins();

 private:
  struct Pin {
    Stock tail;
    std::chrono::steady_clock::time_point used;
  };

  Status AddPin(const Question& question, Reply& reply);
  Status Search(const Question& question, Reply& reply);
  Status Pack(const SourceWalk& sources, const Tombstone& scope, Reply& reply);

  const std::string node_;
  Writer& writer_;
  Board& board_;
  Cache& cache_;
  const size_t max_reply_bytes_;
  ThreadPool threads_;
  std::counting_semaphore<> readers_{2};

  std::mutex mutex_;
  uint64_t last_ticket_ = RandomNumber() >> 1;  // So that none of an earlier run fits.
  std::map<uint64_t, Pin> pins_;
};

}  // namespace varve::engine

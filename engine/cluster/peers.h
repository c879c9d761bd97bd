#pragma once

#include <mutex>
#include <set>

#include "engine/base/thread_pool.h"
#include "engine/cluster/messages.h"
#include "engine/node.h"

namespace varve::engine {

// The asking side of TailServer. Failures name the peer. Thread-safe.
class Peers {
 public:
  // A writer's outbox and tail at one moment. The writer keeps the tail while this lives.
  struct Pin {
    size_t peer;
    std::string node;
    uint64_t history_revision;
    std::shared_ptr<const Outbox> outbox;
    uint64_t ticket;
    TimeRange times;
  };
  using Pins = std::vector<std::shared_ptr<const Pin>>;

  // A peer that turns out to be the writer `own_name` is left out from then on.
  Peers(std::span<const std::shared_ptr<Peer>> peers, std::string own_name);

  bool empty() const { return links_.empty(); }
  ThreadPool& threads() { return threads_; }

  Result<Pins> PinAll();
  Result<Reply> Read(const Pin& pin, Tombstone scope);
  Result<Reply> List(const Pin& pin, Tombstone scope, std::optional<std::string> label,
                     size_t enough_texts);
  // Returns their nodes.
  Result<std::set<std::string>> FlushAll();
  Status RefreshAll();
  // Sends the releases that no later question has taken along.
  void ReleaseIdle();

 private:
  struct Link {
    std::shared_ptr<Peer> peer;
    std::string node;
    std::shared_ptr<const Outbox> outbox = std::make_shared<Outbox>();
    std::vector<uint64_t> released;
  };

  Result<Reply> Ask(size_t peer, Question question);
  Result<std::shared_ptr<const Pin>> PinOne(size_t peer);
  Link LinkOf(size_t peer);

  const std::string own_name_;
  ThreadPool threads_;
  std::mutex mutex_;  // Guards what the links hold.
  std::vector<Link> links_;
};

}  // namespace varve::engine

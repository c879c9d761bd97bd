#pragma once

#include <memory>
#include <vector>

#include "engine/cluster/peers.h"
#include "engine/cluster/remote_chunks.h"
#include "engine/store/stock.h"

namespace varve::engine {

// What one writer has not uploaded. It is this node's own unless it has a pin.
struct Tail {
  TimeRange times;
  Stock own;
  std::shared_ptr<const Peers::Pin> pin;
};

// Reads the bucket's chunks and then each tail. The last two arguments must outlive it.
std::shared_ptr<const Snapshot> JoinTails(Stock uploaded, std::vector<Tail> tails, Peers& peers,
                                          RemoteChunks& remote);

// One whose every read fails.
std::shared_ptr<const Snapshot> FailedSnapshot(Status failure);

}  // namespace varve::engine

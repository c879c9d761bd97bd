#pragma once

#include "engine/cluster/board.h"
#include "engine/cluster/peers.h"
#include "engine/cluster/writer.h"

namespace varve::engine {

// Has this node's writer, if any, and each peer upload all that it has. Returns their nodes.
Result<std::set<std::string>> FlushWriters(Writer* writer, const NodeOptions& node, Peers& peers);

// Database::Delete for any node. Once no writer has anything older left to upload, an order goes
// into the bucket. The maintainer adopts all parcels, deletes, and publishes the outcome. Then the
// writers are made to see that, and tell the next reader. `on_order` is called once it is placed.
Result<std::optional<BucketCut>> DeleteEverywhere(const Tombstone& tombstone,
                                                  const NodeOptions& node, const Clock& clock,
                                                  Board& board, Peers& peers, Writer* writer,
                                                  const std::function<void()>& on_order);

}  // namespace varve::engine

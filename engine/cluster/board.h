#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "engine/cluster/layout.h"
#include "engine/object_store.h"
#include "engine/store/metadata_store.h"

namespace varve::engine {

// A node's copy of the state of the bucket. Thread-safe.
class Board {
 public:
  // Its history meets its outboxes.
  struct View {
    // A writer that may have samples to upload, and whose folder is not that of any of `nodes`.
    std::optional<std::string> WriterNotAmong(const std::set<std::string>& nodes) const;

    std::shared_ptr<const History> history = std::make_shared<History>();
    std::shared_ptr<const SeatRecord> maintainer = std::make_shared<SeatRecord>();
    Outboxes outboxes;
    std::map<std::string, std::shared_ptr<const SeatRecord>> writers;    // By node.
    std::map<std::string, std::shared_ptr<const MetadataSet>> metadata;  // By node.
    std::map<std::string, std::shared_ptr<const DeleteOrder>> deletes;   // By key.
    std::map<std::string, std::shared_ptr<const HeldKeys>> holds;        // By key.
    std::set<std::string> abandoned;
  };
  using ViewPtr = std::shared_ptr<const View>;

  explicit Board(ObjectStore& store) : store_(store) {}

  // Holds all that was published before the call. Calls that overlap share their requests.
  Result<ViewPtr> Refresh();
  // Asks nothing of the store. Null until a refresh has succeeded.
  ViewPtr Latest() const;

 private:
  Status Update();  // Requires `refreshing_`.
  Status Load(const std::string& key, std::string_view bytes, View& view) const;

  ObjectStore& store_;
  std::atomic<ViewPtr> latest_;

  std::mutex refreshing_;
  std::chrono::steady_clock::time_point began_;  // The last refresh.
  Status outcome_;
  View next_;
  std::map<std::string, std::string> versions_;  // Of what `next_` has, by key.
};

}  // namespace varve::engine

#pragma once

// A database that keeps its history in a bucket, which it shares with other processes.

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "engine/database.h"
#include "engine/object_store.h"

namespace varve::engine {

// The way to another node's Node::Answer. Thread-safe.
class Peer {
 public:
  virtual ~Peer() = default;
  virtual std::string name() const = 0;
  // `takes_long` if the peer has to wait for the store.
  virtual Result<std::string> Ask(std::string_view question, bool takes_long) = 0;
};

struct Roles {
  bool write = true;
  bool query = true;
  bool maintain = true;

  bool operator==(const Roles&) const = default;
};

struct NodeOptions {
  static constexpr uint64_t kCacheBytes = uint64_t{10} << 30;
  static constexpr std::chrono::minutes kUploadEvery{1};

  std::string name;
  Roles roles;
  uint64_t cache_bytes = kCacheBytes;  // On disk.
  std::shared_ptr<ObjectStore> store;
  std::vector<std::shared_ptr<Peer>> peers;

  // How often the bucket is looked at, how long a sample may stay on one disk only, and how long an
  // object stays once no manifest lists it.
  std::chrono::milliseconds poll_every = std::chrono::seconds(1);
  std::chrono::milliseconds upload_every = kUploadEvery;
  std::chrono::milliseconds sweep_after = std::chrono::minutes(15);
};

struct NodeStatistics {
  uint64_t unuploaded_chunks = 0;
  uint64_t unadopted_chunks = 0;  // Of all writers.
  uint64_t cache_bytes = 0;
  bool is_failing = false;  // Its last look at the bucket, or its last work there, failed.
};

class Node : public Database {
 public:
  // Moves what the folder holds into the bucket. Only the first start needs the store to be up.
  static Result<std::unique_ptr<Node>> Open(const Options& options, const NodeOptions& node);

  virtual Result<std::string> Answer(std::string_view question) = 0;
  virtual NodeStatistics GetNodeStatistics() = 0;
};

}  // namespace varve::engine

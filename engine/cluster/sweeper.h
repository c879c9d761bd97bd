#pragma once

#include <chrono>
#include <map>

#include "engine/cluster/board.h"

namespace varve::engine {

// Removes the objects that no manifest can come to list, once they have been so for a while and no
// reader holds them. For one thread at a time.
class Sweeper {
 public:
  Sweeper(ObjectStore& store, std::chrono::milliseconds after) : store_(store), after_(after) {}

  // Does nothing most of the time. `published` is what the maintainer of `epoch` last wrote, and it
  // lists all that this one has uploaded and still needs.
  Status Sweep(const History& published, uint64_t epoch, const Board::View& view);

 private:
  using Time = std::chrono::steady_clock::time_point;

  Result<std::vector<std::string>> FindGarbage(const History& published, uint64_t epoch);

  ObjectStore& store_;
  const std::chrono::milliseconds after_;
  Time next_sweep_;
  // When each key, with the nonce if it is a hold's, was first seen so.
  std::map<std::pair<std::string, uint64_t>, Time> seen_;
};

}  // namespace varve::engine

#pragma once

#include <string>
#include <vector>

#include "engine/aggregate/shelf.h"

namespace varve::engine {

// Two aggregates of one name gave the same labels at one step. The first configured is read.
struct Collision {
  size_t loser;
  Timestamp time;
  std::string message;
};

// Compares an aggregate's outcome with the stored steps of its namesakes. One for each at most.
Result<std::vector<Collision>> FindCollisions(const Shelf& shelf, size_t index, StepGrid steps,
                                              const Formula::Outcome& outcome);

}  // namespace varve::engine

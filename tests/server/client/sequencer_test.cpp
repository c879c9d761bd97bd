#include "server/import/sequencer.h"

#include <doctest/doctest.h>

#include <thread>
#include <vector>

namespace varve::server {
namespace {

using namespace std::chrono_literals;

Sequencer::Turn TurnAt(Sequencer& sequencer, uint64_t position, std::string_view name = "a") {
  return {sequencer, FingerprintOf(name), position, [] { return Status(); }};
}

TEST_CASE("turns are taken in order, however their threads start") {
  Sequencer sequencer(1h);
  std::vector<uint64_t> taken;
  {
    std::vector<std::jthread> threads;
    for (const uint64_t position : {4, 2, 5, 1, 3, 0}) {
      threads.emplace_back([&, position] {
        Sequencer::Turn turn = TurnAt(sequencer, position);
        if (turn.Await().ok()) taken.push_back(position);
        CHECK(turn.Finish().ok());
      });
    }
  }
  CHECK(taken == std::vector<uint64_t>{0, 1, 2, 3, 4, 5});
}

TEST_CASE("a failure calls off the later turns at once, but no earlier one and no other sequence") {
  Sequencer sequencer(1h);
  TurnAt(sequencer, 1);
  CHECK(TurnAt(sequencer, 2).Finish().code() == StatusCode::kUnavailable);
  CHECK(TurnAt(sequencer, 0).Finish().ok());
  CHECK(TurnAt(sequencer, 0, "b").Finish().ok());
}

TEST_CASE("a turn is not taken twice, nor awaited for ever") {
  Sequencer sequencer(1ms);
  CHECK(TurnAt(sequencer, 0).Finish().ok());
  CHECK(TurnAt(sequencer, 0).Finish().code() == StatusCode::kUnavailable);
  CHECK(TurnAt(sequencer, 1, "b").Finish().code() == StatusCode::kUnavailable);
}

}  // namespace
}  // namespace varve::server

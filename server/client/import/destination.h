#pragma once

#include <chrono>
#include <memory>
#include <span>

#include "server/client/connection.h"
#include "server/client/import/piece.h"
#include "server/client/import/tally.h"

namespace varve::client {

// Where the pieces of an import go. It adds what became of each to a Tally.
class Destination {
 public:
  virtual ~Destination() = default;

  // As a PieceSink. After a failure of either, neither may be called.
  virtual Status Add(Piece& piece) = 0;
  virtual Status Finish() = 0;
};

// Both borrow `labels` and `tally`.

// Sends to the server, several pieces at a time and yet in order. It tries again for `patience`
// once the server has been reached.
std::unique_ptr<Destination> NewUploader(const Remote& remote,
                                         std::span<const engine::Label> labels,
                                         std::chrono::nanoseconds patience, Tally& tally);
// Decodes as the server would, and prints the series at the end.
std::unique_ptr<Destination> NewDryRun(std::span<const engine::Label> labels, Tally& tally);

}  // namespace varve::client

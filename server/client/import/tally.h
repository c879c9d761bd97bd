#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "server/client/import/piece.h"

namespace varve::client {

// Counts what became of an import, and tells of bad lines as "file:line: cause".
class Tally {
 public:
  // Pieces come in the order of their lines.
  void Add(const Piece& piece, const server::ImportReport& report);
  void Refuse(std::string_view file, uint64_t line, std::string_view cause);
  // As "file:line". Requires: `piece` is the next to be added.
  std::string PlaceOf(const Piece& piece) const;

  uint64_t stored() const { return stored_; }  // Samples and buckets.
  uint64_t faults() const { return faults_; }
  // Tells what is worth a note, and fails with kUnprocessable if anything was refused.
  Status Conclude() const;

 private:
  uint64_t LineOf(const Piece& piece, uint32_t number) const;

  uint64_t lines_before_ = 0;  // In the file of the last piece.
  uint64_t stored_ = 0;
  uint64_t undated_ = 0;
  uint64_t faults_ = 0;
  uint64_t faults_told_ = 0;
};

}  // namespace varve::client

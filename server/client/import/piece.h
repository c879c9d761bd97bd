#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "compression/buffer.h"
#include "server/import/import.h"

namespace varve::client {

// Large enough to make a request's round trip and sync cheap, and small enough for a server with
// little memory.
inline constexpr size_t kPieceBytes = size_t{3} << 20;
inline constexpr size_t kPieceLines = 10'000;

// Whole lines of one file: the body of one request.
struct Piece {
  Bytes text;
  server::ImportFormat format = server::ImportFormat::kLineProtocol;
  std::string database;
  std::string precision;
  Timestamp now = 0;  // For lines without a timestamp.

  std::string file;
  bool starts_file = false;
  // Where the text was made from other lines, the number in the file for each of its own. Otherwise
  // its lines follow those of the piece before.
  std::vector<uint64_t> source_lines;
};

// Takes pieces in the order of their lines. It may exchange a piece's text for other memory.
using PieceSink = std::function<Status(Piece&)>;

}  // namespace varve::client

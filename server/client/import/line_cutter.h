#pragma once

#include "server/client/import/input.h"
#include "server/client/import/piece.h"

namespace varve::client {

// Cuts a file of lines into pieces that are otherwise like `piece`, and never inside a
// string. The comments of `influx_inspect export` give the database, unless `piece` has one.
Status CutIntoPieces(Input& input, Piece piece, const PieceSink& sink,
                     size_t piece_bytes = kPieceBytes);

}  // namespace varve::client

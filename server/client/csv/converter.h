#pragma once

#include <string_view>

#include "server/client/csv/flags.h"
#include "server/client/import/input.h"
#include "server/client/import/piece.h"
#include "server/client/import/tally.h"

namespace varve::client::csv {

// Whether text that starts so has a header with times under it.
bool LooksLikeTable(std::string_view start, const Flags& flags);

// Turns a table into pieces of line protocol that are otherwise like `piece`. Bad rows and cells go
// to `tally`. Fails with kInvalid at the first thing that a flag must settle.
Status Convert(Input& input, const Flags& flags, Piece piece, Tally& tally, const PieceSink& sink);

}  // namespace varve::client::csv

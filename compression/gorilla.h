#pragma once

// The float codec of Facebook's Gorilla: each value is XORed with the one before, and only the
// window of bits that differ is stored. It suits any floats, and best those that often repeat.

#include "compression/kernels.h"

namespace varve::compression {

// Writes a whole float block, tag included, from the floats' bits.
void EncodeGorilla(Words floats, Bytes& out);

// Reads what follows the tag.
[[nodiscard]] bool ReadGorilla(WireReader& in, MutableWords floats);

}  // namespace varve::compression

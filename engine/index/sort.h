#pragma once

#include <cstdint>
#include <span>

namespace varve::engine {

// Sorts ascending, with vector instructions.
void SortNumbers(std::span<uint32_t> numbers);
void SortNumbers(std::span<uint64_t> numbers);

}  // namespace varve::engine

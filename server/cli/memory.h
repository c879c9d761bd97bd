#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "engine/base/status.h"

namespace varve::server {

// Reads a size such as "512MiB", "1.5G" or "2GB". A unit that ends in a plain "B" counts in
// thousands, and any other in 1,024s. Fails with kInvalid.
Result<uint64_t> ParseSize(std::string_view text);

// The machine's memory, or the lowest limit of this process's control groups if that is less.
// /proc and /sys are looked for under `root`.
uint64_t AvailableMemoryBytes(const std::filesystem::path& root = "/");

// Sets the C library's allocator up for a server. Requires: no other thread is running.
void TuneAllocator(uint64_t memory_bytes);
// Loading the libraries reads some 7 MiB of them that is never used again, but stays resident. This
// unmaps all read-only pages, of which those still needed come back from the page cache. A
// debugger's breakpoints go with them, so attach one afterwards.
void ReleaseStartUpCode();
// Gives the system back the pages that the allocator holds but nothing uses.
void ReleaseFreeMemory();

}  // namespace varve::server

#include "server/cli/memory.h"

#include <malloc.h>
#include <unistd.h>

#include <link.h>
#include <sys/mman.h>
#include <algorithm>
#include <bit>
#include <cctype>
#include <charconv>
#include <cmath>
#include <fstream>
#include <span>
#include <string>

#include "engine/base/error.h"
#include "engine/base/thread_pool.h"
#include "server/http/text.h"

namespace varve::server {
namespace {

// 0 for an unknown unit.
double UnitBytes(std::string_view unit) {
  if (unit.empty() || EqualsIgnoringCase(unit, "B")) return 1;
  const size_t prefix = std::string_view("KMGT").find(std::toupper(static_cast<uint8_t>(unit[0])));
  if (prefix == std::string_view::npos) return 0;
  const auto ends = [&](std::string_view rest) { return EqualsIgnoringCase(unit.substr(1), rest); };
  const double base = ends("B") ? 1000 : ends("") || ends("i") || ends("iB") ? 1024 : 0;
  return std::pow(base, prefix + 1);
}

// A group is also bound by those above it. In a container, only the upper ones may be there.
uint64_t LowestLimit(const std::filesystem::path& mount, std::filesystem::path group,
                     std::string_view file) {
  uint64_t lowest = UINT64_MAX;
  for (group = group.relative_path();; group = group.parent_path()) {
    uint64_t limit = 0;
    if (std::ifstream(mount / group / file) >> limit) lowest = std::min(lowest, limit);
    if (group.empty()) return lowest;
  }
}

}  // namespace

Result<uint64_t> ParseSize(std::string_view text) {
  double number = 0;
  const char* const end = text.data() + text.size();
  const char* const unit = std::from_chars(text.data(), end, number, std::chars_format::fixed).ptr;
  const double bytes = number * UnitBytes(Trim({unit, end}));
  if (bytes >= 1 && bytes < 0x1p63) return static_cast<uint64_t>(bytes);
  return Error(StatusCode::kInvalid, "{:?} is not a size, such as 512MiB or 4GiB", text);
}

uint64_t AvailableMemoryBytes(const std::filesystem::path& root) {
  uint64_t bytes = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * getpagesize();
  const std::filesystem::path mount = root / "sys/fs/cgroup";
  std::ifstream groups(root / "proc/self/cgroup");
  // Each line is ID:CONTROLLERS:PATH. Version 2 of control groups names no controller.
  for (std::string line; std::getline(groups, line);) {
    std::string_view path = line;
    TakeUntil(path, ':');
    const std::string_view controller = TakeUntil(path, ':');
    if (controller.empty()) bytes = std::min(bytes, LowestLimit(mount, path, "memory.max"));
    if (controller == "memory") {
      bytes = std::min(bytes, LowestLimit(mount / "memory", path, "memory.limit_in_bytes"));
    }
  }
  return bytes;
}

void TuneAllocator(uint64_t memory_bytes) {
  // Each arena grows to its own peak, and work moves from one connection's thread to another's.
  // With few arenas, what one thread frees the next one uses.
  mallopt(M_ARENA_MAX, static_cast<int>(std::max<size_t>(AvailableCores() / 2, 1)));
  // Large buffers come and go with every seal and query, and a new page costs a fault. But what
  // the allocator keeps is resident too, so under a small budget they go back to the system.
  const auto kept_bytes = static_cast<int>(std::min<uint64_t>(memory_bytes / 512, 32 << 20));
  mallopt(M_MMAP_THRESHOLD, kept_bytes);
  mallopt(M_TRIM_THRESHOLD, 2 * kept_bytes);
}

void ReleaseStartUpCode() {
  const auto release = [](dl_phdr_info* object, size_t, void*) {
    for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) != 0) continue;
      const uintptr_t start = object->dlpi_addr + segment.p_vaddr;
      const size_t offset = start % getpagesize();
      madvise(std::bit_cast<void*>(start - offset), offset + segment.p_memsz, MADV_DONTNEED);
    }
    return 0;
  };
  dl_iterate_phdr(release, nullptr);
}

void ReleaseFreeMemory() { malloc_trim(0); }

}  // namespace varve::server

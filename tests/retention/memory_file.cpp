#include "tests/retention/memory_file.h"

#include <algorithm>

namespace varve::engine::test {
namespace {

bool Happens(double chance, std::mt19937_64& random) {
  return std::bernoulli_distribution(chance)(random);
}

size_t UpTo(size_t most, std::mt19937_64& random) {
  return std::uniform_int_distribution<size_t>(0, most)(random);
}

// Loses the start of a write, its end or all of it. The result always differs, so what a seed does
// never hangs on the bytes, some of which are random.
void Tear(std::string& write, std::mt19937_64& random) {
  const size_t lost = Happens(0.5, random) ? write.size() : 1 + UpTo(write.size() - 1, random);
  const size_t first = Happens(0.5, random) ? 0 : write.size() - lost;
  const std::string whole = write;
  const bool zeros = Happens(0.5, random);
  for (size_t at = first; at < first + lost; ++at) {
    write[at] = zeros ? '\0' : static_cast<char>(random());
  }
  if (write == whole) write[first] ^= 1;
}

}  // namespace

void MemoryFile::Write(size_t offset, std::string_view bytes) {
  if (bytes.empty()) return;
  cached_.replace(offset, bytes.size(), bytes);
  dirty_.push_back({offset, bytes.size()});
}

void MemoryFile::Truncate(size_t size) {
  cached_.resize(size);
  std::erase_if(dirty_, [&](const Extent& extent) { return extent.offset >= size; });
  for (Extent& extent : dirty_) extent.size = std::min(extent.size, size - extent.offset);
}

void MemoryFile::Sync() {
  stored_.resize(cached_.size());
  for (const auto [offset, size] : dirty_) stored_.replace(offset, size, cached_, offset, size);
  dirty_.clear();
}

void MemoryFile::FailSync(std::mt19937_64& random) {
  stored_ = WrittenBack(0.5, random);
  dirty_.clear();
}

std::string MemoryFile::Survivor(double chance, std::mt19937_64& random) const {
  if (dirty_.empty() && stored_.size() == cached_.size()) return stored_;
  std::string bytes = WrittenBack(chance, random);
  if (Happens(chance, random)) return bytes.substr(0, cached_.size());
  const bool in_between = Happens(chance, random);
  return bytes.substr(
      0, stored_.size() + (in_between ? UpTo(bytes.size() - stored_.size(), random) : 0));
}

std::string MemoryFile::WrittenBack(double chance, std::mt19937_64& random) const {
  std::string bytes = stored_;
  for (const auto [offset, size] : dirty_) {
    std::string write = cached_.substr(offset, size);
    if (!Happens(chance, random)) {
      if (offset < bytes.size()) continue;
      Tear(write, random);
    }
    bytes.replace(offset, size, write);
  }
  return bytes;
}

}  // namespace varve::engine::test

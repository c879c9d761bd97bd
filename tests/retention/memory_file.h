#pragma once

#include <random>
#include <string>
#include <string_view>
#include <vector>

namespace varve::engine::test {

// One file of a MemoryDisk, twice over: as the kernel's cache has it, and as the medium does.
class MemoryFile {
 public:
  explicit MemoryFile(std::string synced = "") : cached_(std::move(synced)), stored_(cached_) {}

  // What reads see.
  const std::string& bytes() const { return cached_; }

  // Requires: it appends, or lies within the file.
  void Write(size_t offset, std::string_view bytes);
  void Truncate(size_t size);

  void Sync();
  // As on Linux, what was to be written counts as clean afterwards, though some of it was lost.
  void FailSync(std::mt19937_64& random);
  // What a power cut leaves, if each unsynced write and the new size survive by `chance`.
  std::string Survivor(double chance, std::mt19937_64& random) const;

 private:
  struct Extent {
    size_t offset;
    size_t size;
  };

  // Where an unsynced write is lost, in whole or in part, the medium has zeros or garbage.
  std::string WrittenBack(double chance, std::mt19937_64& random) const;

  std::string cached_;
  std::string stored_;
  std::vector<Extent> dirty_;
};

}  // namespace varve::engine::test

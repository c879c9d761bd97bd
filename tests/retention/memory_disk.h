#pragma once

#include <map>
#include <mutex>
#include <random>
#include <set>
#include <utility>

#include "engine/base/file_system.h"

namespace varve::engine::test {

// The content of every file, by path.
using DiskImage = std::map<std::string, std::string>;

// Files in memory. It knows which bytes and names were synced, and so what a power cut may leave.
class MemoryDisk final : public FileSystem {
 public:
  explicit MemoryDisk(const DiskImage& image = {});

  uint64_t bytes() const;
  // What is sure to outlive a power cut now.
  DiskImage Synced() const;
  // Runs `work`, and returns what a crash after each of its operations may leave: all that was
  // done, only what was synced, and mixtures of the two.
  template <typename Work>
  std::set<DiskImage> CrashesDuring(Work work) {
    SetRecording(true);
    work();
    return SetRecording(false);
  }

  Status CreateDirectories(const std::string&) override { return {}; }
  Result<std::vector<std::string>> List(const std::string& directory) override;
  Status SyncDirectory(const std::string& directory) override;
  Result<std::unique_ptr<WritableFile>> Create(const std::string& path) override;
  Result<uint64_t> Size(const std::string& path) override;
  Status ReadAt(const std::string& path, uint64_t offset, std::span<char> out) override;
  Status Truncate(const std::string& path, uint64_t size) override;
  Status Rename(const std::string& from, const std::string& to) override;
  Status Remove(const std::string& path) override;
  Result<std::unique_ptr<FileLock>> Lock(const std::string&) override {
    return std::make_unique<FileLock>();
  }

 private:
  class Writer;
  struct File {
    std::string bytes;
    size_t synced = 0;
  };
  // As one atomic change to a directory, a null file removes its name.
  using Names = std::map<std::string, std::shared_ptr<File>>;

  static void Apply(const Names& change, Names& names);
  std::set<DiskImage> SetRecording(bool recording);

  // These require the lock.
  Result<std::shared_ptr<File>> Find(const std::string& path) const;
  void ChangeNames(const Names& change);
  // Each unsynced change of names survives by this chance, and about this share of unsynced bytes.
  DiskImage Survivors(double name_chance, double bytes_share) const;
  void Record();

  mutable std::mutex mutex_;
  mutable std::mt19937_64 random_{1};
  Names names_;
  Names synced_names_;
  std::vector<Names> unsynced_changes_;
  bool recording_ = false;
  std::set<DiskImage> crashes_;
};

}  // namespace varve::engine::test

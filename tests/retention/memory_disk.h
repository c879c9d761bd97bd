#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <random>
#include <set>
#include <utility>

#include "engine/base/file_system.h"
#include "tests/retention/memory_file.h"

namespace varve::engine::test {

// The content of every file, by path.
using DiskImage = std::map<std::string, std::string>;

// Files in memory, on a disk that fills up, fails and loses power. It knows which bytes and names
// were synced, and so what a power cut may leave. The same seed and calls give the same results.
class MemoryDisk final : public FileSystem {
 public:
  enum class Fault : uint8_t {
    kError,    // EIO. A change may fail in part, and a failed sync may lose what it was to write.
    kNoSpace,  // The same with ENOSPC, whatever the capacity.
    kCrash,    // The process dies: an append may be cut short, and nothing more is done.
  };
  enum class SyncKind : uint8_t { kFirstOfFile, kLaterOfFile, kOfEdit, kOfDirectory };
  using SyncFilter = std::function<bool(SyncKind, std::string_view path)>;

  explicit MemoryDisk(const DiskImage& image = {}, uint64_t seed = 1);

  // Of the files that have names.
  uint64_t bytes() const;
  // With those that are only open, and with held space.
  uint64_t used_bytes() const;
  // Stands for every change so far: its kind, path and size.
  uint64_t history() const;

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
  // Keeps what was synced, and by chance some of the rest. Requires: no file is open.
  void CutPower();

  void SetCapacity(uint64_t bytes);
  // Lets so many changes pass, and fails the next `failures`.
  void BreakAfter(int changes, Fault fault = Fault::kError, int failures = INT32_MAX);
  // Whether that has failed a change, since the last Mend.
  bool broken() const;
  void FailReads();
  void Mend();
  // Those that `ignored` picks will succeed and do nothing.
  void IgnoreSyncs(SyncFilter ignored);

  Status CreateDirectories(const std::string&) override { return {}; }
  Result<std::vector<std::string>> List(const std::string& directory) override;
  Status SyncDirectory(const std::string& directory) override;
  Result<std::unique_ptr<WritableFile>> Create(const std::string& path) override;
  Result<uint64_t> Size(const std::string& path) override;
  Status ReadAt(const std::string& path, uint64_t offset, std::span<char> out) override;
  Status Overwrite(const std::string& path, uint64_t offset, std::string_view bytes) override;
  Status Truncate(const std::string& path, uint64_t size) override;
  Status Rename(const std::string& from, const std::string& to) override;
  Status Remove(const std::string& path) override;
  Result<uint64_t> FreeBytes(const std::string& directory) override;
  Result<std::unique_ptr<HeldSpace>> HoldSpace(const std::string& path) override;
  Result<std::unique_ptr<FileLock>> Lock(const std::string& path) override;

 private:
  class Writer;
  class Space;
  class HeldLock;
  // As one atomic change to a directory, a null file removes its name.
  using Names = std::map<std::string, std::shared_ptr<MemoryFile>>;

  static void Apply(const Names& change, Names& names);
  std::set<DiskImage> SetRecording(bool recording);

  // These require the lock.
  void Load(const DiskImage& image);
  Result<std::shared_ptr<MemoryFile>> Find(const std::string& path) const;
  uint64_t UsedBytes() const;
  uint64_t Room() const;
  // Counts a change, and says whether it is to fail.
  Status Begin(std::string_view action, std::string_view path, uint64_t size = 0);
  Status SyncFile(MemoryFile& file, SyncKind kind, const std::string& path);
  void ChangeNames(const Names& change);
  // Each unsynced change of names survives by the first chance, and of bytes by the second.
  DiskImage Survivors(double name_chance, double bytes_chance) const;
  void Record();

  mutable std::mutex mutex_;
  mutable std::mt19937_64 random_;
  Names names_;
  Names synced_names_;
  std::vector<Names> unsynced_changes_;
  std::set<std::shared_ptr<MemoryFile>> open_files_;
  std::set<std::string> locks_;
  uint64_t held_bytes_ = 0;
  uint64_t capacity_ = UINT64_MAX;
  uint64_t history_ = 0;

  int64_t changes_to_pass_ = 0;
  int64_t changes_to_fail_ = 0;
  Fault fault_ = Fault::kError;
  bool broken_ = false;
  bool reads_fail_ = false;
  SyncFilter ignored_;

  bool recording_ = false;
  std::set<DiskImage> crashes_;
};

}  // namespace varve::engine::test

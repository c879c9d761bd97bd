#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/status.h"

namespace varve::engine {

class WritableFile {
 public:
  virtual ~WritableFile() = default;

  // After a failure, any prefix of `bytes` may be in the file.
  virtual Status Append(std::string_view bytes) = 0;
  // Makes the content durable, but not the file's name: see SyncDirectory. After a failure, what
  // was not durable may never be, even if it can be read and a later sync succeeds.
  virtual Status Sync() = 0;
};

// Held for as long as the object lives.
class FileLock {
 public:
  virtual ~FileLock() = default;
};

// Disk space that nothing else can use for as long as the object lives. It starts with none.
class HeldSpace {
 public:
  virtual ~HeldSpace() = default;

  // After a failure it holds what it did before.
  virtual Status Resize(uint64_t bytes) = 0;
};

// How a change to a file fails for want of space, or of quota.
inline bool IsDiskFull(const Status& status) { return status.code() == StatusCode::kUnavailable; }

// Every file access of the engine, so that tests can fail a write or cut the power. Thread-safe.
// Failures name the path.
class FileSystem {
 public:
  virtual ~FileSystem() = default;

  // Creates the directory and its parents, durably, where they are missing.
  virtual Status CreateDirectories(const std::string& path) = 0;
  // The names in a directory, in no order.
  virtual Result<std::vector<std::string>> List(const std::string& directory) = 0;
  // Makes creations, renames and removals in the directory durable.
  virtual Status SyncDirectory(const std::string& directory) = 0;

  // Creates an empty file, replacing any of that name.
  virtual Result<std::unique_ptr<WritableFile>> Create(const std::string& path) = 0;
  // Fails with kNotFound if there is no such file.
  virtual Result<uint64_t> Size(const std::string& path) = 0;
  // Fills all of `out`. Keeps no descriptor open, so their number does not grow with the files'.
  virtual Status ReadAt(const std::string& path, uint64_t offset, std::span<char> out) = 0;
  // Writes over a part of the file, and makes that durable.
  virtual Status Overwrite(const std::string& path, uint64_t offset, std::string_view bytes) = 0;
  // Cuts the file to `size` bytes and makes what is left durable.
  virtual Status Truncate(const std::string& path, uint64_t size) = 0;
  virtual Status Rename(const std::string& from, const std::string& to) = 0;
  virtual Status Remove(const std::string& path) = 0;

  // Of the disk that the directory is on.
  virtual Result<uint64_t> FreeBytes(const std::string& directory) = 0;
  // The space is on the disk of `path`, but no file of that name stays.
  virtual Result<std::unique_ptr<HeldSpace>> HoldSpace(const std::string& path) = 0;

  // Fails at once with kUnavailable if another holder has the lock.
  virtual Result<std::unique_ptr<FileLock>> Lock(const std::string& path) = 0;
};

FileSystem& LocalFileSystem();

}  // namespace varve::engine

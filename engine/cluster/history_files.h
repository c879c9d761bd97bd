#pragma once

#include <map>
#include <mutex>

#include "engine/base/file_system.h"
#include "engine/cluster/layout.h"
#include "engine/cluster/object_cache.h"
#include "engine/local_database.h"

namespace varve::engine {

// The files of the maintainer's database. They lie in a scratch folder, but for the chunks that
// have been uploaded, which are read from the bucket and removed from there only by a Sweeper.
class HistoryFiles final : public FileSystem {
 public:
  HistoryFiles(FileSystem& local, std::string directory, ObjectStore& store, ObjectCache& blocks)
      : local_(local), directory_(std::move(directory)), store_(store), blocks_(blocks) {}

  // A maintainer numbers its chunks from here, so that no two ever write the same object.
  static uint64_t FirstChunkOf(uint64_t epoch) { return epoch << 32; }

  const std::string& directory() const { return directory_; }

  // Makes the folder hold `history` and nothing else.
  Status CheckOut(const History& history, uint64_t epoch);
  // Moves the chunks that are not in the bucket yet.
  Status Upload(const LocalDatabase::Editions& editions);

  Result<std::vector<std::string>> List(const std::string& directory) override;
  Status ReadAt(const std::string& path, uint64_t offset, std::span<char> out) override;
  Status Remove(const std::string& path) override;

  Status CreateDirectories(const std::string& path) override {
    return local_.CreateDirectories(path);
  }
  Status SyncDirectory(const std::string& path) override { return local_.SyncDirectory(path); }
  Result<std::unique_ptr<WritableFile>> Create(const std::string& path) override {
    return local_.Create(path);
  }
  Result<uint64_t> Size(const std::string& path) override { return local_.Size(path); }
  Status Overwrite(const std::string& path, uint64_t offset, std::string_view bytes) override {
    return local_.Overwrite(path, offset, bytes);
  }
  Status Truncate(const std::string& path, uint64_t size) override {
    return local_.Truncate(path, size);
  }
  Status Rename(const std::string& from, const std::string& to) override {
    return local_.Rename(from, to);
  }
  Result<uint64_t> FreeBytes(const std::string& path) override { return local_.FreeBytes(path); }
  Result<std::unique_ptr<HeldSpace>> HoldSpace(const std::string& path) override {
    return local_.HoldSpace(path);
  }
  Result<std::unique_ptr<FileLock>> Lock(const std::string& path) override {
    return local_.Lock(path);
  }

 private:
  struct Object {
    std::string key;
    uint64_t bytes;
  };

  Status CheckOut(Manifest manifest, const std::string& directory, std::string_view prefix,
                  uint64_t epoch);
  Status Upload(const Chunks& chunks, std::string_view prefix);
  std::optional<Object> Find(const std::string& path);

  FileSystem& local_;
  const std::string directory_;
  ObjectStore& store_;
  ObjectCache& blocks_;

  std::mutex mutex_;
  std::map<std::string, Object> uploaded_;  // By path.
};

// Removes the log and the chunks of a data folder that is not open.
Status RemoveData(const DataFolder& folder);

}  // namespace varve::engine

#pragma once

#include <atomic>

#include "engine/base/file_system.h"

namespace varve::engine::test {

// Fails every change to the disk while it is broken, an append after writing half of it.
class FlakyFileSystem final : public FileSystem {
 public:
  void BreakAfter(int operations) { countdown_ = operations; }
  void Mend() { countdown_ = INT32_MAX; }
  bool broken() const { return countdown_ < 0; }

  Status CreateDirectories(const std::string& path) override {
    return real_.CreateDirectories(path);
  }
  Result<std::vector<std::string>> List(const std::string& path) override {
    return real_.List(path);
  }
  Status SyncDirectory(const std::string&) override { return Pass(); }
  Result<std::unique_ptr<WritableFile>> Create(const std::string& path) override {
    VARVE_TRY(Pass());
    VARVE_ASSIGN(auto file, real_.Create(path));
    return std::make_unique<File>(*this, std::move(file));
  }
  Result<uint64_t> Size(const std::string& path) override { return real_.Size(path); }
  Status ReadAt(const std::string& path, uint64_t offset, std::span<char> out) override {
    return real_.ReadAt(path, offset, out);
  }
  Status Truncate(const std::string& path, uint64_t size) override {
    return real_.Truncate(path, size);
  }
  Status Rename(const std::string& from, const std::string& to) override {
    VARVE_TRY(Pass());
    return real_.Rename(from, to);
  }
  Status Remove(const std::string& path) override {
    VARVE_TRY(Pass());
    return real_.Remove(path);
  }
  Result<std::unique_ptr<FileLock>> Lock(const std::string& path) override {
    return real_.Lock(path);
  }

 private:
  class File final : public WritableFile {
   public:
    File(FlakyFileSystem& owner, std::unique_ptr<WritableFile> real)
        : owner_(owner), real_(std::move(real)) {}
    Status Append(std::string_view bytes) override {
      Status passed = owner_.Pass();
      VARVE_TRY(real_->Append(passed.ok() ? bytes : bytes.substr(0, bytes.size() / 2)));
      return passed;
    }
    Status Sync() override { return owner_.Pass(); }

   private:
    FlakyFileSystem& owner_;
    std::unique_ptr<WritableFile> real_;
  };

  Status Pass() { return --countdown_ < 0 ? Status(StatusCode::kIo, "the disk broke") : Status(); }

  FileSystem& real_ = LocalFileSystem();
  std::atomic<int> countdown_ = INT32_MAX;
};

}  // namespace varve::engine::test

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "engine/base/error.h"
#include "engine/base/file_system.h"

namespace varve::engine {
namespace {

// Measurements are nobody else's business.
constexpr mode_t kFileMode = 0600;
constexpr mode_t kDirectoryMode = 0700;

StatusCode CodeOf(int error) {
  if (error == ENOSPC || error == EDQUOT || error == EFBIG) return StatusCode::kUnavailable;
  return error == ENOENT ? StatusCode::kNotFound : StatusCode::kIo;
}

Status Failure(std::string_view action, std::string_view path, int error = errno) {
  return Error(CodeOf(error), "cannot {} {}: {}", action, path,
               std::generic_category().message(error));
}

// An open file, closed when dropped. For a lock, being open is holding it.
class OpenFile final : public WritableFile, public FileLock, public HeldSpace {
 public:
  static Result<std::unique_ptr<OpenFile>> Open(const std::string& path, int flags) {
    const int descriptor = ::open(path.c_str(), flags | O_CLOEXEC, kFileMode);
    if (descriptor < 0) return Failure("open", path);
    return std::make_unique<OpenFile>(descriptor, path);
  }

  OpenFile(int descriptor, std::string path) : descriptor_(descriptor), path_(std::move(path)) {}
  OpenFile(const OpenFile&) = delete;
  ~OpenFile() override { ::close(descriptor_); }

  int descriptor() const { return descriptor_; }

  Status Append(std::string_view bytes) override {
    while (!bytes.empty()) {
      const ssize_t written = TEMP_FAILURE_RETRY(::write(descriptor_, bytes.data(), bytes.size()));
      if (written < 0) return Failure("write", path_);
      bytes.remove_prefix(written);
    }
    return {};
  }

  Status Sync() override {
    return ::fdatasync(descriptor_) == 0 ? Status() : Failure("sync", path_);
  }

  Status Resize(uint64_t bytes) override {
    const int error =
        bytes > held_bytes_ ? ::posix_fallocate(descriptor_, held_bytes_, bytes - held_bytes_) : 0;
    // Shrinks, or gives back the part that a failed allocation got.
    if (error != 0 || bytes < held_bytes_) VARVE_TRY(Cut(std::min(bytes, held_bytes_)));
    // Under a limit on the size of files there is space, though none can be held.
    if (error == EFBIG)
      return Error(StatusCode::kLimit, "cannot reserve {} bytes in a file", bytes);
    if (error != 0) return Failure("reserve space as", path_, error);
    held_bytes_ = bytes;
    return {};
  }

  Status Cut(uint64_t size) {
    return ::ftruncate(descriptor_, size) == 0 ? Status() : Failure("truncate", path_);
  }

 private:
  const int descriptor_;
  const std::string path_;
  uint64_t held_bytes_ = 0;
};

class Local final : public FileSystem {
 public:
  Status CreateDirectories(const std::string& path) override {
    std::filesystem::path parent;
    for (const std::filesystem::path& name : std::filesystem::path(path)) {
      const std::filesystem::path child = parent / name;
      if (::mkdir(child.c_str(), kDirectoryMode) == 0) {
        VARVE_TRY(SyncDirectory(parent.empty() ? "." : parent.string()));
      } else if (errno != EEXIST) {
        return Failure("create", child.string());
      }
      parent = child;
    }
    return {};
  }

  Result<std::vector<std::string>> List(const std::string& directory) override {
    std::vector<std::string> names;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(directory, error), end; !error && entry != end;
         entry.increment(error)) {
      names.push_back(entry->path().filename());
    }
    if (error) return Failure("list", directory, error.value());
    return names;
  }

  Status SyncDirectory(const std::string& directory) override {
    VARVE_ASSIGN(const auto file, OpenFile::Open(directory, O_RDONLY | O_DIRECTORY));
    return ::fsync(file->descriptor()) == 0 ? Status() : Failure("sync", directory);
  }

  Result<std::unique_ptr<WritableFile>> Create(const std::string& path) override {
    VARVE_ASSIGN(auto file, OpenFile::Open(path, O_WRONLY | O_CREAT | O_TRUNC));
    return file;
  }

  Result<uint64_t> Size(const std::string& path) override {
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0) return Failure("find", path);
    return status.st_size;
  }

  Status ReadAt(const std::string& path, uint64_t offset, std::span<char> out) override {
    VARVE_ASSIGN(const auto file, OpenFile::Open(path, O_RDONLY));
    while (!out.empty()) {
      const ssize_t got =
          TEMP_FAILURE_RETRY(::pread(file->descriptor(), out.data(), out.size(), offset));
      if (got < 0 && errno == EIO) return Damage(path, offset, "the disk cannot read it");
      if (got < 0) return Failure("read", path);
      if (got == 0) return Damage(path, offset, "the file ends too soon");
      out = out.subspan(got);
      offset += got;
    }
    return {};
  }

  Status Overwrite(const std::string& path, uint64_t offset, std::string_view bytes) override {
    VARVE_ASSIGN(const auto file, OpenFile::Open(path, O_WRONLY));
    if (::lseek(file->descriptor(), offset, SEEK_SET) < 0) return Failure("seek in", path);
    VARVE_TRY(file->Append(bytes));
    return file->Sync();
  }

  Status Truncate(const std::string& path, uint64_t size) override {
    VARVE_ASSIGN(const auto file, OpenFile::Open(path, O_WRONLY));
    VARVE_TRY(file->Cut(size));
    return file->Sync();
  }

  Status Rename(const std::string& from, const std::string& to) override {
    return ::rename(from.c_str(), to.c_str()) == 0 ? Status() : Failure("rename", from);
  }

  Status Remove(const std::string& path) override {
    return ::unlink(path.c_str()) == 0 ? Status() : Failure("remove", path);
  }

  Result<uint64_t> FreeBytes(const std::string& directory) override {
    std::error_code error;
    const std::filesystem::space_info space = std::filesystem::space(directory, error);
    if (error) return Failure("measure", directory, error.value());
    return space.available;
  }

  Result<std::unique_ptr<HeldSpace>> HoldSpace(const std::string& path) override {
    VARVE_ASSIGN(auto file, OpenFile::Open(path, O_RDWR | O_CREAT | O_TRUNC));
    VARVE_TRY(Remove(path));
    return file;
  }

  Result<std::unique_ptr<FileLock>> Lock(const std::string& path) override {
    VARVE_ASSIGN(auto file, OpenFile::Open(path, O_RDWR | O_CREAT));
    if (::flock(file->descriptor(), LOCK_EX | LOCK_NB) == 0) return file;
    if (errno != EWOULDBLOCK) return Failure("lock", path);
    return Error(StatusCode::kUnavailable,
                 "the data folder is in use: a server, a backup or a repair holds the lock {}",
                 path);
  }
};

}  // namespace

FileSystem& LocalFileSystem() {
  static Local local;
  return local;
}

}  // namespace varve::engine

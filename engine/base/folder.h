#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "compression/buffer.h"
#include "engine/base/file_system.h"

namespace varve::engine {

// Makes the content durable, but not the name. After a failure it tries to leave no file.
Status WriteWholeFile(FileSystem& file_system, const std::string& path, std::string_view bytes);

// Every file starts with its kind's magic and the version of its format.
struct FileFormat {
  static constexpr size_t kHeaderBytes = 12;

  std::string_view magic;  // Eight bytes.
  uint32_t version;

  void PutHeader(Bytes& out) const;
  // Checks the first bytes of the file at `path`.
  Status CheckHeader(std::string_view bytes, std::string_view path) const;

  // A small file is the header, a checksum and its content.
  Bytes Wrap(std::string_view content) const;
  Result<std::string_view> Unwrap(std::string_view bytes, std::string_view path) const;
};

// Files of one kind, named by number, in a directory of their own.
class NumberedFiles {
 public:
  NumberedFiles(FileSystem& file_system, std::string directory, std::string_view extension)
      : file_system_(file_system), directory_(std::move(directory)), extension_(extension) {}

  FileSystem& file_system() const { return file_system_; }
  const std::string& directory() const { return directory_; }
  std::string PathOf(uint64_t number) const;

  // In rising order. Files with other names are no concern of ours.
  Result<std::vector<uint64_t>> List() const;
  // For a file that nothing needs: a failure is only logged, and the next start tries again.
  void Discard(uint64_t number) const;

 private:
  FileSystem& file_system_;
  std::string directory_;
  std::string_view extension_;
};

// A small checksummed file that is always replaced whole, atomically and durably.
class SmallFile {
 public:
  SmallFile(FileSystem& file_system, std::string directory, std::string_view name,
            FileFormat format);

  const std::string& path() const { return path_; }

  // Fails with kNotFound if the file was never written. Another process may be replacing it.
  Result<std::string> Read() const;

  // Of the whole file's bytes.
  bool IsSound(std::string_view bytes) const;
  bool IsOfLaterVersion(std::string_view bytes) const;

  // Replacing takes two steps. After a failed Prepare the old content stands; after a failed
  // Publish, either may be what a restart finds.
  Status Prepare(std::string_view content) const;
  Status Publish() const;
  Status Replace(std::string_view content) const;
  // The second half of Publish: makes it durable that the name leads to the present content.
  Status SyncName() const { return file_system_.SyncDirectory(directory_); }

 private:
  FileSystem& file_system_;
  std::string directory_;
  std::string path_;
  std::string prepared_path_;
  FileFormat format_;
};

}  // namespace varve::engine

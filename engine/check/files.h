#pragma once

// Access to the files of a folder that may be damaged.

#include <optional>
#include <string>
#include <vector>

#include "engine/store/data_folder.h"

namespace varve::engine {

struct FileImage {
  // Has zeros for any sector that the disk cannot read.
  static Result<FileImage> Read(FileSystem& file_system, const std::string& path);

  Bytes bytes;
  Status unreadable;  // The first such sector.
};

// As NumberedFiles::List, but a directory that does not exist is empty.
Result<std::vector<uint64_t>> NumbersOf(const NumberedFiles& files);

// Whether there is a manifest, a chunk or a log segment.
Result<bool> HoldsData(const DataFolder& folder);
// Fails with kNotFound unless there is.
Status RequireData(const DataFolder& folder);

// Atomic and durable.
Status ReplaceFile(FileSystem& file_system, const std::string& path, std::string_view bytes);

// Copies a file of `folder` durably into `damaged/` there, and returns the copy's path, or nothing
// if there is no such file. The name ends in a hash of the content, so it never replaces another,
// and a second try makes no second copy.
Result<std::optional<std::string>> SetAside(const DataFolder& folder, const std::string& path);

// Where `folder` keeps the steps of its aggregates.
DataFolder StepsOf(const DataFolder& folder);

}  // namespace varve::engine

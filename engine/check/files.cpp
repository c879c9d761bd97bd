#include "engine/check/files.h"

#include <algorithm>

#include "engine/aggregate/step_folder.h"
#include "engine/base/error.h"
#include "engine/base/hash.h"

namespace varve::engine {

Result<FileImage> FileImage::Read(FileSystem& file_system, const std::string& path) {
  constexpr uint64_t kSectorBytes = 4096;
  VARVE_ASSIGN(const uint64_t size, file_system.Size(path));
  FileImage image{Bytes(size)};
  if (file_system.ReadAt(path, 0, image.bytes).ok()) return image;
  for (uint64_t offset = 0; offset < size; offset += kSectorBytes) {
    const std::span sector(&image.bytes[offset], std::min(kSectorBytes, size - offset));
    const Status read = file_system.ReadAt(path, offset, sector);
    if (read.ok()) continue;
    if (read.code() != StatusCode::kCorruption) return read;
    std::ranges::fill(sector, 0);
    if (image.unreadable.ok()) image.unreadable = read;
  }
  return image;
}

Result<std::vector<uint64_t>> NumbersOf(const NumberedFiles& files) {
  Result<std::vector<uint64_t>> numbers = files.List();
  if (numbers.status().code() == StatusCode::kNotFound) return std::vector<uint64_t>();
  return numbers;
}

Result<bool> HoldsData(const DataFolder& folder) {
  const Status manifest = folder.file_system().Size(folder.manifest.path()).status();
  if (manifest.ok()) return true;
  if (manifest.code() != StatusCode::kNotFound) return manifest;
  VARVE_ASSIGN(const std::vector<uint64_t> chunks, NumbersOf(folder.chunks));
  VARVE_ASSIGN(const std::vector<uint64_t> segments, NumbersOf(folder.log));
  return !chunks.empty() || !segments.empty();
}

Status RequireData(const DataFolder& folder) {
  VARVE_ASSIGN(const bool holds_data, HoldsData(folder));
  if (holds_data) return {};
  return Error(StatusCode::kNotFound, "there is no data folder at {}", folder.path);
}

Status ReplaceFile(FileSystem& file_system, const std::string& path, std::string_view bytes) {
  const std::string prepared = path + ".new";
  VARVE_TRY(WriteWholeFile(file_system, prepared, bytes));
  VARVE_TRY(file_system.Rename(prepared, path));
  return file_system.SyncDirectory(path.substr(0, path.rfind('/')));
}

Result<std::optional<std::string>> SetAside(const DataFolder& folder, const std::string& path) {
  const Result<FileImage> image = FileImage::Read(folder.file_system(), path);
  if (image.status().code() == StatusCode::kNotFound) return std::nullopt;
  VARVE_TRY(image.status());
  const std::string_view bytes = image->bytes.view();
  const std::string directory = folder.path + "/damaged";
  std::string copy =
      fmt::format("{}{}.{:016x}", directory, path.substr(path.rfind('/')), Checksum(bytes, 0));
  VARVE_TRY(folder.file_system().CreateDirectories(directory));
  VARVE_TRY(ReplaceFile(folder.file_system(), copy, bytes));
  return copy;
}

DataFolder StepsOf(const DataFolder& folder) {
  return {folder.file_system(), fmt::format("{}/{}", folder.path, StepFolder::kName)};
}

}  // namespace varve::engine

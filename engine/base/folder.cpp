#include "engine/base/folder.h"

#include <algorithm>
#include <charconv>
#include <tuple>

#include "compression/wire.h"
#include "engine/base/error.h"
#include "engine/base/hash.h"
#include "engine/base/logging.h"

namespace varve::engine {
namespace {

constexpr size_t kSmallFileBodyOffset = FileFormat::kHeaderBytes + sizeof(uint64_t);

// The version seeds the checksum, which tells a later format from a damaged number.
std::optional<uint32_t> VerifiedVersionOf(std::string_view small_file, std::string_view magic) {
  if (small_file.size() < kSmallFileBodyOffset || !small_file.starts_with(magic)) return {};
  WireReader reader(small_file.substr(magic.size()));
  const auto version = reader.Fixed<uint32_t>();
  const auto checksum = reader.Fixed<uint64_t>();
  return checksum == Checksum(reader.rest(), version) ? std::optional(version) : std::nullopt;
}

}  // namespace

Status WriteWholeFile(FileSystem& file_system, const std::string& path, std::string_view bytes) {
  VARVE_ASSIGN(const auto file, file_system.Create(path));
  Status written = file->Append(bytes);
  if (written.ok()) written = file->Sync();
  // On a full disk, the part that was written may take all the space there is.
  if (!written.ok()) std::ignore = file_system.Remove(path);
  return written;
}

void FileFormat::PutHeader(Bytes& out) const {
  out.Append(magic);
  PutFixed(version, out);
}

Status FileFormat::CheckHeader(std::string_view bytes, std::string_view path) const {
  if (bytes.size() < kHeaderBytes || !bytes.starts_with(magic)) {
    return Damage(path, 0, "it does not start as a file of its kind does");
  }
  const auto found = LoadFixed<uint32_t>(bytes.data() + magic.size());
  if (found == version) return {};
  return Error(StatusCode::kCorruption,
               "{} has format version {} at offset {}, and this build reads version {}: a newer "
               "Varve wrote it, or it is damaged",
               path, found, magic.size(), version);
}

Bytes FileFormat::Wrap(std::string_view content) const {
  Bytes bytes;
  PutHeader(bytes);
  PutFixed(Checksum(content, version), bytes);
  bytes.Append(content);
  return bytes;
}

Result<std::string_view> FileFormat::Unwrap(std::string_view bytes, std::string_view path) const {
  if (VerifiedVersionOf(bytes, magic) == version) return bytes.substr(kSmallFileBodyOffset);
  VARVE_TRY(CheckHeader(bytes, path));
  return Damage(path, kHeaderBytes, "its checksum does not match");
}

std::string NumberedFiles::PathOf(uint64_t number) const {
  return fmt::format("{}/{:010}{}", directory_, number, extension_);
}

Result<std::vector<uint64_t>> NumberedFiles::List() const {
  VARVE_ASSIGN(const std::vector<std::string> names, file_system_.List(directory_));
  std::vector<uint64_t> numbers;
  for (const std::string& name : names) {
    uint64_t number = 0;
    std::from_chars(name.data(), name.data() + name.size(), number);
    if (PathOf(number) == directory_ + "/" + name) numbers.push_back(number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

void NumberedFiles::Discard(uint64_t number) const {
  const Status removed = file_system_.Remove(PathOf(number));
  if (!removed.ok() && removed.code() != StatusCode::kNotFound) {
    Log(Severity::kWarning, "{}", removed.message());
  }
}

SmallFile::SmallFile(FileSystem& file_system, std::string directory, std::string_view name,
                     FileFormat format)
    : file_system_(file_system),
      directory_(std::move(directory)),
      path_(fmt::format("{}/{}", directory_, name)),
      prepared_path_(path_ + ".new"),
      format_(format) {}

Result<std::string> SmallFile::Read() const {
  // The size may be that of the file before, so only what is read twice alike is damaged.
  for (std::optional<std::string> before;;) {
    VARVE_ASSIGN(const uint64_t size, file_system_.Size(path_));
    std::string bytes(size, '\0');
    const Status read = file_system_.ReadAt(path_, 0, bytes);
    if (read.code() != StatusCode::kCorruption) VARVE_TRY(read);
    const Result<std::string_view> content = read.ok() ? format_.Unwrap(bytes, path_) : read;
    if (content.ok()) return std::string(*content);
    if (std::exchange(before, bytes) == bytes) return content.status();
  }
}

bool SmallFile::IsSound(std::string_view bytes) const {
  return VerifiedVersionOf(bytes, format_.magic) == format_.version;
}

bool SmallFile::IsOfLaterVersion(std::string_view bytes) const {
  return VerifiedVersionOf(bytes, format_.magic) > format_.version;
}

Status SmallFile::Prepare(std::string_view content) const {
  return WriteWholeFile(file_system_, prepared_path_, format_.Wrap(content).view());
}

Status SmallFile::Publish() const {
  VARVE_TRY(file_system_.Rename(prepared_path_, path_));
  return SyncName();
}

Status SmallFile::Replace(std::string_view content) const {
  VARVE_TRY(Prepare(content));
  return Publish();
}

}  // namespace varve::engine

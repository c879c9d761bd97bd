#include "tests/retention/memory_disk.h"

namespace varve::engine::test {
namespace {

bool IsIn(std::string_view directory, std::string_view path) {
  return path.substr(0, path.rfind('/')) == directory;
}

}  // namespace

class MemoryDisk::Writer final : public WritableFile {
 public:
  Writer(MemoryDisk& disk, std::shared_ptr<File> file) : disk_(disk), file_(std::move(file)) {}

  Status Append(std::string_view bytes) override {
    const std::lock_guard lock(disk_.mutex_);
    file_->bytes += bytes;
    disk_.Record();
    return {};
  }
  Status Sync() override {
    const std::lock_guard lock(disk_.mutex_);
    file_->synced = file_->bytes.size();
    disk_.Record();
    return {};
  }

 private:
  MemoryDisk& disk_;
  std::shared_ptr<File> file_;
};

MemoryDisk::MemoryDisk(const DiskImage& image) {
  for (const auto& [path, bytes] : image) {
    names_[path] = std::make_shared<File>(File{bytes, bytes.size()});
  }
  synced_names_ = names_;
}

uint64_t MemoryDisk::bytes() const {
  const std::lock_guard lock(mutex_);
  uint64_t total = 0;
  for (const auto& [path, file] : names_) total += file->bytes.size();
  return total;
}

DiskImage MemoryDisk::Synced() const {
  const std::lock_guard lock(mutex_);
  return Survivors(0, 0);
}

Result<std::vector<std::string>> MemoryDisk::List(const std::string& directory) {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> names;
  for (const auto& [path, file] : names_) {
    if (IsIn(directory, path)) names.push_back(path.substr(directory.size() + 1));
  }
  return names;
}

Status MemoryDisk::SyncDirectory(const std::string& directory) {
  const std::lock_guard lock(mutex_);
  for (const Names& change : std::exchange(unsynced_changes_, {})) {
    IsIn(directory, change.begin()->first) ? Apply(change, synced_names_)
                                           : unsynced_changes_.push_back(change);
  }
  Record();
  return {};
}

Result<std::unique_ptr<WritableFile>> MemoryDisk::Create(const std::string& path) {
  const std::lock_guard lock(mutex_);
  const auto file = std::make_shared<File>();
  ChangeNames({{path, file}});
  return std::make_unique<Writer>(*this, file);
}

Result<uint64_t> MemoryDisk::Size(const std::string& path) {
  const std::lock_guard lock(mutex_);
  VARVE_ASSIGN(const auto file, Find(path));
  return file->bytes.size();
}

Status MemoryDisk::ReadAt(const std::string& path, uint64_t offset, std::span<char> out) {
  const std::lock_guard lock(mutex_);
  VARVE_ASSIGN(const auto file, Find(path));
  if (offset + out.size() > file->bytes.size()) return {StatusCode::kIo, path + " is too short"};
  file->bytes.copy(out.data(), out.size(), offset);
  return {};
}

Status MemoryDisk::Truncate(const std::string& path, uint64_t size) {
  const std::lock_guard lock(mutex_);
  VARVE_ASSIGN(const auto file, Find(path));
  file->bytes.resize(size);
  file->synced = size;
  Record();
  return {};
}

Status MemoryDisk::Rename(const std::string& from, const std::string& to) {
  const std::lock_guard lock(mutex_);
  VARVE_ASSIGN(const auto file, Find(from));
  ChangeNames({{from, nullptr}, {to, file}});
  return {};
}

Status MemoryDisk::Remove(const std::string& path) {
  const std::lock_guard lock(mutex_);
  VARVE_TRY(Find(path).status());
  ChangeNames({{path, nullptr}});
  return {};
}

void MemoryDisk::Apply(const Names& change, Names& names) {
  for (const auto& [path, file] : change) {
    names.erase(path);
    if (file) names.emplace(path, file);
  }
}

std::set<DiskImage> MemoryDisk::SetRecording(bool recording) {
  const std::lock_guard lock(mutex_);
  recording_ = recording;
  return std::exchange(crashes_, {});
}

Result<std::shared_ptr<MemoryDisk::File>> MemoryDisk::Find(const std::string& path) const {
  if (!names_.contains(path)) return Status(StatusCode::kNotFound, path + " does not exist");
  return names_.at(path);
}

void MemoryDisk::ChangeNames(const Names& change) {
  Apply(change, names_);
  unsynced_changes_.push_back(change);
  Record();
}

DiskImage MemoryDisk::Survivors(double name_chance, double bytes_share) const {
  Names names = synced_names_;
  for (const Names& change : unsynced_changes_) {
    if (std::bernoulli_distribution(name_chance)(random_)) Apply(change, names);
  }
  DiskImage image;
  for (const auto& [path, file] : names) {
    std::binomial_distribution<size_t> kept(file->bytes.size() - file->synced, bytes_share);
    image[path] = file->bytes.substr(0, file->synced + kept(random_));
  }
  return image;
}

void MemoryDisk::Record() {
  if (!recording_) return;
  for (const double name_chance : {0.0, 0.5, 1.0}) {
    for (const double bytes_share : {0.0, 0.5, 1.0}) {
      crashes_.insert(Survivors(name_chance, bytes_share));
    }
  }
}

}  // namespace varve::engine::test

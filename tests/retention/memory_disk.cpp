#include "tests/retention/memory_disk.h"

#include "engine/base/error.h"

namespace varve::engine::test {
namespace {

bool IsIn(std::string_view directory, std::string_view path) {
  return path.substr(0, path.rfind('/')) == directory;
}

Status NoSpace(std::string_view action, std::string_view path) {
  return Error(StatusCode::kUnavailable, "cannot {} {}: No space left on device", action, path);
}

Status IoError(std::string_view action, std::string_view path) {
  return Error(StatusCode::kIo, "cannot {} {}: Input/output error", action, path);
}

}  // namespace

class MemoryDisk::Writer final : public WritableFile {
 public:
  // Requires: the disk's lock.
  Writer(MemoryDisk& disk, std::string path, std::shared_ptr<MemoryFile> file)
      : disk_(disk), path_(std::move(path)), file_(std::move(file)) {
    disk_.open_files_.insert(file_);
  }
  ~Writer() override {
    const std::lock_guard lock(disk_.mutex_);
    disk_.open_files_.erase(file_);
  }

  Status Append(std::string_view bytes) override {
    const std::lock_guard lock(disk_.mutex_);
    const bool was_dead = disk_.broken_ && disk_.fault_ == Fault::kCrash;
    Status status = disk_.Begin("write", path_, bytes.size());
    if (!status.ok()) bytes = bytes.substr(0, was_dead ? 0 : disk_.random_() % (bytes.size() + 1));
    const uint64_t room = disk_.Room();
    if (status.ok() && bytes.size() > room) status = NoSpace("write", path_);
    file_->Write(file_->bytes().size(), bytes.substr(0, room));
    disk_.Record();
    return status;
  }
  Status Sync() override {
    const std::lock_guard lock(disk_.mutex_);
    return disk_.SyncFile(*file_, std::exchange(next_sync_, SyncKind::kLaterOfFile), path_);
  }

 private:
  MemoryDisk& disk_;
  const std::string path_;
  const std::shared_ptr<MemoryFile> file_;
  SyncKind next_sync_ = SyncKind::kFirstOfFile;
};

class MemoryDisk::Space final : public HeldSpace {
 public:
  Space(MemoryDisk& disk, std::string path) : disk_(disk), path_(std::move(path)) {}
  ~Space() override {
    const std::lock_guard lock(disk_.mutex_);
    disk_.held_bytes_ -= bytes_;
  }

  Status Resize(uint64_t bytes) override {
    const std::lock_guard lock(disk_.mutex_);
    if (bytes == bytes_) return {};
    VARVE_TRY(disk_.Begin("reserve space as", path_, bytes));
    if (bytes > bytes_ && bytes - bytes_ > disk_.Room()) return NoSpace("reserve space as", path_);
    disk_.held_bytes_ += bytes - std::exchange(bytes_, bytes);
    return {};
  }

 private:
  MemoryDisk& disk_;
  const std::string path_;
  uint64_t bytes_ = 0;
};

class MemoryDisk::HeldLock final : public FileLock {
 public:
  HeldLock(MemoryDisk& disk, std::string path) : disk_(disk), path_(std::move(path)) {}
  ~HeldLock() override {
    const std::lock_guard lock(disk_.mutex_);
    disk_.locks_.erase(path_);
  }

 private:
  MemoryDisk& disk_;
  const std::string path_;
};

MemoryDisk::MemoryDisk(const DiskImage& image, uint64_t seed) : random_(seed) { Load(image); }

uint64_t MemoryDisk::bytes() const {
  const std::lock_guard lock(mutex_);
  uint64_t total = 0;
  for (const auto& [path, file] : names_) total += file->bytes().size();
  return total;
}

uint64_t MemoryDisk::used_bytes() const {
  const std::lock_guard lock(mutex_);
  return UsedBytes();
}

uint64_t MemoryDisk::history() const {
  const std::lock_guard lock(mutex_);
  return history_;
}

DiskImage MemoryDisk::Synced() const {
  const std::lock_guard lock(mutex_);
  return Survivors(0, 0);
}

void MemoryDisk::CutPower() {
  const std::lock_guard lock(mutex_);
  const auto chance = [&] { return static_cast<double>(random_() % 5) / 4; };
  const double name_chance = chance();
  Load(Survivors(name_chance, chance()));
}

void MemoryDisk::SetCapacity(uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  capacity_ = bytes;
}

void MemoryDisk::BreakAfter(int changes, Fault fault, int failures) {
  const std::lock_guard lock(mutex_);
  changes_to_pass_ = changes;
  changes_to_fail_ = failures;
  fault_ = fault;
}

bool MemoryDisk::broken() const {
  const std::lock_guard lock(mutex_);
  return broken_;
}

void MemoryDisk::FailReads() {
  const std::lock_guard lock(mutex_);
  reads_fail_ = true;
}

void MemoryDisk::Mend() {
  const std::lock_guard lock(mutex_);
  changes_to_fail_ = 0;
  broken_ = reads_fail_ = false;
}

void MemoryDisk::IgnoreSyncs(SyncFilter ignored) {
  const std::lock_guard lock(mutex_);
  ignored_ = std::move(ignored);
}

Result<std::vector<std::string>> MemoryDisk::List(const std::string& directory) {
  const std::lock_guard lock(mutex_);
  if (reads_fail_) return IoError("list", directory);
  std::vector<std::string> names;
  for (const auto& [path, file] : names_) {
    if (IsIn(directory, path)) names.push_back(path.substr(directory.size() + 1));
  }
  return names;
}

Status MemoryDisk::SyncDirectory(const std::string& directory) {
  const std::lock_guard lock(mutex_);
  VARVE_TRY(Begin("sync", directory));
  if (ignored_ && ignored_(SyncKind::kOfDirectory, directory)) return {};
  for (const Names& change : std::exchange(unsynced_changes_, {})) {
    IsIn(directory, change.begin()->first) ? Apply(change, synced_names_)
                                           : unsynced_changes_.push_back(change);
  }
  Record();
  return {};
}

Result<std::unique_ptr<WritableFile>> MemoryDisk::Create(const std::string& path) {
  const std::lock_guard lock(mutex_);
  VARVE_TRY(Begin("open", path));
  const auto file = std::make_shared<MemoryFile>();
  ChangeNames({{path, file}});
  return std::make_unique<Writer>(*this, path, file);
}

Result<uint64_t> MemoryDisk::Size(const std::string& path) {
  const std::lock_guard lock(mutex_);
  VARVE_ASSIGN(const auto file, Find(path));
  return file->bytes().size();
}

Status MemoryDisk::ReadAt(const std::string& path, uint64_t offset, std::span<char> out) {
  const std::lock_guard lock(mutex_);
  VARVE_ASSIGN(const auto file, Find(path));
  if (reads_fail_) return IoError("read", path);
  const std::string& bytes = file->bytes();
  if (offset + out.size() > bytes.size()) return Damage(path, offset, "the file ends too soon");
  bytes.copy(out.data(), out.size(), offset);
  return {};
}

Status MemoryDisk::Overwrite(const std::string& path, uint64_t offset, std::string_view bytes) {
  const std::lock_guard lock(mutex_);
  VARVE_ASSIGN(const auto file, Find(path));
  VARVE_TRY(Begin("overwrite", path, bytes.size()));
  file->Write(offset, bytes);
  return SyncFile(*file, SyncKind::kOfEdit, path);
}

Status MemoryDisk::Truncate(const std::string& path, uint64_t size) {
  const std::lock_guard lock(mutex_);
  VARVE_ASSIGN(const auto file, Find(path));
  VARVE_TRY(Begin("truncate", path, size));
  file->Truncate(size);
  return SyncFile(*file, SyncKind::kOfEdit, path);
}

Status MemoryDisk::Rename(const std::string& from, const std::string& to) {
  const std::lock_guard lock(mutex_);
  VARVE_ASSIGN(const auto file, Find(from));
  VARVE_TRY(Begin("rename", from));
  ChangeNames({{from, nullptr}, {to, file}});
  return {};
}

Status MemoryDisk::Remove(const std::string& path) {
  const std::lock_guard lock(mutex_);
  VARVE_TRY(Find(path).status());
  VARVE_TRY(Begin("remove", path));
  ChangeNames({{path, nullptr}});
  return {};
}

Result<uint64_t> MemoryDisk::FreeBytes(const std::string&) {
  const std::lock_guard lock(mutex_);
  return Room();
}

Result<std::unique_ptr<HeldSpace>> MemoryDisk::HoldSpace(const std::string& path) {
  return std::make_unique<Space>(*this, path);
}

Result<std::unique_ptr<FileLock>> MemoryDisk::Lock(const std::string& path) {
  const std::lock_guard lock(mutex_);
  if (!locks_.insert(path).second) return Status(StatusCode::kUnavailable, path + " is in use");
  return std::make_unique<HeldLock>(*this, path);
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

void MemoryDisk::Load(const DiskImage& image) {
  names_.clear();
  for (const auto& [path, bytes] : image) names_[path] = std::make_shared<MemoryFile>(bytes);
  synced_names_ = names_;
  unsynced_changes_.clear();
}

Result<std::shared_ptr<MemoryFile>> MemoryDisk::Find(const std::string& path) const {
  if (!names_.contains(path)) return Status(StatusCode::kNotFound, path + " does not exist");
  return names_.at(path);
}

uint64_t MemoryDisk::UsedBytes() const {
  std::set<std::shared_ptr<MemoryFile>> files = open_files_;
  for (const auto& [path, file] : names_) files.insert(file);
  uint64_t total = held_bytes_;
  for (const auto& file : files) total += file->bytes().size();
  return total;
}

uint64_t MemoryDisk::Room() const {
  return capacity_ == UINT64_MAX ? INT64_MAX : capacity_ - std::min(capacity_, UsedBytes());
}

Status MemoryDisk::Begin(std::string_view action, std::string_view path, uint64_t size) {
  history_ = std::hash<std::string>()(fmt::format("{} {} {} {}", history_, action, path, size));
  if (changes_to_fail_ == 0 || changes_to_pass_-- > 0) return {};
  --changes_to_fail_;
  broken_ = true;
  return fault_ == Fault::kNoSpace ? NoSpace(action, path) : IoError(action, path);
}

Status MemoryDisk::SyncFile(MemoryFile& file, SyncKind kind, const std::string& path) {
  Status status = Begin("sync", path);
  if (!status.ok() && fault_ != Fault::kCrash) file.FailSync(random_);
  if (status.ok() && !(ignored_ && ignored_(kind, path))) file.Sync();
  Record();
  return status;
}

void MemoryDisk::ChangeNames(const Names& change) {
  Apply(change, names_);
  unsynced_changes_.push_back(change);
  Record();
}

DiskImage MemoryDisk::Survivors(double name_chance, double bytes_chance) const {
  Names names = synced_names_;
  for (const Names& change : unsynced_changes_) {
    if (std::bernoulli_distribution(name_chance)(random_)) Apply(change, names);
  }
  DiskImage image;
  for (const auto& [path, file] : names) image[path] = file->Survivor(bytes_chance, random_);
  return image;
}

void MemoryDisk::Record() {
  if (!recording_) return;
  for (const double name_chance : {0.0, 0.5, 1.0}) {
    for (const double bytes_chance : {0.0, 0.5, 1.0}) {
      crashes_.insert(Survivors(name_chance, bytes_chance));
    }
  }
}

}  // namespace varve::engine::test

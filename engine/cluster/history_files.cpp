#include "engine/cluster/history_files.h"

#include "engine/aggregate/step_folder.h"
#include "engine/cluster/remote_chunks.h"

namespace varve::engine {

Status RemoveData(const DataFolder& folder) {
  for (const NumberedFiles* files : {&folder.log, &folder.chunks}) {
    VARVE_TRY(folder.file_system().CreateDirectories(files->directory()));
    VARVE_ASSIGN(const std::vector<uint64_t> numbers, files->List());
    for (const uint64_t number : numbers)
      VARVE_TRY(folder.file_system().Remove(files->PathOf(number)));
  }
  return {};
}

Status HistoryFiles::CheckOut(const History& history, uint64_t epoch) {
  VARVE_TRY(CheckOut(history.samples, directory_, keys::kSamples, epoch));
  return CheckOut(history.steps, StepFolder::PathIn(directory_), keys::kSteps, epoch);
}

Status HistoryFiles::CheckOut(Manifest manifest, const std::string& directory,
                              std::string_view prefix, uint64_t epoch) {
  const DataFolder folder(local_, directory);
  VARVE_TRY(RemoveData(folder));
  manifest.next_chunk = FirstChunkOf(epoch);
  const std::lock_guard lock(mutex_);
  for (const auto& [record, tombstones] : manifest.chunks) {
    uploaded_[folder.chunks.PathOf(record.number)] = {keys::OfChunk(prefix, record.number),
                                                      record.file_bytes};
  }
  return folder.manifest.Replace(manifest.Encode().view());
}

Status HistoryFiles::Upload(const LocalDatabase::Editions& editions) {
  VARVE_TRY(Upload(*editions.samples.chunks, keys::kSamples));
  return editions.steps ? Upload(*editions.steps->chunks, keys::kSteps) : Status();
}

Status HistoryFiles::Upload(const Chunks& chunks, std::string_view prefix) {
  for (const LiveChunk& chunk : chunks) {
    const std::string& path = chunk->file().path();
    if (Find(path)) continue;
    const std::string key = keys::OfChunk(prefix, chunk->record().number);
    VARVE_TRY(UploadChunk(*chunk, key, store_));
    std::unique_lock lock(mutex_);
    uploaded_[path] = {key, chunk->record().file_bytes};
    lock.unlock();
    VARVE_TRY(local_.Remove(path));
  }
  return {};
}

Result<std::vector<std::string>> HistoryFiles::List(const std::string& directory) {
  VARVE_ASSIGN(std::vector<std::string> names, local_.List(directory));
  const std::lock_guard lock(mutex_);
  for (const auto& [path, object] : uploaded_) {
    const size_t slash = path.rfind('/');
    if (path.substr(0, slash) == directory) names.push_back(path.substr(slash + 1));
  }
  return names;
}

Status HistoryFiles::ReadAt(const std::string& path, uint64_t offset, std::span<char> out) {
  Status read = local_.ReadAt(path, offset, out);
  const std::optional<Object> object =
      read.code() == StatusCode::kNotFound ? Find(path) : std::nullopt;
  return object ? blocks_.ReadAt(object->key, object->bytes, offset, out) : read;
}

Status HistoryFiles::Remove(const std::string& path) {
  const std::lock_guard lock(mutex_);
  uploaded_.erase(path);
  return local_.Remove(path);
}

std::optional<HistoryFiles::Object> HistoryFiles::Find(const std::string& path) {
  const std::lock_guard lock(mutex_);
  const auto found = uploaded_.find(path);
  return found == uploaded_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace varve::engine

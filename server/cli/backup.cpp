#include "server/cli/backup.h"

#include <filesystem>

#include "engine/backup/backup.h"
#include "engine/base/error.h"

namespace varve::server {
namespace {

bool LiesIn(const std::string& inner, const std::string& outer) {
  const std::filesystem::path way =
      std::filesystem::relative(std::filesystem::absolute(inner), std::filesystem::absolute(outer));
  return *way.begin() != "..";
}

}  // namespace

Status Backup(const BackupFlags& flags) {
  const auto& [directory, destination] = flags;
  if (directory.empty() || destination.empty())
    return {StatusCode::kInvalid, "the name of a folder is empty"};
  if (LiesIn(destination, directory)) {
    return Error(StatusCode::kInvalid, "the backup {} must lie outside the data folder {}",
                 destination, directory);
  }
  VARVE_ASSIGN(const engine::BackupTally tally,
               engine::BackUp(engine::LocalFileSystem(), directory, destination));
  fmt::print("{} is backed up in {}. Chunks: {}, of which {} new. Bytes: {}, of which {} new.\n",
             directory, destination, tally.chunks, tally.new_chunks, tally.bytes, tally.new_bytes);
  return {};
}

}  // namespace varve::server

#include "server/scrape/discovery.h"

#include <filesystem>

#include "engine/base/logging.h"
#include "server/config/files.h"
#include "server/config/scrape_files.h"
#include "server/config/yaml.h"

namespace varve::server::scrape {

std::optional<std::vector<Target>> Discovery::Refresh(const Jobs& jobs) {
  bool changed = std::exchange(jobs_, jobs) != jobs;
  std::map<const Job*, std::set<std::string>> paths;
  std::set<std::string> listed;
  for (const auto& job : jobs) {
    for (const std::string& pattern : job->target_files) {
      const Result<std::vector<std::string>> found = FindFiles(pattern, job->file);
      if (!found.ok()) {
        Complain(*job, found.status());
        continue;
      }
      for (const std::string& path : *found) {
        if (std::error_code fault; !std::filesystem::exists(path, fault) && !fault) continue;
        paths[job.get()].insert(path);
        if (!listed.insert(path).second) continue;
        const Result<bool> read = Read(path, files_[path]);
        read.ok() ? static_cast<void>(changed |= *read) : Complain(*job, read.status());
      }
    }
  }
  changed |=
      std::erase_if(files_, [&](const auto& file) { return !listed.contains(file.first); }) != 0;
  if (!changed) return std::nullopt;

  std::vector<Target> targets;
  for (const auto& job : jobs) {
    const auto add = [&](const std::vector<Labels>& group) {
      for (const Labels& labels : group) {
        Result<Target> target = Target::Of(job, labels);
        target.ok() ? targets.push_back(*std::move(target)) : Complain(*job, target.status());
      }
    };
    add(job->static_targets);
    for (const std::string& path : paths[job.get()]) add(files_[path].targets);
  }
  return targets;
}

Result<bool> Discovery::Read(const std::string& path, File& file) {
  VARVE_ASSIGN(const std::string text, ReadStart(path, kMaxYamlBytes, "the targets in"));
  if (std::exchange(file.text, text) == text) return false;
  VARVE_ASSIGN(file.targets, ParseTargetFile(text, path));
  return true;
}

void Discovery::Complain(const Job& job, const Status& fault) {
  constexpr size_t kMaxRemembered = 1000;
  const std::string line = fmt::format("job {:?}: {}", job.name, fault.message());
  if (complaints_.size() == kMaxRemembered) complaints_.clear();
  if (complaints_.insert(line).second) LogLine(Severity::kError, line);
}

}  // namespace varve::server::scrape

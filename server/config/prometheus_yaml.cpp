#include "server/config/prometheus_yaml.h"

#include <fmt/format.h>

#include <filesystem>
#include <set>

#include "server/config/files.h"
#include "server/config/yaml.h"
#include "server/protocol/text.h"

namespace varve::server {

const Setting* FindGiven(const Setting& table, std::string_view key) {
  const Setting* found = table.Find(key);
  return found == nullptr || (found->text.empty() && found->parts.empty()) ? nullptr : found;
}

Result<const Setting*> Find(const Setting& table, std::string_view key, Setting::Kind kind) {
  const Setting* found = FindGiven(table, key);
  if (found == nullptr || found->kind == kind) return found;
  const std::string_view wanted =
      kind == Setting::kText   ? "text: put a value that starts with { or [ in quotes"
      : kind == Setting::kList ? "a list, with a dash before each item"
                               : "a mapping, with a line such as team: web for each";
  return found->Fail(fmt::format("{} must be {}", key, wanted));
}

Result<int64_t> ReadDuration(const Setting& table, std::string_view key) {
  VARVE_ASSIGN(const Setting* setting, Find(table, key, Setting::kText));
  if (setting == nullptr) return 0;
  Result<int64_t> duration_ns = query::ParseDuration(setting->text);
  if (duration_ns.ok()) return duration_ns;
  return setting->Fail(fmt::format("{}: {}; write whole numbers with units, as in 30s or 1m30s",
                                   key, duration_ns.status().message()));
}

Status ForEachYamlFile(const Setting& list, std::string_view example, std::string_view role,
                       Config& config,
                       const std::function<Status(const std::string&, const std::string&)>& read) {
  const auto is_path = [](const Setting& item) { return !item.text.empty(); };
  if (list.kind != Setting::kList || !std::ranges::all_of(list.parts, is_path)) {
    return list.Fail(
        fmt::format("{0} must be a list of paths, as in {0} = [{1}]", list.key, example));
  }
  std::set<std::filesystem::path> seen;
  for (const Setting& pattern : list.parts) {
    const Result<std::vector<std::string>> paths = FindFiles(pattern.text, config.path);
    if (!paths.ok()) return pattern.Fail(paths.status().message());
    if (paths->empty()) {
      config.warnings.push_back(pattern.Remark(
          fmt::format("no file matches {}; a relative path starts in this file's folder",
                      Quoted(pattern.text))));
    }
    for (const std::string& path : *paths) {
      std::error_code unresolved;
      const std::filesystem::path real = std::filesystem::canonical(path, unresolved);
      if (!unresolved && !seen.insert(real).second) continue;
      const Result<std::string> yaml = ReadStart(path, kMaxYamlBytes, role);
      if (!yaml.ok()) return pattern.Fail(yaml.status().message());
      VARVE_TRY(read(path, *yaml));
    }
  }
  return {};
}

}  // namespace varve::server

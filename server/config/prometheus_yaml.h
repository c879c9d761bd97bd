// What reading Prometheus's rule files and its configuration have in common. Failures are as for a
// Setting.

#pragma once

#include <functional>

#include "server/config/config.h"
#include "server/config/setting.h"

namespace varve::server {

// As in Prometheus, a key whose value is empty is as good as absent. Both are then null.
const Setting* FindGiven(const Setting& table, std::string_view key);
Result<const Setting*> Find(const Setting& table, std::string_view key, Setting::Kind kind);

Status ForEachItem(const Setting& table, std::string_view key, const auto& read) {
  VARVE_ASSIGN(const Setting* list, Find(table, key, Setting::kList));
  if (list == nullptr) return {};
  for (const Setting& item : list->parts) {
    if (!item.IsNull()) VARVE_TRY(read(item));
  }
  return {};
}

// 0 if it is not given.
Result<int64_t> ReadDuration(const Setting& table, std::string_view key);

// Calls read(path, yaml) once for each file that a list of patterns names. `role` is as for
// ReadStart, and `example` is such a pattern in quotes.
Status ForEachYamlFile(const Setting& list, std::string_view example, std::string_view role,
                       Config& config,
                       const std::function<Status(const std::string&, const std::string&)>& read);

}  // namespace varve::server

#pragma once

#include <set>

#include "server/scrape/job.h"

namespace varve::server::scrape {

// Finds the targets of jobs, in their configuration and in their files. For one thread.
class Discovery {
 public:
  // Nothing if they are as they were. A file that cannot be read keeps the targets that it had, and
  // each fault is logged once.
  std::optional<std::vector<Target>> Refresh(const Jobs& jobs);

 private:
  struct File {
    std::optional<std::string> text;
    std::vector<Labels> targets;
  };

  // Returns whether the file has changed.
  Result<bool> Read(const std::string& path, File& file);
  void Complain(const Job& job, const Status& fault);

  Jobs jobs_;
  std::map<std::string, File> files_;
  std::set<std::string> complaints_;
};

}  // namespace varve::server::scrape

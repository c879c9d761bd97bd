#pragma once

// `varve serve --demo`: a scratch database with something to look at.

#include <filesystem>
#include <thread>
#include <utility>

#include "engine/base/status.h"
#include "engine/database.h"

namespace varve::server {

// A new temporary folder with the demo's configuration. It is removed with this object.
class DemoFolder {
 public:
  static Result<DemoFolder> Create();
  DemoFolder(DemoFolder&& other) noexcept : path_(std::exchange(other.path_, {})) {}
  ~DemoFolder();

  std::filesystem::path data() const { return path_ / "data"; }
  std::filesystem::path config() const { return path_ / "varve.toml"; }

 private:
  explicit DemoFolder(std::filesystem::path path) : path_(std::move(path)) {}

  std::filesystem::path path_;
};

// Writes a month of history, and takes it through the policy and the aggregate. The thread then
// adds live points until it is destroyed, which must be before `database` is.
Result<std::jthread> StartDemo(engine::Database& database);

}  // namespace varve::server

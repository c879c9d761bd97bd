#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <random>

#include "engine/object_store.h"

namespace varve::engine::test {

// An object store that fails when asked to, and may then have done a write all the same.
class MemoryStore final : public ObjectStore {
 public:
  explicit MemoryStore(uint32_t seed) : random_(seed) {}

  std::string NameOf(std::string_view key) const override { return "store/" + std::string(key); }

  Result<Object> Get(std::string_view key) override {
    const std::lock_guard lock(mutex_);
    VARVE_TRY(Mishap());
    const auto found = objects_.find(key);
    if (found == objects_.end()) return Status(StatusCode::kNotFound, NameOf(key));
    return found->second;
  }
  Status ReadAt(std::string_view key, uint64_t offset, std::span<char> out) override {
    VARVE_ASSIGN(const Object object, Get(key));
    object.bytes.copy(out.data(), out.size(), offset);
    return {};
  }
  Result<std::vector<Entry>> List(std::string_view prefix) override {
    const std::lock_guard lock(mutex_);
    VARVE_TRY(Mishap());
    std::vector<Entry> entries;
    for (const auto& [key, object] : objects_) {
      if (key.starts_with(prefix)) entries.push_back({key, object.version});
    }
    return entries;
  }
  Result<std::string> Put(std::string_view key, std::string_view bytes,
                          std::optional<std::string_view> replacing) override {
    const std::lock_guard lock(mutex_);
    VARVE_TRY(Mishap());
    const auto old = objects_.find(key);
    if (replacing && *replacing != (old == objects_.end() ? "" : old->second.version)) {
      return Status(StatusCode::kCanceled, "another version");
    }
    std::string version = std::to_string(++writes_);
    objects_[std::string(key)] = {std::string(bytes), version};
    VARVE_TRY(Mishap());
    return version;
  }
  Status Upload(std::string_view key, uint64_t size, const Content& content) override {
    std::string bytes(size, '\0');
    VARVE_TRY(content(0, bytes));
    return Put(key, bytes, std::nullopt).status();
  }
  Status Remove(std::string_view key) override {
    const std::lock_guard lock(mutex_);
    objects_.erase(std::string(key));
    return Mishap();
  }

  std::atomic<unsigned> failing_percent = 0;

 private:
  Status Mishap() {
    if (random_() % 100 >= failing_percent) return {};
    return {StatusCode::kUnavailable, "the store is down"};
  }

  std::mutex mutex_;
  std::map<std::string, Object, std::less<>> objects_;
  uint64_t writes_ = 0;
  std::minstd_rand random_;
};

}  // namespace varve::engine::test

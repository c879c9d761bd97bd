#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/status.h"

namespace varve::engine {

// What the engine needs of an S3-compatible bucket. Each call sees all that ended before it began.
// Failures name the object: kNotFound if there is none, and kUnavailable for what may pass. A write
// that failed in that way may have taken place. Thread-safe.
class ObjectStore {
 public:
  struct Object {
    std::string bytes;
    std::string version;
  };
  struct Entry {
    std::string key;
    std::string version;
  };
  using Content = std::function<Status(uint64_t offset, std::span<char> out)>;

  virtual ~ObjectStore() = default;

  // For messages. It holds no secret.
  virtual std::string NameOf(std::string_view key) const = 0;

  virtual Result<Object> Get(std::string_view key) = 0;
  // Fills all of `out`, which is not empty.
  virtual Status ReadAt(std::string_view key, uint64_t offset, std::span<char> out) = 0;
  virtual Result<std::vector<Entry>> List(std::string_view prefix) = 0;

  // Returns the new version. With `replacing`, it fails with kCanceled unless the object has that
  // version, where the empty one stands for no object.
  virtual Result<std::string> Put(std::string_view key, std::string_view bytes,
                                  std::optional<std::string_view> replacing) = 0;
  // For an object that may not fit in memory. No part of it is seen before all is.
  virtual Status Upload(std::string_view key, uint64_t size, const Content& content) = 0;
  // Succeeds if there is no such object too.
  virtual Status Remove(std::string_view key) = 0;
};

}  // namespace varve::engine

#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "compression/buffer.h"
#include "engine/snapshot.h"

namespace varve::server::json {

// The items of an array that may be long. Threads may print different items at the same time.
class List {
 public:
  virtual ~List() = default;

  virtual size_t size() const = 0;
  // Roughly what printing the item adds, for splitting the work.
  virtual size_t EstimateBytes(size_t index) const = 0;
  virtual void Append(size_t index, Bytes& out) const = 0;
};

class StringList final : public List {
 public:
  explicit StringList(std::span<const std::string> strings) : strings_(strings) {}

  size_t size() const override { return strings_.size(); }
  size_t EstimateBytes(size_t index) const override { return strings_[index].size() + 3; }
  void Append(size_t index, Bytes& out) const override;

 private:
  std::span<const std::string> strings_;
};

// Each series as the object of its labels.
class LabelSetList final : public List {
 public:
  explicit LabelSetList(std::span<const engine::Series> series) : series_(series) {}

  size_t size() const override { return series_.size(); }
  size_t EstimateBytes(size_t index) const override;
  void Append(size_t index, Bytes& out) const override;

 private:
  std::span<const engine::Series> series_;
};

// What a series' labels usually take, told without a look at them.
inline size_t EstimateLabelBytes(const engine::Tags& tags) { return 24 * (tags.size() + 2); }

}  // namespace varve::server::json

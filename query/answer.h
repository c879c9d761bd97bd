#pragma once

#include <bit>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/base/time.h"
#include "engine/model/label.h"
#include "engine/snapshot.h"

namespace varve::query {

enum class ValueType : uint8_t { kScalar, kString, kVector, kMatrix };

// Stands where a series has no value. It is the staleness marker's bit pattern: a signalling NaN,
// which arithmetic never yields and which is never a sample's value in PromQL.
inline constexpr uint64_t kAbsentBits = 0x7ff0000000000002;
inline constexpr double kAbsent = std::bit_cast<double>(kAbsentBits);
inline bool IsAbsent(double value) { return std::bit_cast<uint64_t>(value) == kAbsentBits; }

// The result of a query. Threads may read one at the same time.
struct Answer {
  struct Series {
    const engine::Label* name = nullptr;  // The label __name__, if there is one.
    engine::Tags tags;                    // The other labels.
    // Of equal size. A value for which IsAbsent() holds is no point; at least one is a point. All
    // series of a range query, or of a vector, share the same `times`. A point may be a histogram.
    std::span<const Timestamp> times;
    std::span<const double> values;

    // Calls visit(const engine::Label&) for each label, __name__ included, in order of name.
    template <typename Visit>
    void ForEachLabel(Visit visit) const {
      const engine::Label* pending = name;
      for (const engine::Label& tag : tags) {
        if (pending != nullptr && tag.name > engine::kNameLabel) {
          visit(*pending);
          pending = nullptr;
        }
        visit(tag);
      }
      if (pending != nullptr) visit(*pending);
    }
  };

  ValueType type = ValueType::kVector;
  // In the order to print. Each series of a vector has one point. A scalar is one such series
  // without labels; so is a string, where only the time counts.
  std::vector<Series> series;
  bool may_hold_histograms = false;
  std::string text;  // A string's value.
  std::vector<std::string> warnings;
  std::vector<std::string> infos;
  engine::ReadAccount account;  // If the request asked for it.
  // Keeps alive what `series` points to.
  std::shared_ptr<const void> storage;
  size_t storage_bytes = 0;
};

// The longest is a subnormal's, or that of a number just above 1e-6: sign, digits, zeros, exponent.
inline constexpr size_t kMaxValueChars = 32;

// Writes a sample's value as the HTTP API spells it, without quotes, and returns the end: the
// shortest digits that read back alike, with an exponent only below 1e-6 or from 1e21; NaN; +Inf.
// Requires: `out` has room for kMaxValueChars.
char* PrintValue(double value, char* out);

}  // namespace varve::query

#pragma once

#include <bit>
#include <span>
#include <string_view>

#include "engine/base/hash.h"
#include "engine/write_batch.h"

namespace varve::server::line {

// Fingerprints the keys of one body. A key is hashed whole, which is fastest. But some senders
// write a row's tags in a new order each time, and the engine would never meet a key twice. Once
// that is seen, keys are hashed tag by tag, and the order makes no difference.
class KeyFingerprints {
 public:
  explicit KeyFingerprints(Fingerprint context) : context_(context) {}

  // `earlier` holds the body's points so far.
  Fingerprint Of(std::string_view key, std::span<const engine::WriteBatch::Point> earlier) {
    // A look at ever fewer lines finds such a sender early, and costs the others nothing.
    if (std::has_single_bit(earlier.size()) && !by_tag_) [[unlikely]] {
      by_tag_ = ReordersTags(key, earlier);
    }
    return context_ + (by_tag_ ? SumOfParts(key) : FingerprintOf(key));
  }

 private:
  static bool ReordersTags(std::string_view key,
                           std::span<const engine::WriteBatch::Point> earlier);
  static Fingerprint SumOfParts(std::string_view key);

  Fingerprint context_;
  bool by_tag_ = false;
};

}  // namespace varve::server::line

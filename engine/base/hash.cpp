#include "engine/base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <functional>
#include <random>

namespace varve {
namespace {

using Secret = std::array<uint32_t, XXH3_SECRET_DEFAULT_SIZE / sizeof(uint32_t)>;

const Secret& ProcessSecret() {
  static const Secret secret = [] {
    Secret drawn;
    std::random_device entropy;
    std::ranges::generate(drawn, std::ref(entropy));
    return drawn;
  }();
  return secret;
}

}  // namespace

Fingerprint FingerprintOf(std::string_view bytes) {
  const XXH128_hash_t hash =
      XXH3_128bits_withSecret(bytes.data(), bytes.size(), ProcessSecret().data(), sizeof(Secret));
  return {hash.low64, hash.high64};
}

Fingerprint FingerprintOf(Fingerprint first, std::string_view second) {
  const std::array pair = {first, FingerprintOf(second)};
  return FingerprintOfArray<Fingerprint>(pair);
}

uint64_t Checksum(std::string_view bytes, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace varve

#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

namespace varve {

// Stands for a byte string in memory: equal fingerprints are taken for equal strings. It has 128
// bits and is keyed with a secret drawn at each start, so a collision can be neither met by chance
// nor prepared. Never stored. Fingerprints add, and a set's fingerprint is its members' sum.
struct Fingerprint {
  uint64_t low = 0;
  uint64_t high = 0;

  bool operator==(const Fingerprint&) const = default;
  Fingerprint& operator+=(Fingerprint other) {
    low += other.low;
    high += other.high;
    return *this;
  }
  friend Fingerprint operator+(Fingerprint a, Fingerprint b) { return a += b; }

  // For hash tables: the bits are already mixed.
  struct Hash {
    size_t operator()(Fingerprint fingerprint) const { return fingerprint.low; }
  };
};

Fingerprint FingerprintOf(std::string_view bytes);

template <typename T>
  requires std::has_unique_object_representations_v<T>
Fingerprint FingerprintOfArray(std::span<const T> values) {
  return FingerprintOf({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
}

// The fingerprint of an ordered pair.
Fingerprint FingerprintOf(Fingerprint first, std::string_view second);

// XXH3-64, the checksum of every stored format.
uint64_t Checksum(std::string_view bytes, uint64_t seed);

}  // namespace varve

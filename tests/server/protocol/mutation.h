#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <string_view>

namespace varve::server::test {

// Seeded choices that are the same with every standard library.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  uint64_t Bits() { return engine_(); }
  size_t Below(size_t bound) { return engine_() % bound; }
  bool OneIn(size_t count) { return Below(count) == 0; }
  auto Pick(const auto& choices) { return choices[Below(std::size(choices))]; }
  void Shuffle(auto& items) {
    for (size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[Below(i)]);
  }

 private:
  std::mt19937_64 engine_;
};

// Damages `bytes` in one place, mostly with one of `telling_bytes`.
inline void Mutate(std::string& bytes, std::string_view telling_bytes, Dice& dice) {
  if (bytes.empty()) return;
  const size_t at = dice.Below(bytes.size());
  const char byte = dice.OneIn(5) ? static_cast<char>(dice.Bits()) : dice.Pick(telling_bytes);
  const size_t kind = dice.Below(16);
  if (kind < 5) {
    bytes[at] = byte;
  } else if (kind < 10) {
    bytes.insert(at, 1, byte);
  } else if (kind < 13) {
    bytes.erase(at, 1 + dice.Below(3));
  } else if (kind < 15) {
    bytes.insert(at, bytes.substr(dice.Below(bytes.size()), 12));
  } else {
    bytes.resize(at);
  }
}

}  // namespace varve::server::test

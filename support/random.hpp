#pragma once

#include <cstdint>
#include <string_view>

// Counter-based randomness: a number is a pure function of its key and its place, so threads,
// slices and resuming cannot change it.

namespace dagweft {

/// A key for the stream `counter` within the stream `key`.
constexpr uint64_t derive_key(uint64_t key, uint64_t counter) {
  uint64_t bits = key + (counter + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

constexpr uint64_t derive_key(uint64_t key, std::string_view name) {
  for (const char letter : name) key = derive_key(key, static_cast<unsigned char>(letter));
  return key;
}

/// In [0, 1). It uses only 32-bit arithmetic, so a loop over `index` vectorizes.
constexpr float random_uniform(uint64_t key, uint32_t index) {
  const auto scramble = [](uint32_t bits) {
    bits = (bits ^ (bits >> 16)) * 0x7feb352dU;
    bits = (bits ^ (bits >> 15)) * 0x846ca68bU;
    return bits ^ (bits >> 16);
  };
  const uint32_t first = scramble(index + static_cast<uint32_t>(key));
  const uint32_t bits = scramble(first ^ static_cast<uint32_t>(key >> 32));
  return static_cast<float>(static_cast<int32_t>(bits >> 8)) * 0x1p-24F;
}

}  // namespace dagweft

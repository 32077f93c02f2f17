#pragma once

#include <array>
#include <cstdint>
#include <iterator>
#include <random>
#include <string>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" size_t LLVMFuzzerMutate(char* data, size_t size, size_t room);

namespace dagweft::fuzz {

/// A mutator's random choices.
class Chance {
 public:
  explicit Chance(uint32_t seed) : random_(seed) {}

  int below(size_t count) { return static_cast<int>(random_() % count); }
  bool one_in(size_t count) { return below(count) == 0; }

  /// A copy of one of the items, of which there must be some.
  auto any_of(const auto& items) { return *std::next(std::begin(items), below(std::size(items))); }

  /// Small, or where sizes overflow.
  int64_t any_integer() {
    if (!one_in(3)) return below(10) - 3;
    const int bits = any_of(std::array{8, 16, 30, 31, 32, 62, 63});
    const auto edge = static_cast<int64_t>((uint64_t{1} << bits) - 1);
    return one_in(4) ? -edge - 1 : edge + (edge < INT64_MAX && one_in(2));
  }

  double any_real() {
    return any_of(std::array{0.0, 0.5, -0.5, 1.5, 1e-45, 1e10, 1e19, 1e39, -1e308});
  }

  /// By libFuzzer, which has the dictionary.
  static std::string changed(std::string text) {
    const size_t size = text.size();
    text.resize(size + 32);
    text.resize(LLVMFuzzerMutate(text.data(), size, text.size()));
    return text;
  }

 private:
  std::mt19937 random_;
};

/// The size of the bytes, or 0 if they do not fit.
inline size_t copy_if_fits(const std::string& bytes, char* out, size_t room) {
  return bytes.size() <= room ? bytes.copy(out, room) : 0;
}

}  // namespace dagweft::fuzz

#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>

namespace dagweft {
class Feed;
}  // namespace dagweft

namespace dagweft::onednn {

/// Signed, unlike `sizeof`, since lengths and offsets are.
inline constexpr int64_t float_bytes = sizeof(float);

/// One call of a kernel: rows [first, first + rows) of its task, on one thread.
struct Slice {
  int64_t first;
  int64_t rows;
  int thread;  ///< The one that makes the call, which no other call uses at the same time.
  bool opens;  ///< Its lane's first slice. It overwrites partial results; later ones add to them.
  void* const* operands;
  void* scratch;
  const Feed* feed;
  int64_t turn;  ///< Of a task that takes several.
  /// For a kernel that prefetches: memory outside the cache that it and the next calls will need.
  std::span<const std::span<const std::byte>> upcoming;

  std::byte* bytes(size_t operand) const { return static_cast<std::byte*>(operands[operand]); }
  float* floats(size_t operand) const { return static_cast<float*>(operands[operand]); }
  int32_t* ints(size_t operand) const { return static_cast<int32_t*>(operands[operand]); }
};

/// Compiled code for slices of one length. Threads share it, so it may write only to the slice's
/// operands and scratch memory. Any thread may get any slice, and two slices of a lane may run at
/// once unless they add to a partial result, so nothing else may carry over between calls.
struct Kernel {
  std::function<void(const Slice&)> run;
  int64_t scratch_bytes = 0;
  std::string implementation = "highway";
  bool prefetches = false;  ///< It is bound by arithmetic, and prefetches `Slice::upcoming`.
};

}  // namespace dagweft::onednn

#pragma once

#include <algorithm>
#include <vector>

#include <dagweft/backend/onednn/primitives/primitive.hpp>
#include <dagweft/backend/planner.hpp>
#include <dagweft/ir/types.hpp>

namespace dagweft::onednn {

/// Divides the scratch memory of a kernel that is made of several calls.
class Scratch {
 public:
  /// An array of floats within it.
  struct Part {
    int64_t offset = 0;

    float* in(const Slice& slice) const { return static_cast<float*>(slice.scratch) + offset; }
  };

  Part reserve(int64_t floats) {
    const Part part{bytes_ / float_bytes};
    bytes_ += round_up(floats * float_bytes, cache_line_bytes);
    return part;
  }

  Part reserve_bytes(int64_t bytes) { return reserve(round_up(bytes, float_bytes) / float_bytes); }

  /// For primitives that run one after another.
  Part reserve_for(const std::vector<Primitive>& primitives) {
    int64_t most = 0;
    for (const Primitive& primitive : primitives) most = std::max(most, primitive.scratch_bytes);
    return reserve_bytes(most);
  }

  int64_t bytes() const { return bytes_; }

 private:
  int64_t bytes_ = 0;
};

}  // namespace dagweft::onednn

#include <dagweft/backend/onednn/kernels/copies.hpp>

#include <cstring>

namespace dagweft::onednn {
namespace {

/// For lengths from `Piece` to twice that: a call to `memcpy` would cost more than they do.
template <int64_t Piece>
void copy_both_ends(Stretches stretches, const float* source, float* target) {
  const int64_t end = stretches.length - Piece;
  for (int64_t done = 0; done < stretches.count; ++done) {
    std::memcpy(target, source, Piece * sizeof(float));
    if constexpr (Piece > 1) std::memcpy(target + end, source + end, Piece * sizeof(float));
    source += stretches.source_stride;
    target += stretches.target_stride;
  }
}

/// Calls `visit(place in the indices, place that it names)`.
template <class Visit>
void for_each_pick(Picks picks, const int32_t* indices, Visit visit) {
  const int64_t per_row = picks.picks * picks.inner;
  for (int64_t row = 0; row < picks.outer; ++row) {
    int64_t inner = 0;
    for (int64_t place = row * per_row; place < (row + 1) * per_row; ++place) {
      const auto index = static_cast<uint32_t>(indices[place]);
      if (index < picks.length) visit(place, (row * picks.length + index) * picks.inner + inner);
      inner = inner + 1 == picks.inner ? 0 : inner + 1;
    }
  }
}

}  // namespace

void copy_stretches(const Stretches& stretches, const float* source, float* target) {
  if (stretches.length == 1) return copy_both_ends<1>(stretches, source, target);
  if (stretches.length <= 4) return copy_both_ends<2>(stretches, source, target);
  if (stretches.length <= 8) return copy_both_ends<4>(stretches, source, target);
  if (stretches.length <= 16) return copy_both_ends<8>(stretches, source, target);
  if (stretches.length <= 32) return copy_both_ends<16>(stretches, source, target);
  for (int64_t done = 0; done < stretches.count; ++done) {
    std::memcpy(target + done * stretches.target_stride, source + done * stretches.source_stride,
                stretches.length * sizeof(float));
  }
}

void gather(const Picks& picks, const float* x, const int32_t* indices, float* y) {
  // Elements may be integers, whose bits a copy of a float need not keep.
  for_each_pick(picks, indices, [=](int64_t place, int64_t source) {
    std::memcpy(y + place, x + source, sizeof(float));
  });
}

void scatter_add(const Picks& picks, const float* g, const int32_t* indices, float* x_grad) {
  for_each_pick(picks, indices, [=](int64_t place, int64_t source) { x_grad[source] += g[place]; });
}

}  // namespace dagweft::onednn

#include <fmt/format.h>

#include <array>

#include <dagweft/ir/ops/families.hpp>
#include <dagweft/ir/ops/rules.hpp>
#include <dagweft/ir/prims.hpp>

namespace dagweft {
namespace {

Types infer_rotate_pairs(const Call& call) {
  for (size_t index = 0; index < call.size(); ++index) {
    require_dtype(call.input(index), DType::float32);
    require_rank_at_least(call.shape(index), 1);
  }
  Constraints& constraints = *call.constraints;
  if (!constraints.match(call.shape(1), call.shape(2))) {
    throw OpError(fmt::format("has cosines {}, but sines {}", to_string(call.shape(1)),
                              to_string(call.shape(2))));
  }
  Shape pairs = call.shape();
  pairs.back() = call.shape(1).back();
  if (!constraints.at_least(call.shape().back(), 2 * pairs.back()) ||
      !constraints.match(broadcast(call.shape(1), pairs, constraints), pairs)) {
    throw OpError(fmt::format("cannot turn {} by angles {}", to_string(call.shape()),
                              to_string(call.shape(1))),
                  "give one angle for each pair of the last axis, so at most half its length");
  }
  return {call.input()};
}

/// The first and the second element of each pair.
std::array<Expr, 2> pair_members(Expr x, const Dim& pairs, bool interleaved) {
  const int64_t last = x.rank() - 1;
  if (!interleaved) return {slice(x, last, 0, pairs), slice(x, last, pairs, 2 * pairs)};
  Shape shape = x.shape();
  shape.back() = pairs;
  shape.emplace_back(2);
  const Expr paired = reshape(slice(x, last, 0, 2 * pairs), shape);
  return {select(paired, last + 1, 0), select(paired, last + 1, 1)};
}

Exprs decompose_rotate_pairs(const Exprs& inputs, const Object& attributes) {
  const Expr x = inputs[0];
  const Expr cosine = inputs[1];
  const Expr sine = inputs[2];
  const bool interleaved = attr::RotatePairs(attributes).interleaved();
  const int64_t last = x.rank() - 1;
  const auto [first, second] = pair_members(x, cosine.dim(-1), interleaved);
  const Exprs members = {first * cosine - second * sine, second * cosine + first * sine};
  Shape shape = x.shape();
  shape.back() = 2 * cosine.dim(-1);
  Exprs parts = interleaved ? Exprs{reshape(stack(members, last + 1), shape)} : members;
  if (!x.constraints().branch_on_at_least(shape.back(), x.dim(-1)))
    parts.push_back(slice(x, last, shape.back(), x.dim(-1)));
  return {reshape(concat(parts, last), x.shape())};
}

Exprs rotate_pairs_gradient(const Backward& b) {
  const Expr cosine = b.inputs[1];
  const bool interleaved = attr::RotatePairs(b.node).interleaved();
  const auto [x1, x2] = pair_members(b.x(), cosine.dim(-1), interleaved);
  const auto [g1, g2] = pair_members(b.g(), cosine.dim(-1), interleaved);
  return {emit(OpId::rotate_pairs, {b.g(), cosine, -b.inputs[2]}, b.node.attributes),
          sum_to(g1 * x1 + g2 * x2, cosine.shape()), sum_to(g2 * x1 - g1 * x2, cosine.shape())};
}

}  // namespace

OpDefs rotation_ops() {
  return {{.name = "rotate_pairs",
           .doc = "Turns pairs of the last axis by given angles, as `rotary_embedding` does by its "
                  "own. `cos` and `sin` are [..., pairs], and broadcast along the other axes. "
                  "Elements beyond those pairs stay as they are.",
           .inputs = {"input", "cos", "sin"},
           .attributes = {Field::boolean("interleaved",
                                         "A pair is two neighbours, and not one from each half.")
                              .defaults_to(false)},
           .traits = {.any_batch_axis = true},
           .infer = infer_rotate_pairs,
           .gradient = rotate_pairs_gradient,
           .decompose = decompose_rotate_pairs}};
}

}  // namespace dagweft

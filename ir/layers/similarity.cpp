#include <cmath>

#include <dagweft/ir/layers/common.hpp>
#include <dagweft/ir/layers/einsum.hpp>
#include <dagweft/ir/layers/families.hpp>
#include <dagweft/ir/prims.hpp>

namespace dagweft {
namespace {

/// `x` is not negative. The slope at 0 may be infinite, and is taken as 0.
Expr power_of_magnitude(Expr x, double exponent) {
  const Expr is_zero = compare(OpId::eq, x, 0);
  const Expr base = where(is_zero, scalar(*x.graph, 1), x);
  return where(is_zero, scalar(*x.graph, 0),
               exponent == 0.5 ? emit(OpId::sqrt, {base})
                               : emit(OpId::pow, {base, scalar(*x.graph, exponent)}));
}

Expr norm_at_least(Expr x, double p, const Sizes& axes, double least) {
  const Expr norm = vector_norm(x, p, axes, true);
  return where(compare(OpId::lt, norm, least), scalar(*x.graph, least), norm);
}

Exprs expand_normalize(Layer& layer) {
  const Expr x = float_input(layer);
  const double p = layer["p"].is_text() ? INFINITY : layer["p"].number();
  Sizes axes = resolve_axes(layer["dim"], x.shape());
  if (axes.empty()) axes = axis_range(0, x.rank());
  return {x / norm_at_least(x, p, axes, layer["eps"].number())};
}

// As an einsum, every row of one input with every row of the other is a matmul.
Exprs expand_cosine_similarity(Layer& layer) {
  const Shape shape = broadcast(float_input(layer, 0).shape(), float_input(layer, 1).shape(),
                                layer.graph.constraints);
  const int64_t axis = resolve_axis(layer["dim"].integer(), shape);
  Exprs vectors;
  Exprs norms;
  for (const Expr x : layer.inputs) {
    Shape own = x.shape();
    own.insert(own.begin(), shape.size() - own.size(), Dim(1));
    own[axis] = shape[axis];
    vectors.push_back(expand(x, own));
    norms.push_back(
        select(norm_at_least(vectors.back(), 2, {axis}, layer["eps"].number()), axis, 0));
  }
  std::string all;
  for (size_t index = 0; index < shape.size(); ++index) all += static_cast<char>('a' + index);
  const std::string kept = std::string(all).erase(axis, 1);
  return {einsum(all + "," + all + "->" + kept, vectors) / norms[0] / norms[1]};
}

Field least_norm_field(double value) {
  return Field::number("eps", "The least norm to divide by.").at_least(0).defaults_to(value);
}

}  // namespace

Expr vector_norm(Expr x, double p, const Sizes& axes, bool keepdim) {
  if (p == 2) return power_of_magnitude(sum(x * x, axes, keepdim), 0.5);
  const Expr magnitude = emit(OpId::abs, {x});
  if (p == 1) return sum(magnitude, axes, keepdim);
  if (std::isinf(p)) return emit(prim::Amax{.dim = axes, .keepdim = keepdim}, {magnitude});
  return power_of_magnitude(sum(power_of_magnitude(magnitude, p), axes, keepdim), 1 / p);
}

OpDefs similarity_layers() {
  return {
      {.name = "normalize",
       .doc = "Divides each vector by its norm, or by `eps` if that is more.",
       .attributes = {Field::number("p", "The exponent of the norm.")
                          .above(0)
                          .one_of({"inf"})
                          .defaults_to(2.0),
                      Field::integers("dim", "The axes that a vector lies along.").defaults_to(1),
                      least_norm_field(1e-12)},
       .expand = expand_normalize},
      {.name = "cosine_similarity",
       .doc = "The cosine of the angle between each pair of vectors. The inputs broadcast, so "
              "[n, 1, d] and [1, m, d] give all n by m pairs.",
       .inputs = {"x1", "x2"},
       .attributes = {Field::integer("dim", "The axis that a vector lies along.").defaults_to(1),
                      least_norm_field(1e-8)},
       .expand = expand_cosine_similarity},
  };
}

}  // namespace dagweft

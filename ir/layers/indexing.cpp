#include <fmt/format.h>

#include <dagweft/ir/layers/common.hpp>
#include <dagweft/ir/layers/families.hpp>
#include <dagweft/ir/ops/scan.hpp>
#include <dagweft/ir/prims.hpp>

namespace dagweft {
namespace {

Exprs expand_index_select(Layer& layer) {
  const Expr index = layer.input(1);
  if (index.rank() != 1) {
    throw OpError(fmt::format("needs a vector of indices, but gets {}", to_string(index.shape())));
  }
  return {emit(prim::Gather{.dim = layer["dim"].integer()}, {layer.x(), index})};
}

Exprs expand_flip(Layer& layer) {
  return {emit(prim::Flip{.dims = resolve_axes(layer["dims"], layer.x().shape(), "dims")},
               layer.inputs)};
}

Exprs expand_roll(Layer& layer) {
  const Expr x = layer.x();
  const bool is_flat = layer["dims"].is_null();
  const Sizes axes = is_flat ? Sizes{0} : layer["dims"].integers();
  const Sizes shifts = layer["shifts"].integers();
  if (shifts.size() != axes.size()) {
    throw OpError(
        fmt::format("has {} `shifts` for {} `dims`", shifts.size(), is_flat ? 0 : axes.size()),
        "give a shift for each axis in `dims`", "shifts");
  }
  const Expr rolled = is_flat ? reshape(x, {product(x.shape())}) : x;
  std::map<int64_t, int64_t> totals;
  for (size_t index = 0; index < axes.size(); ++index)
    totals[resolve_axis(axes[index], rolled.shape(), "dims")] += shifts[index];
  Sizes distinct_axes;
  Sizes distances;
  for (const auto [axis, total] : totals) {
    distinct_axes.push_back(axis);
    distances.push_back(total);
  }
  return {
      reshape(emit(prim::Roll{.dims = distinct_axes, .shifts = distances}, {rolled}), x.shape())};
}

Exprs expand_tile(Layer& layer) {
  Sizes copies = layer["dims"].integers();
  Shape shape = layer.x().shape();
  const size_t rank = std::max(shape.size(), copies.size());
  shape.insert(shape.begin(), rank - shape.size(), Dim(1));
  copies.insert(copies.begin(), rank - copies.size(), 1);
  Expr x = reshape(layer.x(), shape);
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (copies[axis] == 1) continue;
    Shape repeated = shape;
    repeated.insert(repeated.begin() + axis, copies[axis]);
    shape[axis] = shape[axis] * copies[axis];
    x = reshape(expand(unsqueeze(x, axis), repeated), shape);
  }
  return {x};
}

Exprs keep_triangle(Layer& layer, OpId comparison) {
  const Expr x = layer.x();
  require_rank_at_least(x.shape(), 2);
  const Expr diagonals = positions(layer.graph, listable(layer, x.dim(-1))) -
                         unsqueeze(positions(layer.graph, listable(layer, x.dim(-2))), 1);
  return {where(compare(comparison, diagonals, layer["diagonal"].number()), x, 0)};
}

Expr as_number(const Layer& layer) {
  return cast(layer.x(), std::max(layer.x().dtype(), DType::int32));
}

int64_t running_axis(const Layer& layer) {
  return resolve_axis(layer["dim"].integer(), layer.x().shape());
}

}  // namespace

OpDefs indexing_layers() {
  const Field along = Field::integer("dim", "The axis to run along.").required();
  const Field diagonal =
      Field::integer("diagonal", "The last one to keep: 0 is the main one, and 1 that above it.")
          .defaults_to(0);
  return {
      {.name = "index_select",
       .doc = "The places of one axis that a vector of indices names.",
       .inputs = {"input", "index"},
       .attributes = {along},
       .traits = {.view = true},
       .expand = expand_index_select},
      {.name = "flip",
       .doc = "Reverses some axes.",
       .attributes = {Field::integers("dims", "The axes to reverse.").required()},
       .traits = {.view = true, .result = Meaning::as_input},
       .expand = expand_flip},
      {.name = "roll",
       .doc = "Shifts some axes towards their ends. What leaves an end comes back at the start.",
       .attributes = {per_axis_field("shifts", "The places to shift each of `dims` by.",
                                     -largest_size)
                          .required(),
                      Field::integers("dims", "The axes. The flattened input if left out.")},
       .traits = {.view = true, .result = Meaning::as_input},
       .expand = expand_roll},
      {.name = "tile",
       .doc = "Repeats the whole input along its axes.",
       .attributes =
           {per_axis_field("dims", "The copies along each of the last axes.", 1).required()},
       .traits = {.view = true},
       .expand = expand_tile},
      {.name = "tril",
       .doc = "Zeroes each matrix above a diagonal.",
       .attributes = {diagonal},
       .expand = [](Layer& layer) { return keep_triangle(layer, OpId::le); }},
      {.name = "triu",
       .doc = "Zeroes each matrix below a diagonal.",
       .attributes = {diagonal},
       .expand = [](Layer& layer) { return keep_triangle(layer, OpId::ge); }},
      {.name = "cumsum",
       .doc = "The running sum along an axis. Integers stay exact.",
       .attributes = {along},
       .expand = [](Layer& layer) -> Exprs {
         return {emit(prim::Cumsum{.dim = running_axis(layer)}, {as_number(layer)})};
       }},
      {.name = "cumprod",
       .doc = "The running product along an axis.",
       .attributes = {along},
       .expand = [](Layer& layer) -> Exprs {
         return {accumulate_along(as_number(layer), running_axis(layer), OpId::mul)};
       }},
  };
}

}  // namespace dagweft

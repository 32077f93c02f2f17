#include <fmt/format.h>

#include <algorithm>

#include <dagweft/ir/layers/common.hpp>
#include <dagweft/ir/layers/families.hpp>
#include <dagweft/ir/sym_int.hpp>

namespace dagweft {
namespace {

constexpr int64_t left_open = -1;

/// The attribute's lengths, with names resolved and each -1 still in place.
Shape written_shape(const Layer& layer, std::string_view attribute) {
  Shape shape;
  for (const Json& item : layer[attribute].list()) {
    shape.push_back(written_length(layer, item));
    if (item == Json(left_open) || layer.graph.constraints.at_least(shape.back(), 1)) continue;
    throw OpError(fmt::format("cannot make an axis of length {}", shape.back().size),
                  "a length is a positive number, the name of a dimension, or -1", attribute);
  }
  return shape;
}

/// What -1 stands for when `from` is reshaped to `known` and perhaps a -1; nothing if they cannot
/// hold the same elements.
std::optional<Dim> open_length(Shape from, Shape known, bool is_open, Constraints& constraints) {
  // Lengths on both sides cancel, so that a constraint names only the axes that change.
  std::erase_if(known, [&](const Dim& dim) {
    const auto same = std::ranges::find(from, dim);
    if (same == from.end()) return false;
    from.erase(same);
    return true;
  });
  const Dim elements = product(from);
  const Dim wanted = product(known);
  if (!is_open) {
    const bool by_name =
        std::ranges::all_of(from, &Dim::is_plain) && std::ranges::all_of(known, &Dim::is_plain);
    const bool fits = by_name ? elements == wanted : constraints.match(elements, wanted);
    return fits ? std::optional(Dim(1)) : std::nullopt;
  }
  if (!std::ranges::includes(elements.formula().names(), wanted.formula().names())) return {};
  const Dim rest = elements / wanted;
  return constraints.equal(rest * wanted, elements) ? std::optional(rest) : std::nullopt;
}

Exprs expand_reshape(Layer& layer) {
  const Expr x = layer.x();
  const Shape written = written_shape(layer, "shape");
  Shape known = written;
  const size_t open = std::erase(known, Dim(left_open));
  if (open > 1) throw OpError("can work out only one -1 in its shape", {}, "shape");

  if (const std::optional<Dim> rest = open_length(x.shape(), known, open > 0, x.constraints())) {
    Shape shape = written;
    std::ranges::replace(shape, Dim(left_open), *rest);
    return {reshape(x, shape)};
  }
  throw OpError(fmt::format("cannot turn {} into {}", to_string(x.shape()), to_string(written)),
                fmt::format("the input has {} elements, and the new shape has {}{}",
                            to_string(product(x.shape())), open > 0 ? "a multiple of " : "",
                            to_string(product(known))),
                "shape");
}

Exprs expand_flatten(Layer& layer) {
  const Shape& from = layer.x().shape();
  const int64_t first = resolve_axis(layer["start_dim"].integer(), from, "start_dim");
  const int64_t last = resolve_axis(layer["end_dim"].integer(), from, "end_dim");
  if (first > last) throw OpError("has its `start_dim` after its `end_dim`", {}, "start_dim");
  Shape shape(from.begin(), from.begin() + first);
  shape.push_back(product(std::span(from).subspan(first, last - first + 1)));
  shape.insert(shape.end(), from.begin() + last + 1, from.end());
  return {reshape(layer.x(), shape)};
}

Exprs expand_squeeze(Layer& layer) {
  const Shape& from = layer.x().shape();
  const Sizes axes = resolve_axes(layer["dim"], from);
  Shape shape;
  for (int64_t axis = 0; axis < std::ssize(from); ++axis) {
    if (!from[axis].is_one() || !std::ranges::binary_search(axes, axis))
      shape.push_back(from[axis]);
  }
  return {reshape(layer.x(), shape)};
}

/// The place that `dim` gives to a new axis of the first input.
int64_t new_axis(const Layer& layer) {
  const int64_t axis = layer["dim"].integer();
  const int64_t places = layer.x().rank() + 1;
  if (axis >= -places && axis < places) return (axis + places) % places;
  throw OpError(fmt::format("cannot add an axis {} to {}", axis, to_string(layer.x().shape())),
                fmt::format("the places run from {} to {}", -places, places - 1), "dim");
}

Exprs expand_stack(Layer& layer) {
  for (const Expr part : layer.inputs) {
    if (part.constraints().match(part.shape(), layer.x().shape())) continue;
    throw OpError(fmt::format("cannot stack {} with {}", to_string(layer.x().shape()),
                              to_string(part.shape())),
                  "all inputs must have one shape");
  }
  return {stack(layer.inputs, new_axis(layer))};
}

Exprs expand_transpose(Layer& layer) {
  const Expr x = layer.x();
  Sizes axes = axis_range(0, x.rank());
  std::swap(axes[resolve_axis(layer["dim0"].integer(), x.shape(), "dim0")],
            axes[resolve_axis(layer["dim1"].integer(), x.shape(), "dim1")]);
  return {permute(x, axes)};
}

Exprs expand_expand(Layer& layer) {
  const Expr x = layer.x();
  const Shape written = written_shape(layer, "size");
  Shape shape = written;
  bool fits = std::ssize(shape) >= x.rank();
  for (int64_t axis = -1; fits && axis >= -x.rank(); --axis) {
    Dim& dim = shape.end()[axis];
    if (dim.size == left_open) dim = x.dim(axis);
    fits = x.dim(axis).is_one() || x.constraints().match(x.dim(axis), dim);
  }
  if (fits && std::ranges::count(shape, Dim(left_open)) == 0) return {expand(x, shape)};
  throw OpError(fmt::format("cannot expand {} to {}", to_string(x.shape()), to_string(written)),
                "only an axis of length 1 can grow, and new axes go in front", "size");
}

}  // namespace

OpDefs shape_layers() {
  const Traits view = {.view = true, .result = Meaning::as_input};
  const Traits reshaping = {.view = true, .reshapes = true, .result = Meaning::as_input};
  return {
      {.name = "reshape",
       .doc = "The same elements, in row-major order, under another shape.",
       .attributes = {Field::shape("shape",
                                   "Lengths and names of dimensions. One may be -1, for "
                                   "what is left.")
                          .required()},
       .traits = reshaping,
       .expand = expand_reshape},
      {.name = "flatten",
       .doc = "Merges a run of axes into one: by default, all but the batch.",
       .attributes = {Field::integer("start_dim", "The first axis to merge.").defaults_to(1),
                      Field::integer("end_dim", "The last axis to merge.").defaults_to(-1)},
       .traits =
           {.view = true, .reshapes = true, .result = Meaning::as_input, .keeps_columns = true},
       .expand = expand_flatten},
      {.name = "squeeze",
       .doc = "Removes axes of length 1. A named dimension always stays.",
       .attributes = {Field::integers("dim", "The axes to consider. All if left out.")},
       .traits = reshaping,
       .expand = expand_squeeze},
      {.name = "unsqueeze",
       .doc = "Adds an axis of length 1.",
       .attributes = {Field::integer("dim", "The place of the new axis.").required()},
       .traits = reshaping,
       .expand = [](Layer& layer) -> Exprs { return {unsqueeze(layer.x(), new_axis(layer))}; }},
      {.name = "transpose",
       .doc = "Swaps two axes.",
       .attributes = {Field::integer("dim0", "One axis.").required(),
                      Field::integer("dim1", "The other.").required()},
       .traits = view,
       .expand = expand_transpose},
      {.name = "expand",
       .doc = "Repeats axes of length 1, and adds axes in front.",
       .attributes =
           {Field::shape("size", "The shape of the result. -1 keeps an axis.").required()},
       .traits = view,
       .expand = expand_expand},
      {.name = "stack",
       .doc = "Joins inputs of one shape along a new axis.",
       .inputs = {"tensors..."},
       .attributes = {Field::integer("dim", "The place of the new axis.").defaults_to(0)},
       .traits = {.view = true},
       .expand = expand_stack},
  };
}

}  // namespace dagweft

#include <fmt/format.h>

#include <dagweft/ir/layers/common.hpp>
#include <dagweft/ir/layers/families.hpp>
#include <dagweft/ir/ops/pad_and_flip.hpp>
#include <dagweft/ir/prims.hpp>

// Adding elements into zeros by their indices is the gradient of `gather`, so that primitive serves
// all of these.

namespace dagweft {
namespace {

Expr scattered(Expr values, Expr index, int64_t axis, const Dim& length) {
  require_dtype(index.type(), DType::int32, "its index");
  Shape shape = values.shape();
  shape[axis] = length;
  return emit(prim::GatherBackward{.shape = shape, .dim = axis}, {values, index});
}

/// By how much an axis is longer than that of the index, which then covers only its beginning.
int64_t excess_over_index(Expr x, Expr index, int64_t axis, std::string_view role) {
  const Dim& length = x.dim(axis);
  const Dim& covered = index.dim(axis);
  if (length.fixed() && covered.fixed() && length.size > covered.size)
    return length.size - covered.size;
  if (x.constraints().match(length, covered)) return 0;
  throw OpError(fmt::format("has an index {} that does not fit {} {} on axis {}",
                            to_string(index.shape()), role, to_string(x.shape()), axis),
                covered.is_one() ? "an index does not broadcast, so `expand` it"
                                 : "the index has a place for each element of `src`");
}

Exprs expand_scatter_add(Layer& layer) {
  const Expr x = float_input(layer);
  const Expr index = layer.input(1);
  Expr source = layer.input(2);
  require_dtype(source.type(), DType::float32, "`src`");
  const int64_t along = resolve_axis(layer["dim"].integer(), x.shape());
  if (index.rank() != x.rank() || source.rank() != x.rank()) {
    throw OpError(
        fmt::format("needs its index {} and `src` {} to have as many axes as its input {}",
                    to_string(index.shape()), to_string(source.shape()), to_string(x.shape())),
        "`unsqueeze` and `expand` the index; `index_add` takes a vector of indices");
  }
  std::vector<Margin> untouched;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (excess_over_index(source, index, axis, "`src`") > 0)
      source = slice(source, axis, 0, index.dim(axis));
    if (axis != along)
      untouched.push_back({axis, 0, excess_over_index(x, index, axis, "its input")});
  }
  return {x + pad(scattered(source, index, along, x.dim(along)), untouched)};
}

Exprs expand_index_add(Layer& layer) {
  const Expr x = float_input(layer);
  const Expr index = layer.input(1);
  const Expr source = layer.input(2);
  require_dtype(source.type(), DType::float32, "`source`");
  const int64_t along = resolve_axis(layer["dim"].integer(), x.shape());
  if (index.rank() != 1) {
    throw OpError(fmt::format("needs a vector of indices, but gets {}", to_string(index.shape())),
                  "`scatter_add` takes indices that differ between samples");
  }
  Shape wanted = x.shape();
  wanted[along] = index.dim(0);
  if (!x.constraints().match(source.shape(), wanted)) {
    throw OpError(
        fmt::format("needs `source` to be {}, but it is {}", to_string(wanted),
                    to_string(source.shape())),
        fmt::format("that is its input's shape, with a place for each index on axis {}", along));
  }
  const Expr sums = scattered(source, index, along, x.dim(along));
  const double alpha = layer["alpha"].number();
  return {x + (alpha == 1 ? sums : sums * alpha)};
}

Exprs expand_one_hot(Layer& layer) {
  require_dtype(layer.x().type(), DType::int32);
  const int64_t axis = layer.x().rank();
  const Expr index = unsqueeze(layer.x(), axis);
  const Dim classes = positive_length(layer, layer["num_classes"], "num_classes");
  return {
      cast(scattered(full(layer.graph, {index.shape()}, 1), index, axis, classes), DType::int32)};
}

}  // namespace

OpDefs scattering_layers() {
  const Field along = Field::integer("dim", "The axis that the index runs along.").required();
  return {
      {.name = "scatter_add",
       .doc =
           "The input, with each element of `src` added at the place along `dim` that its element "
           "of `index` names. The sums have one order at any number of threads.",
       .inputs = {"input", "index", "src"},
       .attributes = {along},
       .expand = expand_scatter_add},
      {.name = "index_add",
       .doc = "The input, with each slice of `source` along `dim` added at the place that a vector "
              "of indices names. The sums have one order at any number of threads.",
       .inputs = {"input", "index", "source"},
       .attributes = {along, Field::number("alpha", "Multiplies `source`.").defaults_to(1.0)},
       .expand = expand_index_add},
      {.name = "one_hot",
       .doc =
           "Adds a last axis that is 1 at the place that each integer names, and 0 elsewhere. The "
           "result is int32.",
       .attributes =
           {count_field("num_classes", "The length of the new axis.").or_formula().required()},
       .expand = expand_one_hot},
  };
}

}  // namespace dagweft

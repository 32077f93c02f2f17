#include <fmt/format.h>

#include <dagweft/ir/layers/common.hpp>
#include <dagweft/ir/layers/families.hpp>
#include <dagweft/ir/prims.hpp>

namespace dagweft {
namespace {

int64_t sorted_axis(const Layer& layer) {
  return resolve_axis(layer["dim"].integer(), layer.x().shape());
}

/// The first `count` elements in order, and their places. The gradient is that of `gather`.
Exprs first_in_order(const Layer& layer, bool descending, const Dim& count) {
  const Expr x = layer.x();
  const int64_t axis = sorted_axis(layer);
  const Expr places = emit(prim::Argsort{.dim = axis, .descending = descending, .count = count},
                           {cast(x, std::max(x.dtype(), DType::int32))});
  return {emit(prim::Gather{.dim = axis}, {x, places}), places};
}

Exprs expand_sort(Layer& layer) {
  return first_in_order(layer, layer["descending"].boolean(), layer.x().dim(sorted_axis(layer)));
}

Exprs expand_topk(Layer& layer) {
  const int64_t axis = sorted_axis(layer);
  const Dim count = positive_length(layer, layer["k"], "k");
  if (!layer.graph.constraints.at_least(layer.x().dim(axis), count)) {
    throw OpError(fmt::format("cannot take {} elements from axis {} of {}", to_string(count), axis,
                              to_string(layer.x().shape())),
                  {}, "k");
  }
  return first_in_order(layer, layer["largest"].boolean(), count);
}

}  // namespace

OpDefs sorting_layers() {
  const Field along = Field::integer("dim", "The axis to sort along.").defaults_to(-1);
  const Fields ordering = {
      along, Field::boolean("descending", "Start from the largest.").defaults_to(false),
      Field::boolean("stable", "Has no effect: equal elements always keep their order.")};
  return {
      {.name = "sort",
       .doc = "The elements of an axis in order, and the places that they came from. NaN is the "
              "largest.",
       .outputs = {"values", "indices"},
       .attributes = ordering,
       .expand = expand_sort},
      {.name = "argsort",
       .doc = "The `indices` of `sort`.",
       .attributes = ordering,
       .expand = [](Layer& layer) -> Exprs { return {expand_sort(layer)[1]}; }},
      {.name = "topk",
       .doc = "The `k` largest elements of an axis in order, and their places. Of equal elements "
              "the first wins, and NaN is the largest.",
       .outputs = {"values", "indices"},
       .attributes = {count_field("k", "How many to take.").or_formula().required(), along,
                      Field::boolean("largest", "If false, take the smallest.").defaults_to(true),
                      Field::boolean("sorted", "Has no effect: they are always in order.")},
       .expand = expand_topk},
  };
}

}  // namespace dagweft

#include <fmt/format.h>

#include <cmath>

#include <dagweft/ir/layers/common.hpp>
#include <dagweft/ir/layers/families.hpp>

namespace dagweft {
namespace {

Exprs expand_arange(Layer& layer) {
  const Dim start = written_length(layer, layer["start"]);
  const Dim end = written_length(layer, layer["end"]);
  const int64_t step = layer["step"].integer();
  const Dim distance = step < 0 ? start - end : end - start;
  const Dim stride = Dim(step) * (step < 0 ? -1 : 1);
  const Dim count = step == 0 ? Dim(0) : (distance - 1) / stride + 1;
  Constraints& constraints = layer.graph.constraints;
  if (!constraints.at_least(count, 1) || !constraints.within_limit(count, longest_listed_axis)) {
    throw OpError(fmt::format("would make {} numbers from {} to {} in steps of {}",
                              std::max<int64_t>(count.size, 0), start.size, end.size, step),
                  fmt::format("it can make from 1 to {}", longest_listed_axis));
  }
  if (start == Dim(0) && step == 1) return {positions(layer.graph, end)};
  const Expr places = positions(layer.graph, count);
  return {places * whole_scalar(layer.graph, step) +
          length_scalar(layer.graph, start, DType::int32)};
}

Exprs expand_full(Layer& layer) {
  const DType dtype = parse_dtype(layer["dtype"].text());
  const Shape shape = positive_lengths(layer, "size");
  const Json& written = layer["fill_value"];
  if (written.is_text()) {
    const Expr length = length_scalar(layer.graph, written_length(layer, written), DType::int32);
    return {expand(cast(length, dtype), shape)};
  }
  const double value = written.number();
  if (dtype == DType::int32 && (value != std::trunc(value) || std::abs(value) > INT32_MAX)) {
    throw OpError(fmt::format("cannot hold {} as int32", value), {}, "fill_value");
  }
  return {full(layer.graph, {shape, dtype}, dtype == DType::boolean ? value != 0 : value)};
}

}  // namespace

OpDefs creation_layers() {
  return {
      {.name = "arange",
       .doc = "The int32 vector `start`, `start + step`, and so on, up to `end`.",
       .inputs = {},
       .attributes = {Field::integer("start", "The first number.").or_formula().defaults_to(0),
                      Field::integer("end", "The first that is left out.").or_formula().required(),
                      Field::integer("step", "It may be negative.").defaults_to(1)},
       .expand = expand_arange},
      {.name = "full",
       .doc = "One value everywhere.",
       .inputs = {},
       .attributes = {Field::shape("size", "The shape of the result.").required(),
                      Field::number("fill_value", "The value.").or_formula().required(),
                      Field::text("dtype", "The type of the result.")
                          .one_of({"float32", "int32", "bool"})
                          .defaults_to("float32")},
       .expand = expand_full},
  };
}

}  // namespace dagweft

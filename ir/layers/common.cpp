#include <dagweft/ir/layers/common.hpp>

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <utility>

namespace dagweft {

Field count_field(std::string_view name, std::string_view doc) {
  return Field::integer(name, doc).at_least(1).at_most(largest_size);
}

Field per_axis_field(std::string_view name, std::string_view doc, int64_t least) {
  return Field::integers(name, doc).at_least(static_cast<double>(least)).at_most(largest_size);
}

Field bias_field() { return Field::boolean("bias", "Learn a bias to add.").defaults_to(true); }

Field probability_field(std::string_view name, std::string_view doc, double fallback) {
  return Field::number(name, doc).at_least(0).at_most(1).defaults_to(fallback);
}

OpDef elementwise_layer(std::string_view name, std::string_view doc, Fields attributes,
                        Exprs (*rule)(Layer&)) {
  return {.name = name,
          .doc = doc,
          .attributes = std::move(attributes),
          .traits = {.elementwise = true},
          .expand = rule};
}

OpDef pairwise_layer(std::string_view name, std::string_view doc, Exprs (*rule)(Layer&)) {
  OpDef op = elementwise_layer(name, doc, {}, rule);
  op.inputs = {"input", "other"};
  return op;
}

Dim written_length(const Layer& layer, const Json& written) {
  return written.is_text() ? layer.named_dim(written.text()) : Dim(written.integer());
}

Dim positive_length(const Layer& layer, const Json& written, std::string_view attribute) {
  Dim length = written_length(layer, written);
  if (layer.graph.constraints.at_least(length, 1)) return length;
  throw OpError(fmt::format("cannot make an axis of length {}", length.size),
                written.is_text() ? fmt::format("that is `{}` here", written.text()) : "",
                attribute);
}

Shape positive_lengths(const Layer& layer, std::string_view attribute) {
  Shape shape;
  for (const Json& length : layer[attribute].list())
    shape.push_back(positive_length(layer, length, attribute));
  return shape;
}

Expr whole_scalar(Graph& graph, int64_t value) {
  return full(graph, {.dtype = DType::int32}, static_cast<double>(value));
}

Expr float_input(const Layer& layer, size_t index) {
  require_dtype(layer.input(index).type(), DType::float32);
  return layer.input(index);
}

Expr spatial_input(const Layer& layer, int64_t axes) {
  constexpr std::array names = {"length", "height, width", "depth, height, width"};
  const Expr x = float_input(layer);
  if (x.rank() == axes + 2) return x;
  throw OpError(fmt::format("needs [batch, channels, {}], but gets {}", names.at(axes - 1),
                            to_string(x.shape())),
                x.rank() == axes + 1
                    ? R"(add an axis of one channel with {"op": "unsqueeze", "dim": 1})"
                    : "`reshape` the input");
}

Expr sequence_input(const Layer& layer, size_t index) {
  const Expr x = layer.input(index);
  if (x.rank() == 3) return float_input(layer, index);
  std::string help;
  if (x.rank() == 2 && x.dtype() == DType::int32)
    help = "turn tokens into features with `embedding`";
  if (x.rank() == 2 && x.dtype() == DType::float32) {
    help = R"(add an axis of one feature with {"op": "unsqueeze", "dim": 2})";
  }
  throw OpError(fmt::format("needs [batch, time, features], but gets {}", to_string(x.type())),
                help);
}

void require_one_for_each_axis(std::string_view attribute, size_t given, int64_t axes) {
  if (given == 1 || std::cmp_equal(given, axes)) return;
  throw OpError(fmt::format("works on {} spatial {}, but its `{}` has {} numbers", axes,
                            axes == 1 ? "axis" : "axes", attribute, given),
                "give one number for each axis, or one for all", attribute);
}

Sizes per_axis(const Layer& layer, std::string_view attribute, int64_t axes) {
  const Sizes values = layer[attribute].integers();
  require_one_for_each_axis(attribute, values.size(), axes);
  return values.size() == 1 ? Sizes(axes, values[0]) : values;
}

int64_t fixed_length(Expr x, int64_t axis) {
  const Dim& dim = x.dim(axis);
  if (dim.fixed()) return dim.size;
  throw OpError(fmt::format("needs a fixed length on axis {} of {} to size its weights", axis,
                            to_string(x.shape())),
                fmt::format("`{}` may differ from one run to the next", to_string(dim)));
}

int64_t head_width(const Layer& layer, int64_t features) {
  const int64_t heads = layer["num_heads"].integer();
  if (features % heads == 0) return features / heads;
  throw OpError(fmt::format("cannot split {} features among {} heads", features, heads),
                "`num_heads` must divide the length of the last axis", "num_heads");
}

Object constant_init(double value) { return {{"type", "constant"}, {"value", value}}; }

Object fan_in_init(int64_t fan_in) {
  const double bound = 1 / std::sqrt(static_cast<double>(fan_in));
  return {{"type", "uniform"}, {"a", -bound}, {"b", bound}};
}

Expr expand_matrices(Expr x, Shape leading) {
  leading.insert(leading.end(), {x.dim(-2), x.dim(-1)});
  return expand(x, leading);
}

Dim listable(const Layer& layer, const Dim& length) {
  if (layer.graph.constraints.within_limit(length, longest_listed_axis)) return length;
  throw OpError(fmt::format("takes no axis longer than {}", longest_listed_axis));
}

}  // namespace dagweft

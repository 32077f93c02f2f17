#include <dagweft/ir/ops/rules.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/ir/attributes.hpp>

namespace dagweft {

int64_t resolve_axis(int64_t axis, const Shape& shape, std::string_view attribute) {
  const int64_t rank = std::ssize(shape);
  if (axis >= -rank && axis < rank) return axis < 0 ? axis + rank : axis;
  throw OpError(fmt::format("finds no axis {} in {}", axis, to_string(shape)),
                rank == 0 ? "" : fmt::format("the axes run from {} to {}", -rank, rank - 1),
                attribute);
}

Sizes resolve_axes(const Json& axes, const Shape& shape, std::string_view attribute) {
  if (axes.is_null()) return axis_range(0, std::ssize(shape));
  Sizes resolved = axes.integers();
  for (int64_t& axis : resolved) axis = resolve_axis(axis, shape, attribute);
  std::ranges::sort(resolved);
  const auto repeated = std::ranges::adjacent_find(resolved);
  if (repeated == resolved.end()) return resolved;
  throw OpError(fmt::format("is given axis {} twice", *repeated), {}, attribute);
}

Sizes reduced_axes(const Node& reduction, const Shape& input) {
  const std::optional<Sizes> axes = attr::Sum(reduction).dim();
  return resolve_axes(axes ? Json(*axes) : Json(), input);
}

Shape broadcast(const Shape& a, const Shape& b, Constraints& constraints) {
  Shape result = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  Dim* dim = result.data() + (result.size() - shorter.size());
  for (const Dim& other : shorter) {
    if (dim->is_one()) *dim = other;
    if (!other.is_one() && !constraints.match(*dim, other)) {
      throw OpError(fmt::format("cannot combine {} with {}", to_string(a), to_string(b)));
    }
    // Of two equal lengths, such as `2 * (time / 2)` and `time`, the name is the simpler.
    if (!dim->is_plain() && !other.name().empty()) *dim = other;
    ++dim;
  }
  return result;
}

Shape broadcast_inputs(const Call& call) {
  Shape shape = call.shape();
  for (size_t index = 1; index < call.size(); ++index)
    shape = broadcast(shape, call.shape(index), *call.constraints);
  return shape;
}

DType promoted_dtype(const Call& call) {
  DType dtype = DType::boolean;
  for (size_t index = 0; index < call.size(); ++index) {
    dtype = std::max(dtype, call.input(index).dtype);
  }
  return dtype;
}

void require_dtype(const TensorType& type, DType dtype, std::string_view role) {
  if (type.dtype == dtype) return;
  throw OpError(
      fmt::format("needs {} to be {}, not {}", role, to_string(dtype), to_string(type.dtype)),
      fmt::format(R"(declare it with "dtype": "{}", or `cast` it)", to_string(dtype)));
}

void require_rank_at_least(const Shape& shape, int64_t rank) {
  if (std::ssize(shape) >= rank) return;
  throw OpError(fmt::format("needs at least {} {}, but gets {}", rank, rank == 1 ? "axis" : "axes",
                            to_string(shape)));
}

Types same_as_input(const Call& call) { return {call.input()}; }

Types float_like_input(const Call& call) {
  require_dtype(call.input(), DType::float32);
  return {call.input()};
}

Types broadcast_to_float(const Call& call) { return {{broadcast_inputs(call)}}; }

Types stated_shape(const Call& call) {
  const Json& dtype = call.node.attributes["dtype"];
  return {{shape_from_json(call.node.attributes["shape"]),
           dtype.is_null() ? call.input().dtype : parse_dtype(dtype.text())}};
}

Field shape_attribute() { return Field::shape("shape", "Of the result.").required(); }

OpDef float_function(std::string_view name, std::string_view doc,
                     Exprs (*gradient)(const Backward&)) {
  return {.name = name,
          .doc = doc,
          .traits = {.elementwise = true},
          .infer = broadcast_to_float,
          .gradient = gradient};
}

}  // namespace dagweft

#include <dagweft/ir/ops/window.hpp>

#include <fmt/format.h>

#include <dagweft/ir/ops/families.hpp>
#include <dagweft/ir/ops/rules.hpp>
#include <dagweft/ir/prims.hpp>

namespace dagweft {
namespace {

/// Along one axis. It bounds the memory that a backend needs for a table.
constexpr int64_t most_taps = int64_t{1} << 25;

/// One axis of a node, in the direction that its rule describes.
struct WindowedAxis {
  const Json& rule;
  int64_t from;
  int64_t to;
};

std::vector<WindowedAxis> windowed_axes(const Node& node, const Shape& input, const Shape& output) {
  const Json::List& rules = attr::WindowMax(node).windows().list();
  const bool has_axis = node.is(OpId::resample);
  if (input.size() != output.size() || rules.size() != (has_axis ? 1 : input.size() - 2)) {
    throw OpError(fmt::format("has no windows from {} to {}", to_string(input), to_string(output)));
  }
  std::vector<WindowedAxis> axes;
  int64_t axis = has_axis ? attr::Resample(node).dim() : 2;
  for (const Json& rule : rules) {
    axes.push_back({rule, input.at(axis).size, output.at(axis).size});
    if (has_axis && attr::Resample(node).transposed()) std::swap(axes.back().from, axes.back().to);
    ++axis;
  }
  return axes;
}

Types infer_windowed(const Call& call) {
  require_dtype(call.input(), DType::float32);
  Types types = stated_shape(call);
  for (const auto& [rule, from, to] : windowed_axes(call.node, call.shape(), types[0].shape)) {
    check_window_rule(rule, from, to);
    const int64_t taps = count_taps(rule, from, to);
    if (taps <= most_taps) continue;
    throw OpError(
        fmt::format("would read {} windows of {} along one axis, past the limit of {} in all", to,
                    taps / to, most_taps));
  }
  return types;
}

Types infer_window_max_backward(const Call& call) {
  for (const auto& [rule, from, to] : windowed_axes(call.node, call.shape(1), call.shape(0))) {
    check_window_rule(rule, from, to);
  }
  return stated_shape(call);
}

Exprs resample_gradient(const Backward& b) {
  const attr::Resample forward(b.node);
  const int64_t axis = forward.dim();
  return {resample(b.g(), axis, forward.windows().list()[0].object(), b.x().dim(axis),
                   !forward.transposed())};
}

Exprs window_max_gradient(const Backward& b) {
  return {emit(
      prim::WindowMaxBackward{.windows = attr::WindowMax(b.node).windows(), .shape = b.x().shape()},
      {b.g(), b.x()})};
}

Expr emit_window_max(Expr x, const Json::List& rules, const Shape& result) {
  return emit(prim::WindowMax{.windows = rules, .shape = result}, {x});
}

/// Whether large windows overlap so much that a pass for each axis reads under half as much.
bool is_quicker_by_axes(const Shape& input, const Json::List& rules, const Shape& result) {
  double at_once = 1;
  double by_axes = 0;
  double places = static_cast<double>(product(sizes_of({input.begin() + 2, input.end()})));
  for (size_t axis = input.size(); axis-- > 2;) {
    const auto taps =
        static_cast<double>(count_taps(rules[axis - 2], input[axis].size, result[axis].size));
    places /= static_cast<double>(input[axis].size);
    at_once *= taps;
    by_axes += places * taps;
    places *= static_cast<double>(result[axis].size);
  }
  return 2 * by_axes < at_once;
}

}  // namespace

Expr resample(Expr x, int64_t axis, const Object& rule, const Dim& length, bool transposed) {
  Shape shape = x.shape();
  axis = resolve_axis(axis, shape);
  shape[axis] = length;
  return emit(
      prim::Resample{
          .dim = axis, .windows = Json::List(1, rule), .transposed = transposed, .shape = shape},
      {x});
}

Expr window_max(Expr x, const Json::List& rules, const Shape& result) {
  if (!is_quicker_by_axes(x.shape(), rules, result)) return emit_window_max(x, rules, result);
  // The last axis goes first, so that the first of equal maxima still takes the gradient.
  for (int64_t axis = x.rank() - 1; axis >= 2; --axis) {
    Json::List along(rules.size(), Object{{"type", "sliding"}});
    along[axis - 2] = rules[axis - 2];
    Shape shape = x.shape();
    shape[axis] = result[axis];
    x = emit_window_max(x, along, shape);
  }
  return x;
}

Windows windows_of(const Node& node, int64_t axis, int64_t from, int64_t to) {
  const Json::List& rules = attr::WindowMax(node).windows().list();
  if (!node.is(OpId::resample)) return tabulate_windows(rules.at(axis - 2), from, to);
  if (!attr::Resample(node).transposed()) return tabulate_windows(rules[0], from, to);
  return transposed(tabulate_windows(rules[0], to, from), to);
}

int64_t count_taps(const Graph& graph, const Node& node) {
  if (!node.is(OpId::resample) && !node.is(OpId::window_max)) return 0;
  const Call call{graph, node};
  int64_t taps = 0;
  for (const auto& [rule, from, to] : windowed_axes(node, call.shape(), call.output().shape)) {
    taps += count_taps(rule, from, to);
  }
  return taps;
}

OpDefs window_ops() {
  const Field windows = Field::any("windows", "A window rule for each axis.").required();
  return {
      {.name = "resample",
       .doc = "A sparse linear map along one axis.",
       .attributes = {Field::integer("dim", "").required(), windows,
                      Field::boolean("transposed", "").defaults_to(false), shape_attribute()},
       .traits = {.internal = true},
       .infer = infer_windowed,
       .gradient = resample_gradient},
      {.name = "window_max",
       .doc = "The maximum of each window of the spatial axes.",
       .attributes = {windows, shape_attribute()},
       .traits = {.internal = true},
       .infer = infer_windowed,
       .gradient = window_max_gradient},
      {.name = "window_max_backward",
       .doc = "Adds each element of the gradient to the place of its window's first maximum.",
       .inputs = {"gradient", "input"},
       .attributes = {windows, shape_attribute()},
       .traits = {.internal = true},
       .infer = infer_window_max_backward},
  };
}

}  // namespace dagweft

#include <dagweft/ir/ops/window.hpp>

#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/ops/families.hpp>
#include <dagweft/ir/ops/rules.hpp>

namespace dagweft {
namespace {

/// Each window becomes `[index, weight, index, weight, ...]`.
Json to_json(const Windows& windows) {
  Json::List table;
  for (const std::vector<Tap>& window : windows) {
    Json::List taps;
    for (const Tap& tap : window) taps.insert(taps.end(), {tap.index, tap.weight});
    table.emplace_back(std::move(taps));
  }
  return table;
}

Types infer_float_shape(const Call& call) {
  require_dtype(call.input(), DType::float32);
  return stated_shape(call);
}

Exprs resample_gradient(const Backward& b) {
  const int64_t axis = attr::Resample(b.node).dim();
  const Dim& length = b.x().dim(axis);
  return {resample(b.g(), axis, transposed(windows_of(b.node), length.size), length)};
}

Exprs window_max_gradient(const Backward& b) {
  return {
      emit(OpId::window_max_backward, {b.g(), b.x()},
           {{"windows", attr::WindowMax(b.node).windows()}, {"shape", to_json(b.x().shape())}})};
}

Expr emit_window_max(Expr x, const std::vector<Windows>& windows, const Shape& result) {
  Json::List tables;
  for (const Windows& table : windows) tables.push_back(to_json(table));
  return emit(OpId::window_max, {x}, {{"windows", tables}, {"shape", to_json(result)}});
}

/// Whether large windows overlap so much that a pass for each axis reads under half as much.
bool is_quicker_by_axes(const Shape& input, const std::vector<Windows>& windows) {
  double at_once = 1;
  double by_axes = 0;
  double places = static_cast<double>(product(std::span(input).subspan(2)).size);
  for (size_t axis = windows.size(); axis-- > 0;) {
    double taps = 0;
    for (const std::vector<Tap>& window : windows[axis]) taps += static_cast<double>(window.size());
    places /= static_cast<double>(input[axis + 2].size);
    at_once *= taps;
    by_axes += places * taps;
    places *= static_cast<double>(windows[axis].size());
  }
  return 2 * by_axes < at_once;
}

Windows unchanged(int64_t length) {
  Windows windows;
  for (int64_t index = 0; index < length; ++index) windows.push_back({{index}});
  return windows;
}

}  // namespace

Windows transposed(const Windows& windows, int64_t input_length) {
  Windows result(input_length);
  for (int64_t reader = 0; reader < std::ssize(windows); ++reader) {
    for (const Tap& tap : windows[reader]) result[tap.index].push_back({reader, tap.weight});
  }
  return result;
}

Expr resample(Expr x, int64_t axis, const Windows& windows, const Dim& length) {
  Shape shape = x.shape();
  axis = resolve_axis(axis, shape);
  shape[axis] = length;
  return emit(
      OpId::resample, {x},
      {{"dim", axis}, {"windows", Json::List{to_json(windows)}}, {"shape", to_json(shape)}});
}

Expr window_max(Expr x, const std::vector<Windows>& windows, const Shape& result) {
  if (!is_quicker_by_axes(x.shape(), windows)) return emit_window_max(x, windows, result);
  // With the last axis first, the first of equal maxima still takes the gradient.
  for (int64_t axis = x.rank() - 1; axis >= 2; --axis) {
    std::vector<Windows> along;
    for (int64_t other = 2; other < x.rank(); ++other) {
      along.push_back(other == axis ? windows[axis - 2] : unchanged(x.dim(other).size));
    }
    Shape shape = x.shape();
    shape[axis] = result[axis];
    x = emit_window_max(x, along, shape);
  }
  return x;
}

Windows windows_of(const Node& node, size_t table) {
  Windows windows;
  for (const Json& window : attr::WindowMax(node).windows().list().at(table).list()) {
    std::vector<Tap>& taps = windows.emplace_back();
    const Json::List& pairs = window.list();
    for (size_t at = 0; at < pairs.size(); at += 2) {
      taps.push_back({pairs[at].integer(), pairs[at + 1].number()});
    }
  }
  return windows;
}

OpDefs window_ops() {
  const Field windows = Field::any("windows", "Tables of what each output index reads.").required();
  return {
      {.name = "resample",
       .doc = "A sparse linear map along one axis.",
       .attributes = {Field::integer("dim", "").required(), windows, shape_attribute()},
       .traits = {.internal = true},
       .infer = infer_float_shape,
       .gradient = resample_gradient},
      {.name = "window_max",
       .doc = "The maximum of each window of the spatial axes.",
       .attributes = {windows, shape_attribute()},
       .traits = {.internal = true},
       .infer = infer_float_shape,
       .gradient = window_max_gradient},
      {.name = "window_max_backward",
       .doc = "Adds each element of the gradient to the place of its window's first maximum.",
       .inputs = {"gradient", "input"},
       .attributes = {windows, shape_attribute()},
       .traits = {.internal = true},
       .infer = stated_shape},
  };
}

}  // namespace dagweft

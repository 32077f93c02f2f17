// Pooling and interpolation. Each takes ONNX's own op where that computes the same at every size.
// What is left goes by its tables of windows, which hold for one size only.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include <dagweft/interop/export/rules.hpp>
#include <dagweft/ir/ops/window.hpp>

namespace dagweft::interop::exporter {
namespace {

/// The windows of one axis, as a new axis after it, and the weight of each element of theirs.
std::pair<Wire, Array> gather_windows(const Use& use, const Wire& x, int64_t axis, size_t table) {
  use.translation.bake(use.shape()[axis]);
  const Windows windows = windows_of(use.graph().producer(use.outputs[0]), table);
  const auto taps = std::ssize(std::ranges::max(windows, {}, &std::vector<Tap>::size));
  Array indices({std::ssize(windows), taps}, DType::int32);
  Sizes along(use.type().rank() - axis + 1, 1);
  std::ranges::copy(indices.shape(), along.begin());
  Array weights(along);
  int64_t at = 0;
  for (const std::vector<Tap>& window : windows) {
    // A short window repeats its last tap in equal shares, since 0 times infinity would be NaN.
    const int64_t last = std::ssize(window) - 1;
    for (int64_t place = 0; place < taps; ++place, ++at) {
      if (window.empty()) continue;
      const Tap& tap = window[std::min(place, last)];
      indices.set(at, static_cast<double>(tap.index));
      weights.set(at, place < last ? tap.weight : tap.weight / static_cast<double>(taps - last));
    }
  }
  return {call("Gather", {x, use.sketch().constant(indices)}, {{"axis", axis}}), weights};
}

Wires export_resample(const Use& use) {
  const int64_t axis = use["dim"].integer();
  const auto [windows, weights] = gather_windows(use, use.x(), axis, 0);
  const Wire terms = call("Mul", {windows, use.sketch().constant(weights)});
  return {reduce("ReduceSum", terms, {axis + 1}, false)};
}

Wires export_window_max(const Use& use) {
  Wire x = use.x();
  for (int64_t axis = 2; axis < use.type().rank(); ++axis) {
    x = reduce("ReduceMax", gather_windows(use, x, axis, axis - 2).first, {axis + 1}, false);
  }
  return {x};
}

Wires export_pool(const Use& use) {
  const bool is_max = use.op.starts_with("max");
  const bool ceil_mode = use["ceil_mode"].boolean();
  const Sizes kernel = use.per_axis("kernel_size");
  const Sizes stride = use["stride"].is_null() ? kernel : use.per_axis("stride");
  const Sizes padding = use.per_axis("padding");
  const Sizes dilation = is_max ? use.per_axis("dilation") : Sizes(kernel.size(), 1);
  const bool counts_padding =
      !is_max && use["count_include_pad"].boolean() && std::ranges::max(padding) > 0;
  // Runtimes disagree on a last window that starts in the padding, or is counted beyond it.
  for (size_t axis = 0; ceil_mode && axis < kernel.size(); ++axis) {
    const int64_t reach = (kernel[axis] - 1) * dilation[axis] + 1;
    if (counts_padding || stride[axis] + padding[axis] > reach) return {};
  }
  if (!use["divisor_override"].is_null()) return {};
  Object settings = {{"kernel_shape", kernel},
                     {"strides", stride},
                     {"pads", both_ends(padding, padding)},
                     {"ceil_mode", int{ceil_mode}}};
  if (std::ranges::max(dilation) > 1) settings.set("dilations", dilation);
  if (!is_max) settings.set("count_include_pad", int{counts_padding});
  return {call(is_max ? "MaxPool" : "AveragePool", {use.x()}, settings)};
}

Wires export_adaptive_pool(const Use& use) {
  const std::string op = use.op.starts_with("adaptive_max") ? "MaxPool" : "AveragePool";
  const Sizes counts = use.per_axis("output_size");
  if (product(counts) == 1) return {call("Global" + op, {use.x()})};
  Sizes kernel;
  for (const int64_t count : counts) {
    const Dim& dim = use.shape()[kernel.size() + 2];
    if (dim.size % count != 0) return {};
    use.translation.bake(dim);
    kernel.push_back(dim.size / count);
  }
  return {call(op, {use.x()}, {{"kernel_shape", kernel}, {"strides", kernel}})};
}

/// Whether ONNX, which scales in float32, finds the same lengths and the same places as PyTorch.
bool scales_alike(double factor, bool is_nearest, bool align_corners) {
  constexpr double largest = 16;
  if (factor > largest || std::fmod(factor * largest, 1) != 0) return false;
  if (std::fmod(factor, 1) == 0) return true;
  if (align_corners) return false;
  // PyTorch disregards a factor that leaves the length as it is.
  return is_nearest ? std::fmod(1 / factor, 1) == 0 : factor < 1 || factor >= 1.5;
}

/// Of every axis. Nothing unless each is one that ONNX treats alike.
std::optional<Array> resize_scales(const Use& use, bool is_nearest) {
  std::vector<float> scales(use.type().rank(), 1);
  const bool is_stated = use["size"].is_null();
  for (size_t axis = 2; axis < scales.size(); ++axis) {
    const Dim& from = use.shape()[axis];
    const int64_t to = use.result().shape[axis].size;
    double factor = static_cast<double>(to) / static_cast<double>(from.size);
    if (is_stated) {
      const std::vector<double> factors = use["scale_factor"].numbers();
      factor = factors[factors.size() == 1 ? 0 : axis - 2];
    }
    if (!is_stated || (factor != 1 && to == from.size)) use.translation.bake(from);
    if (!scales_alike(factor, is_nearest, use["align_corners"].boolean())) return std::nullopt;
    scales[axis] = static_cast<float>(factor);
  }
  return Array({use.type().rank()}, scales);
}

Object resize_settings(const std::string& mode, bool align_corners) {
  if (mode.starts_with("nearest")) {
    const bool is_exact = mode == "nearest-exact";
    return {{"mode", "nearest"},
            {"coordinate_transformation_mode", is_exact ? "half_pixel" : "asymmetric"},
            {"nearest_mode", is_exact ? "round_prefer_ceil" : "floor"}};
  }
  return {{"mode", mode == "bicubic" ? "cubic" : "linear"},
          {"coordinate_transformation_mode", align_corners ? "align_corners" : "half_pixel"}};
}

Wires export_interpolate(const Use& use) {
  const std::string& mode = use["mode"].text();
  const bool is_nearest = mode.starts_with("nearest");
  const Object settings = resize_settings(mode, use["align_corners"].boolean());
  if (mode != "area" && !is_nearest && !use["size"].is_null()) {
    const Wire sizes = concat(
        {slice(call("Shape", {use.x()}), 0, 0, 2), use.sketch().integers(use.per_axis("size"))}, 0);
    return {call("Resize", {use.x(), {}, {}, sizes}, settings)};
  }
  if (const auto scales = resize_scales(use, is_nearest); scales && mode != "area") {
    return {call("Resize", {use.x(), {}, use.sketch().constant(*scales)}, settings)};
  }
  // An axis that keeps its length has no table to say so.
  for (const Dim& dim : std::span(use.shape()).subspan(2)) use.translation.bake(dim);
  return {};
}

}  // namespace

void add_window_rules(Rules& rules) {
  rules.ops.insert({{"resample", export_resample}, {"window_max", export_window_max}});
  rules.layers["interpolate"] = export_interpolate;
  for (const int axes : {1, 2, 3}) {
    for (const char* kind : {"max", "avg"}) {
      rules.layers[fmt::format("{}_pool{}d", kind, axes)] = export_pool;
      rules.layers[fmt::format("adaptive_{}_pool{}d", kind, axes)] = export_adaptive_pool;
    }
  }
}

}  // namespace dagweft::interop::exporter

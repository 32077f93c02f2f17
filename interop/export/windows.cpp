// Pooling becomes ONNX's own op where that computes the same at every size. Any other pooling or
// resampling is exported as its table of windows, which is right for one size only.

#include <algorithm>

#include <dagweft/interop/export/rules.hpp>
#include <dagweft/interop/spatial_ops.hpp>
#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/ops/window.hpp>

namespace dagweft::interop::exporter {
namespace {

/// The windows of one axis, as a new axis after it, and the weight of each element of theirs.
std::pair<OnnxValue, Array> gather_windows(const Use& use, const OnnxValue& x, int64_t axis) {
  use.translation.bake(use.shape()[axis]);
  use.translation.bake(use.result().shape[axis]);
  const Windows windows = windows_of(use.graph().producer(use.outputs[0]), axis,
                                     use.shape()[axis].size, use.result().shape[axis].size);
  const auto taps = std::ssize(std::ranges::max(windows, {}, &std::vector<Tap>::size));
  Array indices({std::ssize(windows), taps}, DType::int32);
  Sizes along(use.type().rank() - axis + 1, 1);
  std::ranges::copy(indices.shape(), along.begin());
  Array weights(along);
  int64_t at = 0;
  for (const std::vector<Tap>& window : windows) {
    // A short window is padded by repeating its last tap, with the weight divided equally. Padding
    // with zero weights would turn an infinite input into NaN.
    const int64_t last = std::ssize(window) - 1;
    for (int64_t place = 0; place < taps; ++place, ++at) {
      if (window.empty()) continue;
      const Tap& tap = window[std::min(place, last)];
      indices.set(at, static_cast<double>(tap.index));
      weights.set(at, place < last ? tap.weight : tap.weight / static_cast<double>(taps - last));
    }
  }
  return {call("Gather", {x, use.builder().constant(indices)}, {{"axis", axis}}), weights};
}

OnnxValues export_resample(const Use& use) {
  const int64_t axis = attr::Resample(use.attributes).dim();
  const auto [windows, weights] = gather_windows(use, use.x(), axis);
  const OnnxValue terms = call("Mul", {windows, use.builder().constant(weights)});
  return {reduce("ReduceSum", terms, {axis + 1}, false)};
}

OnnxValues export_window_max(const Use& use) {
  OnnxValue x = use.x();
  for (int64_t axis = 2; axis < use.type().rank(); ++axis) {
    x = reduce("ReduceMax", gather_windows(use, x, axis).first, {axis + 1}, false);
  }
  return {x};
}

OnnxValues export_pool(const Use& use) {
  const bool is_max = std::ranges::count(max_pool_ops, use.op) > 0;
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

OnnxValues export_adaptive_pool(const Use& use) {
  const std::string op =
      std::ranges::count(adaptive_max_pool_ops, use.op) > 0 ? "MaxPool" : "AveragePool";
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

}  // namespace

void add_window_rules(Rules& rules) {
  rules.ops.insert({{OpId::resample, export_resample}, {OpId::window_max, export_window_max}});
  for (const OpId op : max_pool_ops) rules.layers[op] = export_pool;
  for (const OpId op : avg_pool_ops) rules.layers[op] = export_pool;
  for (const OpId op : adaptive_max_pool_ops) rules.layers[op] = export_adaptive_pool;
  for (const OpId op : adaptive_avg_pool_ops) rules.layers[op] = export_adaptive_pool;
}

}  // namespace dagweft::interop::exporter

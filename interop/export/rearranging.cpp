// Ops that sort, scatter, roll or regroup elements.

#include <algorithm>

#include <dagweft/interop/export/rules.hpp>
#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/ops/rules.hpp>

namespace dagweft::interop::exporter {
namespace {

OnnxValues export_argsort(const Use& use) {
  const attr::Argsort order(use.attributes);
  const OnnxValues found =
      use.builder().call("TopK", {use.x(), use.translation.length(order.count())},
                         {{"axis", order.dim()}, {"largest", int{order.descending()}}}, 2);
  return {cast(found[1], DType::int32)};
}

OnnxValue added_at(const OnnxValue& x, int64_t axis, const OnnxValue& index,
                   const OnnxValue& terms) {
  return call("ScatterElements", {x, index, terms}, {{"axis", axis}, {"reduction", "add"}});
}

OnnxValues export_scatter_add(const Use& use) {
  if (use.shape(1) != use.shape(2)) return {};
  return {added_at(use.x(), use["dim"].integer(), use.input(1), use.input(2))};
}

// `ScatterND` would take a vector of indices as it is, but only for the first axis.
OnnxValues export_gather_backward(const Use& use) {
  const int64_t axis = resolve_axis(attr::GatherBackward(use.attributes).dim(), use.shape());
  OnnxValue index = use.input(1);
  if (use.type(1).rank() < use.type().rank()) {
    Sizes upright(use.shape().size(), 1);
    upright[axis] = -1;
    index = call("Expand", {reshape(index, upright), call("Shape", {use.x()})});
  }
  const OnnxValue zeros = call("Expand", {use.number(0), shape_value(use, use.result().shape)});
  return {added_at(zeros, axis, index, use.x())};
}

OnnxValues export_one_hot(const Use& use) {
  const OnnxValue classes = call("Squeeze", {use.translation.written_length(use["num_classes"])});
  const OnnxValue off_and_on = use.builder().integers({0, 1});
  return {
      cast(call("OneHot", {cast(use.x(), ElementType::int64), classes, off_and_on}), DType::int32)};
}

/// A shift may pass the length of a named dimension, so that is left to the decomposition.
OnnxValues export_roll(const Use& use) {
  const Sizes axes = attr::Roll(use.attributes).dims();
  const Sizes shifts = attr::Roll(use.attributes).shifts();
  if (!std::ranges::all_of(axes, [&](int64_t axis) { return use.shape()[axis].fixed(); }))
    return {};
  OnnxValue x = use.x();
  for (size_t index = 0; index < axes.size(); ++index) {
    const int64_t axis = axes[index];
    const int64_t length = use.shape()[axis].size;
    const int64_t cut = (length - shifts[index] % length) % length;
    if (cut > 0) x = concat({slice(x, axis, cut, length), slice(x, axis, 0, cut)}, axis);
  }
  return {x};
}

OnnxValues export_pixel_shuffle(const Use& use) {
  if (use.type().rank() != 4 || use.type().dtype != DType::float32) return {};
  return {call("DepthToSpace", {use.x()}, {{"blocksize", use["upscale_factor"]}, {"mode", "CRD"}})};
}

}  // namespace

void add_rearranging_rules(Rules& rules) {
  rules.ops.insert({{OpId::argsort, export_argsort},
                    {OpId::gather_backward, export_gather_backward},
                    {OpId::roll, export_roll}});
  rules.layers.insert({{OpId::scatter_add, export_scatter_add},
                       {OpId::one_hot, export_one_hot},
                       {OpId::pixel_shuffle, export_pixel_shuffle}});
}

}  // namespace dagweft::interop::exporter

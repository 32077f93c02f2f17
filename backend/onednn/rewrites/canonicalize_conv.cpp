#include <dagweft/backend/onednn/rewrites/canonicalize_conv.hpp>

#include <dagweft/backend/onednn/conv_geometry.hpp>
#include <dagweft/ir/array.hpp>
#include <dagweft/ir/op.hpp>
#include <dagweft/ir/ops/window.hpp>
#include <dagweft/ir/passes/rewrite.hpp>
#include <dagweft/ir/prims.hpp>

namespace dagweft::onednn {
namespace {

Shape with_channels(Shape shape, const Dim& channels) {
  shape[1] = channels;
  return shape;
}

/// Takes the stride and the padding out of a pointwise convolution, as a resampling of its input.
/// What is left is a matmul. It also avoids a buffer overrun in oneDNN's strided 1x1 weight
/// gradient.
void unstride(Rewriter& rewriter, const Node& node, const Geometry& geometry) {
  const Shape& input = geometry.input;
  const Shape& output = geometry.output;
  const auto resample_axes = [&](Expr x, bool back) {
    for (size_t axis = 2; axis < input.size(); ++axis) {
      const int64_t stride = geometry.stride[axis - 2];
      const int64_t padding = geometry.padding[axis - 2];
      if (stride == 1 && input[axis].size == output[axis].size) continue;
      const Object rule = {{"type", "sliding"}, {"stride", stride}, {"padding", padding}};
      x = resample(x, axis, rule, back ? input[axis] : output[axis], back);
    }
    return x;
  };

  Object attributes = node.attributes;
  attributes.set("stride", Sizes(input.size() - 2, 1));
  for (const auto* name : {"padding", "padding_end"})
    attributes.set(name, Sizes(input.size() - 2, 0));
  Exprs inputs = exprs_of(rewriter.target(), rewriter.translate(node).inputs);
  if (node.is(OpId::convolution_input_grad)) {
    attributes.set("shape", to_json(with_channels(output, input[1])));
    return rewriter.replace(node, {resample_axes(emit(node.op->id, inputs, attributes), true)});
  }
  Expr& lookup = inputs[node.is(OpId::convolution) ? 0 : 1];
  lookup = resample_axes(lookup, false);
  rewriter.replace(node, {emit(node.op->id, inputs, attributes)});
}

bool has_multiplier(const Geometry& geometry) {
  return geometry.groups > 1 && geometry.input[1].size == geometry.groups &&
         geometry.output[1].size > geometry.groups;
}

/// For a convolution with a channel multiplier, repeats each input channel once for each of its
/// filters. oneDNN then sees a depthwise convolution, which it vectorizes well.
void repeat_channels(Rewriter& rewriter, const Node& node, const Geometry& geometry) {
  const int64_t filters = geometry.output[1].size;
  Array sources({filters}, DType::int32);
  for (int64_t filter = 0; filter < filters; ++filter) {
    sources.ints()[filter] = static_cast<int32_t>(filter * geometry.groups / filters);
  }
  const Expr index = constant(rewriter.target(), std::move(sources));

  Object attributes = node.attributes;
  attributes.set("groups", filters);
  Exprs inputs = exprs_of(rewriter.target(), rewriter.translate(node).inputs);
  if (node.is(OpId::convolution_input_grad)) {
    attributes.set("shape", to_json(with_channels(geometry.input, filters)));
    return rewriter.replace(node, {emit(prim::GatherBackward{.shape = geometry.input, .dim = 1},
                                        {emit(node.op->id, inputs, attributes), index})});
  }
  Expr& lookup = inputs[node.is(OpId::convolution) ? 0 : 1];
  lookup = emit(prim::Gather{.dim = 1}, {lookup, index});
  rewriter.replace(node, {emit(node.op->id, inputs, attributes)});
}

Graph with_canonical_convolutions(const Graph& graph) {
  Rewriter rewriter(graph);
  return rewriter.run([&](const Node& node) {
    const std::optional<Geometry> geometry = geometry_of(graph, node);
    if (geometry && geometry->taps() == 1) return unstride(rewriter, node, *geometry);
    if (geometry && has_multiplier(*geometry)) return repeat_channels(rewriter, node, *geometry);
    rewriter.copy(node);
  });
}

}  // namespace

Pass canonicalize_convolutions() {
  return {"canonicalize_convolutions", with_canonical_convolutions};
}

}  // namespace dagweft::onednn

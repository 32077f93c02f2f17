#include <dagweft/interop/export/rules.hpp>
#include <dagweft/interop/spatial_ops.hpp>
#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/layers/einsum.hpp>
#include <dagweft/ir/op.hpp>

namespace dagweft::interop::exporter {
namespace {

OnnxValues export_dense(const Use& use) {
  const bool transposed = attr::Dense(use.attributes).transposed();
  if (use.type().rank() == 2) {
    return {call("Gemm", {use.x(), use.input(1), use.input(2)}, {{"transB", int{transposed}}})};
  }
  const OnnxValue matrix = transposed ? swap_last_axes(use.input(1), 2) : use.input(1);
  const OnnxValue products = call("MatMul", {use.x(), matrix});
  return {use.input(2) ? call("Add", {products, use.input(2)}) : products};
}

OnnxValues export_batched_matmul(const Use& use) {
  const auto operand = [&](size_t index, bool flipped) {
    return flipped ? swap_last_axes(use.input(index), use.type(index).rank()) : use.input(index);
  };
  const attr::BatchedMatmul matmul(use.attributes);
  return {call("MatMul", {operand(0, matmul.transpose_a()), operand(1, matmul.transpose_b())})};
}

/// Runtimes differ in how they broadcast, and multiply in the written order. Such equations are
/// left to the expansion, and the rest are spelt out in lower case.
OnnxValues export_einsum(const Use& use) {
  if (use.inputs.size() != 2 || use.type(0).rank() == 0 || use.type(1).rank() == 0) return {};
  const EinsumEquation terms(use["equation"].text(), {use.type(0).rank(), use.type(1).rank()});
  const std::string all = terms.operands[0] + terms.operands[1];
  Shape lengths = use.shape(0);
  lengths.insert(lengths.end(), use.shape(1).begin(), use.shape(1).end());
  for (size_t axis = 0; axis < all.size(); ++axis) {
    if (lengths[axis] != lengths[all.find(all[axis])]) return {};
  }
  const auto spelt = [&](std::string term) {
    for (char& label : term) label = static_cast<char>('a' + all.find(label));
    return term;
  };
  const std::string equation =
      spelt(terms.operands[0]) + "," + spelt(terms.operands[1]) + "->" + spelt(terms.result);
  return {call("Einsum", {use.x(), use.input(1)}, {{"equation", equation}})};
}

OnnxValue convolve(Translation& translation, const Node& node, const OnnxValue& x) {
  const Use use{translation, node.op->id, node.attributes, node.inputs, node.outputs};
  const Sizes weight = sizes_of(use.shape(1));
  const attr::Convolution conv(node);
  return call("Conv", {x, use.input(1), use.input(2)},
              {{"kernel_shape", Sizes(weight.begin() + 2, weight.end())},
               {"strides", conv.stride()},
               {"pads", both_ends(conv.padding(), conv.padding_end())},
               {"dilations", conv.dilation()},
               {"group", conv.groups()}});
}

OnnxValues export_convolution(const Use& use) {
  return {convolve(use.translation, use.graph().producer(use.outputs[0]), use.x())};
}

/// For padding that is not zeros, which the layer adds before it convolves.
OnnxValues export_padded_convolution(const Use& use) {
  if (use["padding_mode"].text() == "zeros") return {};
  const Node& node = use.graph().producer(use.outputs[0]);
  const Shape& padded = use.graph().type(node.inputs[0]).shape;
  Sizes before;
  Sizes after;
  for (size_t axis = 2; axis < padded.size(); ++axis) {
    const int64_t added = padded[axis].size - use.shape()[axis].size;
    before.push_back(added / 2);
    after.push_back(added - added / 2);
  }
  return {convolve(use.translation, node, pad(use, before, after, use["padding_mode"].text()))};
}

OnnxValues convolve_transposed(const Use& use, const OnnxValue& weight, const OnnxValue& bias) {
  const Sizes padding = use.per_axis("padding");
  return {call("ConvTranspose", {use.x(), weight, bias},
               {{"strides", use.per_axis("stride")},
                {"pads", both_ends(padding, padding)},
                {"output_padding", use.per_axis("output_padding")},
                {"dilations", use.per_axis("dilation")},
                {"group", use["groups"]}})};
}

OnnxValues export_transposed_convolution(const Use& use) {
  return convolve_transposed(use, use.weight("weight"), use.weight("bias"));
}

OnnxValues export_given_convolution(const Use& use) {
  if (!use["transposed"].boolean()) return {};
  return convolve_transposed(use, use.input(1), use.input(2));
}

}  // namespace

void add_product_rules(Rules& rules) {
  rules.layers[OpId::einsum] = export_einsum;
  rules.ops.insert({{OpId::dense, export_dense},
                    {OpId::batched_matmul, export_batched_matmul},
                    {OpId::convolution, export_convolution}});
  // Both broadcast and treat vectors alike.
  rules.layers[OpId::matmul] = [](const Use& use) -> OnnxValues {
    return {call("MatMul", {use.x(), use.input(1)})};
  };
  rules.layers[OpId::convolution] = export_given_convolution;
  for (const OpId op : conv_ops) rules.layers[op] = export_padded_convolution;
  for (const OpId op : conv_transpose_ops) rules.layers[op] = export_transposed_convolution;
}

}  // namespace dagweft::interop::exporter

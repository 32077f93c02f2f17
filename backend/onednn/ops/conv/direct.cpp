#include <dagweft/backend/onednn/ops/conv/direct.hpp>

#include <dagweft/backend/onednn/kernels/reducers.hpp>
#include <dagweft/backend/onednn/lowering/sharing.hpp>
#include <dagweft/backend/onednn/ops/conv/conv_weight_grad_rows.hpp>
#include <dagweft/backend/onednn/ops/conv/direct_bands.hpp>
#include <dagweft/backend/onednn/ops/conv/packing.hpp>
#include <dagweft/backend/planner.hpp>

namespace dagweft::onednn {
namespace {

/// A pass that is shared out by samples, and the layout of weights in which it is fastest.
struct Arrangement {
  Arrangement(const Lowering& lowering, const Node& node, ConvolutionPass whole)
      : pass(std::move(whole)),
        split(lowering.plan.split_by(pass.geometry.input[0], flops(lowering.graph, node))),
        images_per_row(pass.geometry.input[0].size / split.extent),
        best(pass.over_images(images_per_row).describe()),
        weights(pass.packed_weights(best)) {}

  ConvolutionPass over_rows(int64_t rows) const { return pass.over_images(rows * images_per_row); }
  int64_t places_per_row() const { return images_per_row * pass.geometry.output_places(); }

  bool suits(const PlanBuilder& plan, const BufferView& weight) const {
    const int64_t places = split.extent * places_per_row();
    return !leaves_threads_idle(plan, split, weight, places) &&
           !streams_weight(plan, weight, places);
  }

  ConvolutionPass pass;
  Split split;
  int64_t images_per_row;
  dnnl::primitive_desc best;  ///< For one row.
  dnnl::memory::desc weights;
};

BufferView pack(PlanBuilder& plan, const Arrangement& arranged, const BufferView& weight) {
  const dnnl::memory::desc plain = arranged.pass.weights_within(weight);
  if (arranged.weights == plain) return weight;
  BufferView packed = add_packed(plan, arranged.weights);
  add_repacking(plan, "pack", weight, plain, packed, arranged.weights);
  return packed;
}

/// The best layout of the weights can depend on the number of images. If the layout that they are
/// packed in does not suit a slice's length, the slice runs one row at a time.
Kernel packed_kernel(const Arrangement& arranged, const Sizes& row_bytes, int64_t rows,
                     int threads) {
  const ConvolutionPass pass = arranged.over_rows(rows);
  const dnnl::primitive_desc whole = pass.describe(arranged.weights);
  if (whole && std::string_view(whole.impl_info_str()) == arranged.best.impl_info_str())
    return pass.make(whole, threads).kernel();

  const Primitive one_row = arranged.over_rows(1).make(arranged.best, threads);
  const auto run = [=](const Slice& slice) {
    std::array<void*, most_arguments> addresses;
    for (int64_t row = 0; row < slice.rows; ++row) {
      for (size_t index = 0; index < row_bytes.size(); ++index) {
        addresses[index] = slice.bytes(index) + row * row_bytes[index];
      }
      one_row.run(slice.thread, slice.scratch, addresses.data());
    }
  };
  return {run, one_row.scratch_bytes, one_row.implementation};
}

/// The forward pass or the input's gradient. `operands` are the pass's arguments but the weights.
Task convolving_task(Lowering& lowering, const Node& node, const ConvolutionPass& pass,
                     std::vector<TaskOperand> operands, const BufferView& weight) {
  PlanBuilder& plan = lowering.plan;
  const Arrangement arranged(lowering, node, pass);
  if (!arranged.suits(plan, weight)) {
    const Bands bands = choose_bands(pass, plan.threads());
    if (!bands.empty() && !has_too_few_bands(plan, arranged.split, std::ssize(bands)))
      return convolving_by_bands(plan, pass, bands, std::move(operands), weight);
  }
  operands.push_back(reads_whole(pack(plan, arranged, weight)));
  Sizes row_bytes;
  for (const TaskOperand& operand : operands) {
    const bool sliced = operand.access == Access::sliced;
    row_bytes.push_back(sliced ? plan.buffer(operand.buffer).bytes / arranged.split.extent : 0);
  }
  const auto make = [=, threads = plan.threads()](int64_t rows) {
    return packed_kernel(arranged, row_bytes, rows, threads);
  };
  return {.split = arranged.split,
          .operands = std::move(operands),
          .make_kernel = make,
          .min_rows = rows_worth_reading(plan, weight, arranged.places_per_row())};
}

/// oneDNN cannot accumulate into a weight gradient, so each slice after the first writes to scratch
/// memory, which is then added.
Kernel weight_grad_kernel(const Arrangement& arranged, int64_t elements, int64_t rows,
                          int threads) {
  const ConvolutionPass pass = arranged.over_rows(rows);
  const Primitive primitive = pass.make(pass.describe(arranged.weights), threads);
  if (!may_follow_a_slice(arranged.split, rows, threads)) return primitive.kernel();
  const int64_t offset = round_up(primitive.scratch_bytes, cache_line_bytes);
  const auto run = [=, add = find_reducer(OpId::sum).combine](const Slice& slice) {
    float* total = slice.floats(2);
    float* part = slice.opens ? total : static_cast<float*>(slice.scratch) + offset / float_bytes;
    primitive(slice.thread, slice.scratch, {slice.operands[0], slice.operands[1], part});
    if (!slice.opens) add(total, part, total, elements);
  };
  return {run, offset + elements * float_bytes, primitive.implementation};
}

void add_weight_grad_by_samples(Lowering& lowering, const Node& node, const Arrangement& arranged,
                                std::vector<TaskOperand> operands, const BufferView& result) {
  PlanBuilder& plan = lowering.plan;
  const dnnl::memory::desc plain = arranged.pass.weights_within(result);
  const BufferView total = arranged.weights == plain ? result : add_packed(plan, arranged.weights);
  const TaskOperand parts = operands.emplace_back(plan.partial(total, arranged.split));
  const auto make = [=, threads = plan.threads()](int64_t rows) {
    return weight_grad_kernel(arranged, total.elements(), rows, threads);
  };
  lowering.add(node, {.split = arranged.split,
                      .operands = std::move(operands),
                      .make_kernel = make,
                      .min_rows = rows_worth_reading(plan, result, arranged.places_per_row())});
  plan.combine(parts, total);
  if (arranged.weights != plain)
    add_repacking(plan, "unpack", total, arranged.weights, result, plain);
}

}  // namespace

void add_direct_forward(Lowering& lowering, const Node& node, const Geometry& geometry,
                        const BufferView& x, const BufferView& weight,
                        const std::optional<BufferView>& bias) {
  const Epilogue epilogue = lowering.absorb_epilogue(node, x.layout);
  ConvolutionPass pass(lowering.plan, ConvolutionPass::Kind::forward, geometry);
  pass.has_bias = bias.has_value();
  pass.post_ops = epilogue.post_ops;
  std::vector<TaskOperand> operands = {reads(lowering.plan.in_precision(x, pass.precision)),
                                       writes(lowering.define(epilogue.result(), x.layout))};
  if (bias) operands.push_back(reads_whole(*bias));
  for (const BufferView& operand : epilogue.operands) operands.push_back(reads(operand));
  lowering.add(epilogue.nodes, convolving_task(lowering, node, pass, operands, weight));
}

void add_direct_input_grad(Lowering& lowering, const Node& node, const Geometry& geometry,
                           const BufferView& gradient, const BufferView& weight) {
  const ConvolutionPass pass(lowering.plan, ConvolutionPass::Kind::input_grad, geometry);
  const std::vector<TaskOperand> operands = {
      reads(lowering.plan.in_precision(gradient, pass.precision)),
      writes(lowering.define(node.outputs[0], gradient.layout))};
  lowering.add(node, convolving_task(lowering, node, pass, operands, weight));
}

void add_direct_weight_grad(Lowering& lowering, const Node& node, const Geometry& geometry,
                            const BufferView& gradient, const BufferView& x,
                            const BufferView& result) {
  PlanBuilder& plan = lowering.plan;
  const ConvolutionPass pass(plan, ConvolutionPass::Kind::weight_grad, geometry);
  const Arrangement arranged(lowering, node, pass);
  if (is_fallback(arranged.best)) {
    return add_conv_weight_grad_rows(lowering, node, geometry, gradient, x, result);
  }
  const std::vector<TaskOperand> operands = {reads(plan.in_precision(gradient, pass.precision)),
                                             reads(plan.in_precision(x, pass.precision))};
  const bool has_small_copies =
      sums_by_slices(plan, arranged.split, result, x.bytes() + gradient.bytes());
  const Bands bands = has_small_copies && arranged.suits(plan, result)
                          ? Bands()
                          : choose_bands(pass, plan.threads());
  if (bands.empty() || has_too_few_bands(plan, arranged.split, std::ssize(bands)))
    return add_weight_grad_by_samples(lowering, node, arranged, operands, result);
  const Task task = weight_grad_by_bands(plan, pass, bands, operands);
  lowering.add(node, task);
  add_band_unpacking(plan, pass, bands, task.operands.back().buffer, result);
}

}  // namespace dagweft::onednn

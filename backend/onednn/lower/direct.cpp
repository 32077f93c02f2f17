#include <dagweft/backend/onednn/lower/direct.hpp>

#include <dagweft/backend/onednn/descriptors.hpp>
#include <dagweft/backend/onednn/kernels/formulas.hpp>
#include <dagweft/backend/onednn/lower/lines.hpp>
#include <dagweft/backend/onednn/lower/sharing.hpp>
#include <dagweft/backend/onednn/threads.hpp>
#include <dagweft/backend/planner.hpp>

namespace dagweft::onednn {
namespace {

using Desc = dnnl::memory::desc;
using Descriptor = dnnl::primitive_desc;
constexpr auto direct = dnnl::algorithm::convolution_direct;
constexpr bool allow_empty = true;

/// Describes the three passes for any number of images. Each one's result is f32.
class Passes {
 public:
  Passes(const PlanBuilder& plan, Geometry geometry)
      : g_(std::move(geometry)),
        gaps_(g_.dilation),
        precision_(plan.precision_for(std::min(g_.weight[0].size / g_.groups, g_.weight[1].size))) {
    for (int64_t& gap : gaps_) --gap;
  }

  const Geometry& geometry() const { return g_; }
  Precision precision() const { return precision_; }

  Desc weights_of(const Tensor& weight) const {
    Sizes strides = weight.strides();
    if (g_.groups > 1) strides.insert(strides.begin(), strides[0] * weight.size(0) / g_.groups);
    return strided_floats(weight_sizes(), strides);
  }

  Desc any_weights(Precision precision) const {
    return {weight_sizes(), type_of(precision), dnnl::memory::format_tag::any};
  }

  dnnl::convolution_forward::primitive_desc forward(
      int64_t images, const Desc& weights, bool bias = false,
      const std::vector<PostOp>& post_ops = {}) const {
    const Desc output = activations(g_.output, images, Precision::f32);
    return {cpu_engine(),   dnnl::prop_kind::forward_training,
            direct,         activations(g_.input, images, precision_),
            weights,        bias ? strided_floats({g_.output[1].size}, {1}) : Desc(),
            output,         g_.stride,
            gaps_,          g_.padding,
            g_.padding_end, make_attributes(post_ops, output),
            allow_empty};
  }

  template <class Backward>
  Descriptor backward(int64_t images, const Desc& weights) const {
    const bool gives_input = std::is_same_v<Backward, dnnl::convolution_backward_data>;
    return typename Backward::primitive_desc(
        cpu_engine(), direct,
        activations(g_.input, images, gives_input ? Precision::f32 : precision_), weights,
        activations(g_.output, images, precision_), g_.stride, gaps_, g_.padding, g_.padding_end,
        forward(images, any_weights(precision_)), make_attributes(), allow_empty);
  }

 private:
  static Desc activations(Shape shape, int64_t images, Precision precision) {
    shape[0] = images;
    return strided_floats(sizes_of(shape), strides_of(shape, channels_last(std::ssize(shape))),
                          precision);
  }

  Sizes weight_sizes() const {
    Sizes sizes = sizes_of(g_.weight);
    sizes[0] /= g_.groups;
    if (g_.groups > 1) sizes.insert(sizes.begin(), g_.groups);
    return sizes;
  }

  Geometry g_;
  Sizes gaps_;  ///< oneDNN counts dilation from 0.
  Precision precision_;
};

using Describe = std::function<Descriptor(int64_t images, const Desc& weights)>;

/// How a pass is split, and the layout of weights in which it is fastest.
struct Arrangement {
  Split split;
  int64_t images_per_row;
  Desc weights;
  std::string implementation;

  /// oneDNN has no kernel for the geometry, and would run plain loops or copy out every window.
  bool is_fallback() const {
    return implementation.starts_with("ref") || implementation.find("gemm:") != std::string::npos;
  }
};

Arrangement arrange(const PlanBuilder& plan, const Passes& passes, const Split& split,
                    const Describe& describe, int weight_argument) {
  const ThreadCount count(split.kind == Split::Kind::library ? plan.threads() : 1);
  const int64_t images = passes.geometry().input[0].size / split.extent;
  const Precision precision =
      weight_argument == DNNL_ARG_WEIGHTS ? passes.precision() : Precision::f32;
  const Descriptor best = describe(images, passes.any_weights(precision));
  return {split, images, best.query_md(dnnl::query::exec_arg_md, weight_argument),
          best.impl_info_str()};
}

Split split_images(const Lowering& lowering, const Node& node, const Geometry& geometry,
                   const Tensor& weight) {
  const Split split = lowering.plan.split_by(geometry.input[0], flops(lowering.graph, node));
  return or_library(lowering.plan, split, weight,
                    geometry.input[0].size * geometry.output_places());
}

/// oneDNN's layouts may hold padding, so to the plan such weights are just an array.
Tensor add_packed(PlanBuilder& plan, const Desc& layout) {
  return plan.add_tensor(
      {{round_up(static_cast<int64_t>(layout.get_size()), element_bytes) / element_bytes}}, {0});
}

void add_repacking(PlanBuilder& plan, std::string name, const Tensor& source, const Desc& from,
                   const Tensor& target, const Desc& to) {
  const bool large = plan.threads() > 1 && source.bytes() > core_cache_bytes();
  plan.add({.name = std::move(name),
            .split = {large ? Split::Kind::library : Split::Kind::single},
            .operands = {reads(source), writes(target)},
            .make_kernel = [=, threads = plan.threads()](int64_t) {
              return make_reorder(from, to, threads).kernel();
            }});
}

Tensor pack(PlanBuilder& plan, const Passes& passes, const Tensor& weight, const Desc& layout) {
  if (layout == passes.weights_of(weight)) return weight;
  Tensor packed = add_packed(plan, layout);
  add_repacking(plan, "pack", weight, passes.weights_of(weight), packed, layout);
  return packed;
}

/// The best layout of weights can depend on the number of images. Where the one that they are
/// packed in does not suit a slice, the slice runs a row at a time.
Kernel packed_kernel(const Arrangement& arranged, const Describe& describe,
                     const std::vector<int>& arguments, const Sizes& row_bytes, int64_t rows,
                     int threads) {
  const Descriptor whole = describe(rows * arranged.images_per_row, arranged.weights);
  if (whole && whole.impl_info_str() == arranged.implementation)
    return make_primitive(whole, arguments, threads).kernel();

  const Primitive one_row =
      make_primitive(describe(arranged.images_per_row, arranged.weights), arguments, threads);
  const auto run = [=](const Slice& slice) {
    std::array<void*, 16> addresses;
    for (int64_t row = 0; row < slice.rows; ++row) {
      for (size_t index = 0; index < row_bytes.size(); ++index) {
        addresses[index] = slice.bytes(index) + row * row_bytes[index];
      }
      one_row.run(slice.thread, slice.scratch, addresses.data());
    }
  };
  return {run, one_row.scratch_bytes, one_row.implementation};
}

/// The forward pass or the input's gradient. `operands` lacks only the weights, which go last.
Task packed_task(Lowering& lowering, const Node& node, const Passes& passes, const Tensor& weight,
                 const Describe& describe, std::vector<Operand> operands,
                 std::vector<int> arguments) {
  PlanBuilder& plan = lowering.plan;
  const Geometry& geometry = passes.geometry();
  const Arrangement arranged = arrange(plan, passes, split_images(lowering, node, geometry, weight),
                                       describe, DNNL_ARG_WEIGHTS);
  operands.push_back(reads_whole(pack(plan, passes, weight, arranged.weights)));
  arguments.push_back(DNNL_ARG_WEIGHTS);
  Sizes row_bytes;
  for (const Operand& operand : operands) {
    const bool sliced = operand.access == Access::sliced;
    row_bytes.push_back(sliced ? plan.buffer(operand.buffer).bytes / arranged.split.extent : 0);
  }
  return {.split = arranged.split,
          .operands = std::move(operands),
          .make_kernel =
              [=, threads = plan.threads()](int64_t rows) {
                return packed_kernel(arranged, describe, arguments, row_bytes, rows, threads);
              },
          .min_rows =
              rows_worth_reading(plan, weight, arranged.images_per_row * geometry.output_places())};
}

/// oneDNN only overwrites a weight gradient, so later slices go through scratch memory.
Kernel weight_grad_kernel(const Descriptor& descriptor, int64_t elements, bool has_later_slices,
                          int threads) {
  const Primitive primitive =
      make_primitive(descriptor, {DNNL_ARG_DIFF_DST, DNNL_ARG_SRC, DNNL_ARG_DIFF_WEIGHTS}, threads);
  if (!has_later_slices) return primitive.kernel();
  const int64_t offset = round_up(primitive.scratch_bytes, cache_line_bytes);
  const auto run = [=, add = find_reducer("sum").combine](const Slice& slice) {
    float* total = slice.floats(2);
    float* part = slice.opens ? total : static_cast<float*>(slice.scratch) + offset / element_bytes;
    primitive(slice.thread, slice.scratch, {slice.operands[0], slice.operands[1], part});
    if (!slice.opens) add(total, part, total, elements);
  };
  return {run, offset + elements * element_bytes, primitive.implementation};
}

}  // namespace

void add_direct_forward(Lowering& lowering, const Node& node, const Geometry& geometry,
                        const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias) {
  const Epilogue epilogue = lowering.absorb_epilogue(node, x.layout);
  const Passes passes(lowering.plan, geometry);
  std::vector<Operand> operands = {reads(lowering.plan.in_precision(x, passes.precision())),
                                   writes(lowering.define(epilogue.result(), x.layout))};
  std::vector<int> arguments = {DNNL_ARG_SRC, DNNL_ARG_DST};
  if (bias) {
    operands.push_back(reads_whole(*bias));
    arguments.push_back(DNNL_ARG_BIAS);
  }
  for (const Tensor& operand : epilogue.operands) operands.push_back(reads(operand));
  add_post_op_arguments(arguments, epilogue.post_ops);
  const Describe describe = [passes, has_bias = bias.has_value(), post_ops = epilogue.post_ops](
                                int64_t images, const Desc& weights) {
    return passes.forward(images, weights, has_bias, post_ops);
  };
  lowering.add(epilogue.nodes,
               packed_task(lowering, node, passes, weight, describe, operands, arguments));
}

void add_direct_input_grad(Lowering& lowering, const Node& node, const Geometry& geometry,
                           const Tensor& gradient, const Tensor& weight) {
  const Passes passes(lowering.plan, geometry);
  const Describe describe = [passes](int64_t images, const Desc& weights) {
    return passes.backward<dnnl::convolution_backward_data>(images, weights);
  };
  const Tensor result = lowering.define(node.outputs[0], gradient.layout);
  lowering.add(node, packed_task(lowering, node, passes, weight, describe,
                                 {reads(lowering.plan.in_precision(gradient, passes.precision())),
                                  writes(result)},
                                 {DNNL_ARG_DIFF_DST, DNNL_ARG_DIFF_SRC}));
}

void add_direct_weight_grad(Lowering& lowering, const Node& node, const Geometry& geometry,
                            const Tensor& gradient, const Tensor& x, const Tensor& result) {
  PlanBuilder& plan = lowering.plan;
  const Passes passes(plan, geometry);
  const Describe describe = [passes](int64_t images, const Desc& weights) {
    return passes.backward<dnnl::convolution_backward_weights>(images, weights);
  };
  Split split = split_images(lowering, node, geometry, result);
  if (!sums_by_slices(plan, split, result, x.bytes() + gradient.bytes()))
    split = {Split::Kind::library};
  const Arrangement arranged = arrange(plan, passes, split, describe, DNNL_ARG_DIFF_WEIGHTS);
  if (arranged.is_fallback()) {
    return add_weight_grad_by_lines(lowering, node, geometry, gradient, x, result,
                                    window_products(geometry));
  }
  const bool as_wanted = arranged.weights == passes.weights_of(result);
  const Tensor total = as_wanted ? result : add_packed(plan, arranged.weights);
  const Operand parts = plan.partial(total, split);
  const auto make = [=, threads = plan.threads()](int64_t rows) {
    return weight_grad_kernel(describe(rows * arranged.images_per_row, arranged.weights),
                              total.elements(), may_follow_a_slice(split, rows, threads), threads);
  };
  lowering.add(node, {.split = split,
                      .operands = {reads(plan.in_precision(gradient, passes.precision())),
                                   reads(plan.in_precision(x, passes.precision())), parts},
                      .make_kernel = make,
                      .min_rows = rows_worth_reading(
                          plan, result, arranged.images_per_row * geometry.output_places())});
  plan.combine(parts, total);
  if (!as_wanted)
    add_repacking(plan, "unpack", total, arranged.weights, result, passes.weights_of(result));
}

}  // namespace dagweft::onednn

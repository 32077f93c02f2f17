#include <dagweft/backend/onednn/ops/conv/convolution_pass.hpp>

namespace dagweft::onednn {
namespace {

dnnl::memory::desc activations(const Shape& shape, Precision precision) {
  return strided_floats(sizes_of(shape), strides_of(shape, channels_last(std::ssize(shape))),
                        precision);
}

/// oneDNN gives groups an axis of their own.
Sizes grouped_weight_sizes(const Geometry& geometry) {
  Sizes sizes = sizes_of(geometry.weight);
  sizes[0] /= geometry.groups;
  if (geometry.groups > 1) sizes.insert(sizes.begin(), geometry.groups);
  return sizes;
}

dnnl::memory::desc any_weights(const Geometry& geometry, Precision precision) {
  return {grouped_weight_sizes(geometry), type_of(precision), dnnl::memory::format_tag::any};
}

/// oneDNN's dilation is one less than PyTorch's.
Sizes gaps_of(Sizes dilation) {
  for (int64_t& gap : dilation) --gap;
  return dilation;
}

dnnl::convolution_forward::primitive_desc describe_forward(const ConvolutionPass& pass,
                                                           const dnnl::memory::desc& weights) {
  const Geometry& geometry = pass.geometry;
  const dnnl::memory::desc output = activations(geometry.output, Precision::f32);
  return {cpu_engine(),
          dnnl::prop_kind::forward_training,
          dnnl::algorithm::convolution_direct,
          activations(geometry.input, pass.precision),
          weights,
          pass.has_bias ? strided_floats({geometry.output[1].size}, {1}) : dnnl::memory::desc(),
          output,
          geometry.stride,
          gaps_of(geometry.dilation),
          geometry.padding,
          geometry.padding_end,
          make_attributes(pass.post_ops, output),
          /*allow_empty=*/true};
}

template <class Backward>
dnnl::primitive_desc describe_backward(const ConvolutionPass& pass,
                                       const dnnl::memory::desc& weights, Precision of_input) {
  const Geometry& geometry = pass.geometry;
  const auto forward = describe_forward(pass, any_weights(geometry, pass.precision));
  if (!forward) return {};
  return typename Backward::primitive_desc(
      cpu_engine(), dnnl::algorithm::convolution_direct, activations(geometry.input, of_input),
      weights, activations(geometry.output, pass.precision), geometry.stride,
      gaps_of(geometry.dilation), geometry.padding, geometry.padding_end, forward,
      make_attributes(), /*allow_empty=*/true);
}

int weight_argument(const ConvolutionPass& pass) {
  return pass.kind == ConvolutionPass::Kind::weight_grad ? DNNL_ARG_DIFF_WEIGHTS : DNNL_ARG_WEIGHTS;
}

}  // namespace

ConvolutionPass::ConvolutionPass(const PlanBuilder& plan, Kind which, Geometry whole)
    : kind(which),
      geometry(std::move(whole)),
      precision(plan.precision_for(
          std::min(geometry.weight[0].size / geometry.groups, geometry.weight[1].size))) {}

ConvolutionPass ConvolutionPass::over(Geometry part) const {
  ConvolutionPass pass = *this;
  pass.geometry = std::move(part);
  return pass;
}

ConvolutionPass ConvolutionPass::over_images(int64_t images) const {
  return over(geometry.with_images(images));
}

dnnl::primitive_desc ConvolutionPass::describe() const {
  return describe(any_weights(geometry, kind == Kind::weight_grad ? Precision::f32 : precision));
}

dnnl::primitive_desc ConvolutionPass::describe(const dnnl::memory::desc& weights) const {
  if (kind == Kind::forward) return describe_forward(*this, weights);
  if (kind == Kind::input_grad)
    return describe_backward<dnnl::convolution_backward_data>(*this, weights, Precision::f32);
  return describe_backward<dnnl::convolution_backward_weights>(*this, weights, precision);
}

Primitive ConvolutionPass::make(const dnnl::primitive_desc& descriptor, int threads) const {
  std::vector<int> arguments = {DNNL_ARG_SRC, DNNL_ARG_DST};
  if (kind == Kind::input_grad) arguments = {DNNL_ARG_DIFF_DST, DNNL_ARG_DIFF_SRC};
  if (kind == Kind::weight_grad) arguments = {DNNL_ARG_DIFF_DST, DNNL_ARG_SRC};
  if (has_bias) arguments.push_back(DNNL_ARG_BIAS);
  add_post_op_arguments(arguments, post_ops);
  arguments.push_back(weight_argument(*this));
  const int64_t outputs = product(geometry.output).size;
  return with_final_relu(make_primitive(descriptor, arguments, threads), post_ops,
                         {.argument = 1, .rows = 1, .length = outputs, .stride = outputs});
}

dnnl::memory::desc ConvolutionPass::packed_weights(const dnnl::primitive_desc& descriptor) const {
  return descriptor.query_md(dnnl::query::exec_arg_md, weight_argument(*this));
}

dnnl::memory::desc ConvolutionPass::weights_within(const BufferView& weight) const {
  Sizes strides = weight.strides();
  if (geometry.groups > 1)
    strides.insert(strides.begin(), strides[0] * geometry.weight[0].size / geometry.groups);
  return strided_floats(grouped_weight_sizes(geometry), strides);
}

bool is_fallback(const dnnl::primitive_desc& descriptor) {
  const std::string_view name = descriptor.impl_info_str();
  return name.starts_with("ref") || name.find("gemm:") != std::string_view::npos;
}

}  // namespace dagweft::onednn

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include <dagweft/ir/layers/common.hpp>
#include <dagweft/ir/layers/families.hpp>
#include <dagweft/ir/ops/normalization.hpp>
#include <dagweft/ir/ops/pad_and_flip.hpp>

namespace dagweft {
namespace {

struct Filter {
  Filter(const Layer& layer, int64_t axes)
      : kernel(per_axis(layer, "kernel_size", axes)),
        stride(per_axis(layer, "stride", axes)),
        dilation(per_axis(layer, "dilation", axes)),
        padding(axes),
        padding_end(axes),
        groups(layer["groups"].integer()) {}

  int64_t reach(size_t axis) const { return (kernel[axis] - 1) * dilation[axis] + 1; }
  Object attributes() const {
    return {{"stride", stride},
            {"padding", padding},
            {"padding_end", padding_end},
            {"dilation", dilation},
            {"groups", groups}};
  }

  Sizes kernel, stride, dilation, padding, padding_end;
  int64_t groups;
};

std::pair<Expr, Expr> given_filter(const Layer& layer, const Shape& weight) {
  const std::array<Shape, 2> wanted = {weight, Shape{layer["out_channels"].integer()}};
  for (size_t index = 1; index < layer.inputs.size(); ++index) {
    if (float_input(layer, index).shape() == wanted[index - 1]) continue;
    throw OpError(fmt::format("needs its {} to be {}, but it is {}", index == 1 ? "weight" : "bias",
                              to_string(wanted[index - 1]), to_string(layer.input(index).shape())));
  }
  return {layer.input(1), layer.input(2)};
}

/// The weight [major, minor / groups, kernel...], and the bias if there is one.
std::pair<Expr, Expr> filter_parameters(Layer& layer, const Filter& filter, bool transposed) {
  const int64_t in = fixed_length(layer.x(), 1);
  const int64_t out = layer["out_channels"].integer();
  if (in % filter.groups != 0 || out % filter.groups != 0) {
    throw OpError(fmt::format("cannot split {} input and {} output channels into {} groups", in,
                              out, filter.groups),
                  "`groups` must divide both", "groups");
  }
  Sizes shape = {transposed ? in : out, (transposed ? out : in) / filter.groups};
  shape.insert(shape.end(), filter.kernel.begin(), filter.kernel.end());
  if (layer.input(1)) return given_filter(layer, fixed_shape(shape));
  const Object init = fan_in_init(product(std::span(shape).subspan(1)));
  const Expr weight = layer.parameter("weight", fixed_shape(shape), init);
  return {weight, layer["bias"].boolean() ? layer.parameter("bias", {out}, init) : Expr{}};
}

void choose_padding(Filter& filter, const Layer& layer) {
  const Json& padding = layer["padding"];
  if (!padding.is_text()) {
    filter.padding = filter.padding_end = per_axis(layer, "padding", std::ssize(filter.kernel));
    return;
  }
  if (padding.text() == "valid") return;
  if (std::ranges::max(filter.stride) > 1) {
    throw OpError("cannot keep the same size with a stride above 1", "give `padding` as a number",
                  "padding");
  }
  for (size_t axis = 0; axis < filter.kernel.size(); ++axis) {
    filter.padding[axis] = (filter.reach(axis) - 1) / 2;
    filter.padding_end[axis] = filter.reach(axis) / 2;
  }
}

Expr convolve(Layer& layer, int64_t axes) {
  Expr x = spatial_input(layer, axes);
  Filter filter(layer, axes);
  choose_padding(filter, layer);
  if (const std::string& mode = layer["padding_mode"].text(); mode != "zeros") {
    for (int64_t axis = 0; axis < axes; ++axis) {
      x = pad_from_input(x, axis + 2, std::exchange(filter.padding[axis], 0),
                         std::exchange(filter.padding_end[axis], 0), mode, "padding");
    }
  }
  const auto [weight, bias] = filter_parameters(layer, filter, false);
  return emit(OpId::convolution, {x, weight, bias}, filter.attributes());
}

template <int64_t axes>
Exprs expand_convolution(Layer& layer) {
  return {convolve(layer, axes)};
}

/// The gradient of the convolution that would take the result back to the input's size.
Expr convolve_transposed(Layer& layer, int64_t axes) {
  const Expr x = spatial_input(layer, axes);
  Filter filter(layer, axes);
  filter.padding = per_axis(layer, "padding", axes);
  // What is left of this in the end lies beyond every kernel, and is filled with zeros.
  Sizes extra = per_axis(layer, "output_padding", axes);
  Shape shape = {x.dim(0), layer["out_channels"].integer()};
  for (int64_t axis = 0; axis < axes; ++axis) {
    const int64_t stride = filter.stride[axis];
    const int64_t padding = filter.padding[axis];
    if (extra[axis] >= std::max(stride, filter.dilation[axis])) {
      throw OpError("needs `output_padding` to be less than its stride or its dilation", {},
                    "output_padding");
    }
    const int64_t covered = std::min(extra[axis], padding + stride - 1);
    const Dim length =
        x.dim(axis + 2) * stride + (filter.reach(axis) + covered - stride - 2 * padding);
    if (!x.constraints().at_least(length, 1)) {
      throw OpError(fmt::format("has a padding that leaves nothing of axis {} of {}", axis + 2,
                                to_string(x.shape())),
                    "a transposed convolution's padding crops its result", "padding");
    }
    extra[axis] -= covered;
    filter.padding_end[axis] = std::max<int64_t>(padding - covered, 0);
    shape.push_back(length);
  }
  const auto [weight, bias] = filter_parameters(layer, filter, true);
  Object attributes = filter.attributes();
  attributes.set("shape", to_json(shape));
  std::vector<Margin> margins(axes);
  for (int64_t axis = 0; axis < axes; ++axis) margins[axis] = {axis + 2, 0, extra[axis]};
  const Expr y = pad(emit(OpId::convolution_input_grad, {x, weight}, attributes), margins);
  return bias ? y + per_channel(bias, y) : y;
}

template <int64_t axes>
Exprs expand_transposed(Layer& layer) {
  return {convolve_transposed(layer, axes)};
}

/// The weight's shape tells what the other layers have as attributes.
Exprs expand_with_given_filter(Layer& layer) {
  const Sizes weight = sizes_of(layer.input(1).shape());
  const int64_t axes = std::ssize(weight) - 2;
  if (axes < 1 || axes > 3) {
    throw OpError(fmt::format("needs a weight of 3 to 5 axes, but gets {}", to_string(weight)));
  }
  const bool transposed = layer["transposed"].boolean();
  layer.attributes.set("out_channels",
                       transposed ? weight[1] * layer["groups"].integer() : weight[0]);
  layer.attributes.set("kernel_size", Sizes(weight.begin() + 2, weight.end()));
  layer.attributes.set("padding_mode", "zeros");
  return {transposed ? convolve_transposed(layer, axes) : convolve(layer, axes)};
}

Fields filter_fields(Field padding, Field particular) {
  return {
      count_field("out_channels", "The channels of the result.").required(),
      per_axis_field("kernel_size", "The size of the filter.", 1).required(),
      per_axis_field("stride", "The step between two places of the filter.", 1).defaults_to(1),
      std::move(padding),
      per_axis_field("dilation", "The step between the filter's elements.", 1).defaults_to(1),
      count_field("groups", "Channels mix only within a group. One group a channel is depthwise.")
          .defaults_to(1),
      bias_field(),
      std::move(particular)};
}

}  // namespace

OpDefs convolution_layers() {
  const Fields forward =
      filter_fields(per_axis_field("padding", "Added to both ends of each axis.", 0)
                        .one_of({"same", "valid"})
                        .defaults_to(0),
                    Field::text("padding_mode", "What the padding holds.")
                        .one_of({"zeros", "reflect", "replicate", "circular"})
                        .defaults_to("zeros"));
  const Fields transposed = filter_fields(
      per_axis_field("padding", "Cropped from both ends of the result.", 0).defaults_to(0),
      per_axis_field("output_padding", "Added to the far end of the result.", 0).defaults_to(0));
  Fields given = transposed;
  std::erase_if(given,
                [](const Field& field) { return field.is_required || field.name == "bias"; });
  std::ranges::find(given, "padding", &Field::name)->doc =
      "As in `conv2d`, or in `conv_transpose2d`.";
  given.push_back(Field::boolean("transposed", "Whether it is transposed.").defaults_to(false));
  return {
      {.name = "convolution",
       .doc = "A convolution over one to three axes, whose weight and bias are inputs.",
       .inputs = {"input", "weight", "bias?"},
       .attributes = given,
       .expand = expand_with_given_filter},
      {.name = "conv1d",
       .doc = "A convolution over [batch, channels, length]. Learns `weight` and `bias`.",
       .attributes = forward,
       .expand = expand_convolution<1>},
      {.name = "conv2d",
       .doc = "A convolution over [batch, channels, height, width]. Learns `weight` and `bias`.",
       .attributes = forward,
       .expand = expand_convolution<2>},
      {.name = "conv3d",
       .doc = "A convolution over three spatial axes. Learns `weight` and `bias`.",
       .attributes = forward,
       .expand = expand_convolution<3>},
      {.name = "conv_transpose1d",
       .doc = "The transpose of `conv1d`: its stride enlarges. Learns `weight` and `bias`.",
       .attributes = transposed,
       .expand = expand_transposed<1>},
      {.name = "conv_transpose2d",
       .doc = "The transpose of `conv2d`: its stride enlarges. Learns `weight` and `bias`.",
       .attributes = transposed,
       .expand = expand_transposed<2>},
      {.name = "conv_transpose3d",
       .doc = "The transpose of `conv3d`: its stride enlarges. Learns `weight` and `bias`.",
       .attributes = transposed,
       .expand = expand_transposed<3>},
  };
}

}  // namespace dagweft

#include <fmt/format.h>

#include <dagweft/ir/layers/common.hpp>
#include <dagweft/ir/layers/families.hpp>
#include <dagweft/ir/ops/pad_and_flip.hpp>
#include <dagweft/ir/prims.hpp>

// Ops that trade the places of an image or a signal for channels.

namespace dagweft {
namespace {

/// The places that a window reads as it slides along an axis, as [windows, taps].
Expr sliding_places(const Layer& layer, const Dim& length, int64_t taps, int64_t stride,
                    int64_t dilation, std::string_view attribute) {
  Graph& graph = layer.graph;
  const int64_t reach = (taps - 1) * dilation + 1;
  if (!graph.constraints.at_least(length, reach)) {
    throw OpError(
        fmt::format("has a window that spans {}, but an axis only {} long", reach, length.size),
        "use a smaller window", attribute);
  }
  const Expr starts = positions(graph, listable(layer, (length - reach) / stride + 1));
  return unsqueeze(starts * whole_scalar(graph, stride), 1) +
         positions(graph, listable(layer, taps)) * whole_scalar(graph, dilation);
}

/// Replaces an axis by the axes of `places`.
Expr gathered_at(Expr x, int64_t axis, Expr places) {
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin() + axis), places.shape().begin(), places.shape().end());
  return reshape(emit(prim::Gather{.dim = axis}, {x, reshape(places, {product(places.shape())})}),
                 shape);
}

/// As `Tensor.unfold`.
Expr windows_along_axis(const Layer& layer) {
  const Expr x = layer.x();
  const int64_t axis = resolve_axis(layer["dimension"].integer(), x.shape(), "dimension");
  const Expr places = sliding_places(layer, x.dim(axis), layer["size"].integer(),
                                     layer["step"].integer(), 1, "size");
  Sizes order = axis_range(0, x.rank() + 1);
  order.erase(order.begin() + axis + 1);
  order.push_back(axis + 1);
  return permute(gathered_at(x, axis, places), order);
}

/// As `torch.nn.functional.unfold`, which is im2col.
Expr image_patches(const Layer& layer) {
  const auto setting = [&](std::string_view name, int64_t fallback) {
    return layer[name].is_null() ? Sizes(2, fallback) : per_axis(layer, name, 2);
  };
  const Sizes kernel = per_axis(layer, "kernel_size", 2);
  const Sizes padding = setting("padding", 0);
  const Expr x =
      pad(spatial_input(layer, 2), {{2, padding[0], padding[0]}, {3, padding[1], padding[1]}});
  const auto taps_by_windows = [&](int64_t axis) {
    return permute(sliding_places(layer, x.dim(axis + 2), kernel[axis], setting("stride", 1)[axis],
                                  setting("dilation", 1)[axis], "kernel_size"),
                   {1, 0});
  };
  const Expr lines = taps_by_windows(0) * length_scalar(layer.graph, x.dim(3), DType::int32);
  const Expr columns = taps_by_windows(1);
  const Expr places = reshape(lines, {kernel[0], 1, lines.dim(1), 1}) + unsqueeze(columns, 1);
  const Expr patches =
      gathered_at(reshape(x, {x.dim(0), x.dim(1), x.dim(2) * x.dim(3)}), 2, places);
  return reshape(patches,
                 {x.dim(0), x.dim(1) * kernel[0] * kernel[1], lines.dim(1) * columns.dim(1)});
}

Exprs expand_unfold(Layer& layer) {
  const std::string help =
      "give `kernel_size` for the patches of an image, as `torch.nn.functional.unfold` takes it, "
      "or `dimension`, `size` and `step` for windows along an axis, as `Tensor.unfold` does";
  const bool of_image = !layer["kernel_size"].is_null();
  for (const std::string_view name : {"dimension", "size", "step"}) {
    if (layer[name].is_null() == of_image) continue;
    if (!of_image) throw OpError(fmt::format("has neither `kernel_size` nor `{}`", name), help);
    throw OpError(fmt::format("takes no `{}` with `kernel_size`", name), help, name);
  }
  if (of_image) return {image_patches(layer)};
  for (const std::string_view name : {"dilation", "padding", "stride"}) {
    if (layer[name].is_null()) continue;
    throw OpError(fmt::format("takes `{}` only with `kernel_size`", name), help, name);
  }
  return {windows_along_axis(layer)};
}

/// The length of one of the last three axes, divided by a factor that must divide it.
Dim divided_axis(const Layer& layer, int64_t axis, const Dim& factor, std::string_view attribute) {
  const Dim& length = layer.x().dim(axis);
  Dim quotient = length / factor;
  if (layer.graph.constraints.equal(quotient * factor, length)) return quotient;
  throw OpError(fmt::format("needs the {} of {} to be a multiple of {}",
                            std::array{"channels", "height", "width"}.at(axis + 3),
                            to_string(layer.x().shape()), factor.size),
                {}, attribute);
}

/// Cuts the last three axes into `parts`, puts those in `order`, and merges them into `result`.
Expr regrouped(Expr x, const Shape& parts, const Sizes& order, const Shape& result) {
  const int64_t kept = x.rank() - 3;
  const auto after_kept = [&](Shape shape) {
    shape.insert(shape.begin(), x.shape().begin(), x.shape().begin() + kept);
    return shape;
  };
  Sizes axes = axis_range(0, kept);
  for (const int64_t axis : order) axes.push_back(kept + axis);
  return reshape(permute(reshape(x, after_kept(parts)), axes), after_kept(result));
}

Exprs expand_pixel_shuffle(Layer& layer) {
  const Expr x = layer.x();
  require_rank_at_least(x.shape(), 3);
  const Dim r = layer["upscale_factor"].integer();
  const Dim channels = divided_axis(layer, -3, r * r, "upscale_factor");
  return {regrouped(x, {channels, r, r, x.dim(-2), x.dim(-1)}, {0, 3, 1, 4, 2},
                    {channels, x.dim(-2) * r, x.dim(-1) * r})};
}

Exprs expand_pixel_unshuffle(Layer& layer) {
  const Expr x = layer.x();
  require_rank_at_least(x.shape(), 3);
  const Dim r = layer["downscale_factor"].integer();
  const Dim height = divided_axis(layer, -2, r, "downscale_factor");
  const Dim width = divided_axis(layer, -1, r, "downscale_factor");
  return {regrouped(x, {x.dim(-3), height, r, width, r}, {0, 2, 4, 1, 3},
                    {x.dim(-3) * r * r, height, width})};
}

}  // namespace

OpDefs patches_layers() {
  const Traits view = {.view = true, .result = Meaning::as_input};
  return {
      {.name = "unfold",
       .doc = "With `kernel_size`, the patches of [batch, channels, height, width] as [batch, "
              "channels * taps, patches], as `torch.nn.functional.unfold` gives them. With "
              "`dimension`, `size` and `step`, the windows along one axis, whose elements become a "
              "new last axis, as in `Tensor.unfold`.",
       .attributes = {per_axis_field("kernel_size", "The height and width of a patch.", 1),
                      per_axis_field("dilation", "The distance between its taps. 1 if left out.",
                                     1),
                      per_axis_field("padding", "Zeros on each side. None if left out.", 0),
                      per_axis_field("stride", "The distance between patches. 1 if left out.", 1),
                      Field::integer("dimension", "The axis that a window slides along."),
                      count_field("size", "The length of a window."),
                      count_field("step", "The distance between windows.")},
       .traits = view,
       .expand = expand_unfold},
      {.name = "pixel_shuffle",
       .doc = "Turns [..., channels * r * r, height, width] into [..., channels, height * r, "
              "width * r].",
       .attributes = {count_field("upscale_factor", "`r`.").required()},
       .traits = view,
       .expand = expand_pixel_shuffle},
      {.name = "pixel_unshuffle",
       .doc = "Undoes `pixel_shuffle`.",
       .attributes =
           {count_field("downscale_factor", "It must divide the height and the width.").required()},
       .traits = view,
       .expand = expand_pixel_unshuffle},
  };
}

}  // namespace dagweft

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include <dagweft/ir/layers/common.hpp>
#include <dagweft/ir/layers/families.hpp>
#include <dagweft/ir/ops/window.hpp>

namespace dagweft {
namespace {

/// The resizing of one axis.
struct Stretch {
  Dim to;
  std::optional<double> factor;
};

/// `dim * factor` as a formula whose present value is `size`. Where the factor is no small binary
/// fraction, floating point may round otherwise than the formula at other sizes.
Dim scaled_length(const Layer& layer, const Dim& dim, double factor, int64_t size) {
  if (dim.fixed()) return size;
  constexpr uint32_t finest = 1 << 12;
  uint32_t denominator = 1;
  while (denominator < finest && std::fmod(factor * denominator, 1) != 0) ++denominator;
  const double numerator = factor * denominator;
  if (!std::has_single_bit(denominator) || std::fmod(numerator, 1) != 0) {
    layer.graph.constraints.assume_size(dim);
  }
  const Dim length = dim * std::llround(numerator) / denominator;
  return length + (size - length.size);
}

Stretch stretch_of(const Layer& layer, int64_t axis) {
  const int64_t axes = layer.x().rank() - 2;
  const Dim& dim = layer.x().dim(axis + 2);
  const auto length = static_cast<double>(dim.size);
  if (!layer["size"].is_null()) {
    const Json::List& sizes = layer["size"].list();
    require_one_for_each_axis("size", sizes.size(), axes);
    return {positive_length(layer, sizes[sizes.size() == 1 ? 0 : axis], "size")};
  }
  const std::vector<double> factors = layer["scale_factor"].numbers();
  require_one_for_each_axis("scale_factor", factors.size(), axes);
  const double factor = factors[factors.size() == 1 ? 0 : axis];
  const double size = std::floor(length * factor);
  if (size <= largest_size) {
    const Dim to = scaled_length(layer, dim, factor, static_cast<int64_t>(size));
    if (layer.graph.constraints.at_least(to, 1)) return {to, factor};
  }
  throw OpError(
      fmt::format("would make axis {} of {} {} long", axis + 2, to_string(layer.x().shape()), size),
      {}, "scale_factor");
}

/// Where the length stays, only some modes still shift the values by the factor, as in PyTorch.
bool changes_nothing(const Stretch& stretch, const Dim& from, std::string_view mode) {
  const bool shifts = mode == "bicubic" || mode == "nearest-exact";
  return stretch.to == from && (!shifts || stretch.factor.value_or(1) == 1);
}

Object window_rule(const Layer& layer, const Stretch& stretch) {
  if (layer["mode"].text() == "area") return {{"type", "adaptive"}};
  Object rule = {
      {"type", "interpolate"}, {"mode", layer["mode"]}, {"align_corners", layer["align_corners"]}};
  if (stretch.factor) rule.set("scale_factor", *stretch.factor);
  return rule;
}

/// The spatial axes that a mode is for; 0 if it serves any number.
int64_t axes_of_mode(std::string_view mode) {
  if (mode == "linear") return 1;
  if (mode == "trilinear") return 3;
  return mode.starts_with("bi") ? 2 : 0;
}

Exprs expand_interpolate(Layer& layer) {
  if (layer["size"].is_null() == layer["scale_factor"].is_null()) {
    throw OpError("needs either `size` or `scale_factor`, and not both");
  }
  const std::string& mode = layer["mode"].text();
  const bool align_corners = layer["align_corners"].boolean();
  const int64_t axes = axes_of_mode(mode);
  if (align_corners && axes == 0) {
    throw OpError(fmt::format("cannot align corners in mode `{}`", mode), {}, "align_corners");
  }
  Expr x = axes == 0 ? float_input(layer) : spatial_input(layer, axes);
  require_rank_at_least(x.shape(), 3);
  for (int64_t axis = 2; axis < x.rank(); ++axis) {
    const Stretch stretch = stretch_of(layer, axis - 2);
    if (changes_nothing(stretch, x.dim(axis), mode)) continue;
    x = resample(x, axis, window_rule(layer, stretch), stretch.to);
  }
  return {x};
}

}  // namespace

OpDefs interpolation_layers() {
  return {
      {.name = "interpolate",
       .doc = "Resizes the spatial axes of [batch, channels, ...].",
       .attributes =
           {per_axis_field("size", "The size of the result.", 1).or_formula(),
            Field::numbers("scale_factor", "Multiplies the size, rounding down.").above(0),
            Field::text("mode", "How values between the input's are made.")
                .one_of({"nearest", "nearest-exact", "linear", "bilinear", "bicubic", "trilinear",
                         "area"})
                .defaults_to("nearest"),
            Field::boolean("align_corners", "Keep the values of the corners.").defaults_to(false)},
       .traits = {.result = Meaning::as_input},
       .expand = expand_interpolate},
  };
}

}  // namespace dagweft

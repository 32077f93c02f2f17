#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include <dagweft/ir/layers/common.hpp>
#include <dagweft/ir/layers/families.hpp>
#include <dagweft/ir/layers/windows.hpp>

namespace dagweft {
namespace {

/// The resizing of one axis.
struct Stretch {
  int64_t from;
  Dim to;
  double step;  ///< Input indices for each output index.
};

Stretch stretch_of(const Layer& layer, int64_t axis) {
  const int64_t axes = layer.x().rank() - 2;
  const Dim& dim = layer.x().dim(axis + 2);
  const auto length = static_cast<double>(dim.size);
  if (!layer["size"].is_null()) {
    const Json::List& sizes = layer["size"].list();
    require_one_for_each_axis("size", sizes.size(), axes);
    const Dim size = positive_length(layer, sizes[sizes.size() == 1 ? 0 : axis], "size");
    return {dim.size, size, length / static_cast<double>(size.size)};
  }
  const std::vector<double> factors = layer["scale_factor"].numbers();
  require_one_for_each_axis("scale_factor", factors.size(), axes);
  const double factor = factors[factors.size() == 1 ? 0 : axis];
  const double size = std::floor(length * factor);
  if (size < 1 || size > largest_size) {
    throw OpError(fmt::format("would make axis {} of {} {} long", axis + 2,
                              to_string(layer.x().shape()), size),
                  {}, "scale_factor");
  }
  return {dim.size, dim.resized(static_cast<int64_t>(size)), 1 / factor};
}

/// In some modes, PyTorch disregards a factor that rounds to the same length or to twice it.
Stretch snapped(Stretch stretch, std::string_view mode) {
  if (stretch.to.size == stretch.from && (mode == "nearest" || mode.ends_with("linear"))) {
    stretch.step = 1;
  }
  if (stretch.to.size == 2 * stretch.from && mode == "nearest") stretch.step = 0.5;
  return stretch;
}

/// The product is taken in float32, as PyTorch does, because rounding decides which pixel is read.
Windows nearest_windows(const Stretch& stretch, float offset) {
  Windows windows = make_windows(stretch.to.size, 1);
  for (int64_t place = 0; place < stretch.to.size; ++place) {
    const float source = (static_cast<float>(place) + offset) * static_cast<float>(stretch.step);
    windows[place] = {{std::min(static_cast<int64_t>(source), stretch.from - 1)}};
  }
  return windows;
}

/// Keys' cubic kernel, with a = -0.75.
double cubic_weight(double distance) {
  if (distance <= 1) return (1.25 * distance - 2.25) * distance * distance + 1;
  return -0.75 * (distance - 1) * (distance - 2) * (distance - 2);
}

Windows smooth_windows(const Stretch& stretch, bool cubic, bool align_corners) {
  const int64_t radius = cubic ? 2 : 1;
  const auto gaps = static_cast<double>(std::max<int64_t>(stretch.to.size - 1, 1));
  Windows windows = make_windows(stretch.to.size, 2 * radius);
  for (int64_t place = 0; place < stretch.to.size; ++place) {
    const double source = align_corners ? static_cast<double>(place * (stretch.from - 1)) / gaps
                                        : (static_cast<double>(place) + 0.5) * stretch.step - 0.5;
    const auto below = static_cast<int64_t>(std::floor(source));
    for (int64_t index = below - radius + 1; index <= below + radius; ++index) {
      const double distance = std::abs(source - static_cast<double>(index));
      const double weight = cubic ? cubic_weight(distance) : 1 - distance;
      if (weight == 0) continue;
      windows[place].push_back({std::clamp<int64_t>(index, 0, stretch.from - 1), weight});
    }
  }
  return windows;
}

Windows stretch_windows(const Stretch& stretch, std::string_view mode, bool align_corners) {
  if (mode == "nearest") return nearest_windows(stretch, 0);
  if (mode == "nearest-exact") return nearest_windows(stretch, 0.5F);
  if (mode == "area") return adaptive_windows(stretch.from, stretch.to.size);
  return smooth_windows(stretch, mode == "bicubic", align_corners);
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
    const Stretch stretch = snapped(stretch_of(layer, axis - 2), mode);
    if (stretch.to == x.dim(axis) && stretch.step == 1) continue;
    x = resample(x, axis, stretch_windows(stretch, mode, align_corners), stretch.to);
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

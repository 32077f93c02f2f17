// `Resize`, where that computes the same as PyTorch at every size.

#include <cmath>

#include <dagweft/interop/export/rules.hpp>

namespace dagweft::interop::exporter {
namespace {

/// Whether ONNX, which scales in float32, finds the same lengths and the same places as PyTorch.
bool scales_alike(double factor, bool is_nearest, bool align_corners) {
  constexpr double largest = 16;
  if (factor > largest || std::fmod(factor * largest, 1) != 0) return false;
  if (std::fmod(factor, 1) == 0) return true;
  if (align_corners) return false;
  // PyTorch disregards a factor that leaves the length as it is.
  return is_nearest ? std::fmod(1 / factor, 1) == 0 : factor < 1 || factor >= 1.5;
}

/// Of every axis. Nothing unless each is one that ONNX treats alike at every length.
std::optional<Array> resize_scales(const Use& use, bool is_nearest) {
  std::vector<float> scales(use.type().rank(), 1);
  for (size_t axis = 2; axis < scales.size(); ++axis) {
    const Dim& from = use.shape()[axis];
    const Dim& to = use.result().shape[axis];
    double factor = static_cast<double>(to.size) / static_cast<double>(from.size);
    if (use["size"].is_null()) {
      const std::vector<double> factors = use["scale_factor"].numbers();
      factor = factors[factors.size() == 1 ? 0 : axis - 2];
      if (factor != 1 && to.size == from.size) return std::nullopt;
    } else if (!from.fixed() || !to.fixed()) {
      return std::nullopt;
    }
    if (!scales_alike(factor, is_nearest, use["align_corners"].boolean())) return std::nullopt;
    scales[axis] = static_cast<float>(factor);
  }
  return Array({use.type().rank()}, scales);
}

Json::List written_sizes(const Use& use) {
  const Json::List& sizes = use["size"].list();
  return sizes.size() == 1 ? Json::List(use.shape().size() - 2, sizes[0]) : sizes;
}

/// With PyTorch's own arithmetic, since rounding decides which place is read.
OnnxValue nearest_at_size(const Use& use, double offset) {
  OnnxValue x = use.x();
  int64_t axis = 2;
  for (const Json& size : written_sizes(use)) {
    const OnnxValue from = cast(length_of(x, axis), DType::float32);
    const OnnxValue to = use.translation.written_length(size);
    const OnnxValue places = call("Add", {cast(count_to(to), DType::float32), use.number(offset)});
    const OnnxValue sources = call("Mul", {places, call("Div", {from, cast(to, DType::float32)})});
    const OnnxValue within = call("Min", {sources, call("Sub", {from, use.number(1)})});
    x = call("Gather", {x, cast(within, DType::int32)}, {{"axis", axis++}});
  }
  return x;
}

Object resize_settings(const std::string& mode, bool align_corners) {
  if (mode.starts_with("nearest")) {
    const bool is_exact = mode == "nearest-exact";
    return {{"mode", "nearest"},
            {"coordinate_transformation_mode", is_exact ? "half_pixel" : "asymmetric"},
            {"nearest_mode", is_exact ? "round_prefer_ceil" : "floor"}};
  }
  return {{"mode", mode == "bicubic" ? "cubic" : "linear"},
          {"coordinate_transformation_mode", align_corners ? "align_corners" : "half_pixel"}};
}

OnnxValues export_interpolate(const Use& use) {
  const std::string& mode = use["mode"].text();
  const bool is_nearest = mode.starts_with("nearest");
  const Object settings = resize_settings(mode, use["align_corners"].boolean());
  const bool has_size = !use["size"].is_null();
  if (mode != "area" && !is_nearest && has_size) {
    const OnnxValue sizes = concat(
        {slice(call("Shape", {use.x()}), 0, 0, 2), use.written_lengths(written_sizes(use))}, 0);
    return {call("Resize", {use.x(), {}, {}, sizes}, settings)};
  }
  if (const auto scales = resize_scales(use, is_nearest); scales && mode != "area") {
    return {call("Resize", {use.x(), {}, use.builder().constant(*scales)}, settings)};
  }
  if (is_nearest && has_size) return {nearest_at_size(use, mode == "nearest" ? 0 : 0.5)};
  // The expansion is right only at the present sizes. Bake them all in here, since an axis that
  // keeps its length has no table that would do so.
  for (const Dim& dim : std::span(use.shape()).subspan(2)) use.translation.bake(dim);
  return {};
}

}  // namespace

void add_interpolation_rules(Rules& rules) { rules.layers[OpId::interpolate] = export_interpolate; }

}  // namespace dagweft::interop::exporter

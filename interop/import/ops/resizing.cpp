#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include <dagweft/interop/import/limits.hpp>
#include <dagweft/interop/import/ops/rule.hpp>
#include <dagweft/ir/expr.hpp>
#include <dagweft/support/vocabulary.hpp>

namespace dagweft::importer {
namespace {

/// The resizing of one axis.
struct Stretch {
  SymInt from;
  SymInt to;
  std::optional<double> stated_scale;

  bool changes() const { return from != to || stated_scale.value_or(1) != 1; }
  /// Whether the scale is just the ratio of the lengths.
  bool is_exact() const {
    if (!stated_scale || *stated_scale == std::trunc(*stated_scale)) return true;
    return from.fixed() &&
           static_cast<double>(from.value()) * *stated_scale == static_cast<double>(to.value());
  }
  /// Whether it needs no named dimension.
  bool is_settled() const { return !changes() || (from.fixed() && to.fixed()); }
  bool is_whole_multiple() const { return (to / from).fixed() && to / from * from == to; }
  double scale() const {
    return stated_scale ? *stated_scale
                        : static_cast<double>(to.value()) / static_cast<double>(from.value());
  }
};

Stretch scaled_by(const SymInt& from, double scale) {
  if (std::isnan(scale) || scale <= 0 || scale >= 0x1p30) refuse("has a scale of {}", scale);
  if (from.fixed()) {
    return {from,
            static_cast<int64_t>(static_cast<float>(from.value()) * static_cast<float>(scale)),
            scale};
  }
  if (scale == std::trunc(scale)) return {from, from * static_cast<int64_t>(scale), scale};
  if (const double inverse = 1 / scale; inverse == std::trunc(inverse) && inverse < 0x1p30) {
    return {from, from / static_cast<int64_t>(inverse), scale};
  }
  refuse("cannot scale `{}` by {}; fix its size with {}", to_string(from), scale,
         vocabulary().shapes);
}

std::vector<double> stated_scales(const Use& use) {
  if (use.has("scales")) return use.numbers("scales");
  const size_t index = use.opset < 11 ? 1 : 2;
  std::vector<double> scales;
  for (int64_t at = 0; use.has(index) && at < use.known(index, "scales").known->size(); ++at) {
    scales.push_back(use.input(index).known->number(at));
  }
  return scales;
}

std::vector<Stretch> stretches_of(const Use& use) {
  const ImportedTensor& x = use.x();
  const Sizes axes = use.integers("axes", axis_range(0, x.rank()));
  const std::vector<double> scales = stated_scales(use);
  const Lengths sizes = use.has(3) ? use.lengths(3, "sizes") : Lengths();
  if (scales.size() + sizes.size() != sorted_axes(x, axes).size() ||
      scales.empty() == sizes.empty()) {
    refuse("needs either a scale or a size for each axis");
  }
  if (use.opset >= 11) use.optional_input(1);  // Only a mode that we refuse reads the region.
  std::vector<Stretch> stretches;
  for (const SymInt& length : x.shape) stretches.push_back({length, length});
  for (size_t at = 0; at < axes.size(); ++at) {
    const SymInt& from = x.dim(axes[at]);
    stretches[x.axis(axes[at])] =
        sizes.empty() ? scaled_by(from, scales[at]) : Stretch{from, sizes[at]};
  }
  return stretches;
}

class Resizing {
 public:
  explicit Resizing(const Use& use)
      : use_(use),
        mode_(use.text("mode", "nearest")),
        transform_(use.text("coordinate_transformation_mode",
                            use.opset < 11 ? "asymmetric" : "half_pixel")),
        rounding_(use.text("nearest_mode", use.opset < 11 ? "floor" : "round_prefer_floor")),
        sharpness_(use.number("cubic_coeff_a", -0.75)),
        stretches_(stretches_of(use)) {}

  ImportedTensor result() const {
    ImportedTensor x = use_.x();
    if (std::ranges::none_of(stretches_, &Stretch::changes)) return x;
    if (const std::string mode = layer_mode(); !mode.empty()) return interpolated(mode);
    for (int64_t axis = 0; axis < x.rank(); ++axis) {
      if (stretches_[axis].changes()) x = resampled(x, axis);
    }
    return x;
  }

 private:
  bool all(auto holds) const { return std::ranges::all_of(stretches_, holds); }

  bool is_centred() const {
    const auto keeps_several = [](const Stretch& s) { return s.to != 1 || s.from == 1; };
    return transform_ == "half_pixel" || (transform_ == "pytorch_half_pixel" && all(keeps_several));
  }

  /// The mode in which our `interpolate` does the same; empty if there is none.
  std::string layer_mode() const {
    const int64_t axes = std::ssize(stretches_) - 2;
    if (axes < 1 || stretches_[0].changes() || stretches_[1].changes()) return "";
    if (mode_ == "nearest") return nearest_layer_mode();
    const bool is_exact = all(&Stretch::is_exact);
    const bool fits = transform_ == "align_corners"
                          ? is_exact
                          : is_centred() && (is_exact || !all(&Stretch::is_settled));
    if (!fits || axes > 3) return "";
    if (mode_ != "cubic") return std::array{"linear", "bilinear", "trilinear"}[axes - 1];
    return axes == 2 && sharpness_ == -0.75 && !use_.flag("exclude_outside") ? "bicubic" : "";
  }

  /// Rounding decides which pixel is read, so ONNX's own formula serves wherever that could matter.
  std::string nearest_layer_mode() const {
    const bool floors = transform_ == "asymmetric" && rounding_ == "floor";
    if (!all(&Stretch::is_whole_multiple) || !all(&Stretch::is_exact)) {
      return floors && !all(&Stretch::is_settled) && use_.opset >= 11 ? "nearest" : "";
    }
    if (!floors && !(is_centred() && rounding_.starts_with("round"))) return "";
    // Both modes repeat each pixel, but `nearest` does so exactly only if the scale is a power of
    // two.
    const auto doubles = [](const Stretch& s) {
      return std::has_single_bit(static_cast<uint64_t>((s.to / s.from).value()));
    };
    return all(doubles) ? "nearest" : "nearest-exact";
  }

  ImportedTensor interpolated(const std::string& mode) const {
    Lengths shape;
    Json::List scales;
    for (const Stretch& stretch : stretches_) shape.push_back(stretch.to);
    for (const Stretch& stretch : std::span(stretches_).subspan(2))
      scales.push_back(written_real(stretch.stated_scale.value_or(1)));
    Step layer{OpId::interpolate, {use_.x()}};
    const auto is_by_scale = [](const Stretch& s) {
      return !s.changes() || (s.stated_scale && !s.from.fixed());
    };
    if (all(is_by_scale)) {
      layer.attributes.set("scale_factor", scales);
    } else if (all(&Stretch::is_exact)) {
      layer.attributes.set("size", written(Lengths(shape.begin() + 2, shape.end())));
    } else {
      refuse("is not supported with these scales on named dimensions");
    }
    if (mode != "nearest") layer.attributes.set("mode", mode);
    if (transform_ == "align_corners") layer.attributes.set("align_corners", true);
    ImportedTensor result = emit(std::move(layer), shape);
    // This mode reads the first element for a length of 1, and `interpolate` the middle. A slice
    // that needs two elements makes that size an error.
    for (int64_t axis = 2; transform_ == "pytorch_half_pixel" && axis < result.rank(); ++axis) {
      const Stretch& stretch = stretches_[axis];
      if (!stretch.to.fixed() && !(stretch.to - stretch.from).is_at_least(0))
        slice(result, axis, 1, far_end);
    }
    return result;
  }

  /// Where in the input an output lies. In float32, as in ONNX Runtime, since that decides ties.
  float source_of(int64_t place, const Stretch& stretch) const {
    const auto at = static_cast<float>(place);
    const auto scale = static_cast<float>(stretch.scale());
    const auto from = static_cast<float>(stretch.from.value());
    const auto to = static_cast<float>(stretch.to.value());
    if (transform_ == "asymmetric") return at / scale;
    if (transform_ == "tf_half_pixel_for_nn") return (at + 0.5F) / scale;
    if (transform_ == "align_corners") {
      if (!stretch.is_exact())
        refuse("is not supported with `align_corners` and a scale that rounds");
      return to == 1 ? 0 : at * (from - 1) / (to - 1);
    }
    if (transform_ == "pytorch_half_pixel" && to == 1) return 0;
    const float shift =
        transform_ == "half_pixel_symmetric" ? from / 2 * (1 - to / (scale * from)) : 0;
    return shift + (at + 0.5F) / scale - 0.5F;
  }

  float nearest_to(float source, const Stretch& stretch) const {
    if (rounding_ == "ceil" || (use_.opset < 11 && stretch.scale() < 1)) return std::ceil(source);
    if (rounding_ == "floor") return std::floor(source);
    return rounding_ == "round_prefer_floor" ? std::ceil(source - 0.5F) : std::floor(source + 0.5F);
  }

  double weight_at(double distance) const {
    if (mode_ == "nearest") return 1;
    if (mode_ != "cubic") return 1 - distance;
    const double a = sharpness_;
    if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
    return a * (distance - 1) * (distance - 2) * (distance - 2);
  }

  /// Any other resizing of an axis of fixed length: a weighted sum of picks along it.
  ImportedTensor resampled(const ImportedTensor& x, int64_t axis) const {
    const Stretch& stretch = stretches_[axis];
    if (!stretch.is_settled()) {
      refuse("is not supported in this mode on named dimensions; fix its size with {}",
             vocabulary().shapes);
    }
    const int64_t count = stretch.to.value();
    const int64_t last = stretch.from.value() - 1;
    if (count < 1 || count > max_computed_elements || last < 0)
      refuse("cannot resize an axis to {}", count);
    const int64_t taps = mode_ == "nearest" ? 1 : mode_ == "cubic" ? 4 : 2;
    use_.builder.budget.spend(count * taps);
    std::vector<ConstantValue> picks(taps), weights(taps);
    for (int64_t place = 0; place < count; ++place) {
      const float source = source_of(place, stretch);
      const int64_t first = taps == 1 ? static_cast<int64_t>(nearest_to(source, stretch))
                                      : static_cast<int64_t>(std::floor(source)) - taps / 2 + 1;
      float total = 0;
      for (int64_t index = first; index < first + taps; ++index) {
        const bool counts =
            taps == 1 || !use_.flag("exclude_outside") || (index >= 0 && index <= last);
        picks[index - first].integers.push_back(std::clamp<int64_t>(index, 0, last));
        const double weight = counts ? weight_at(std::abs(source - static_cast<double>(index))) : 0;
        total += weights[index - first].reals.emplace_back(weight);
      }
      for (ConstantValue& tap : weights) tap.reals.back() /= total;
    }
    ImportedTensor sum;
    for (int64_t tap = 0; tap < taps; ++tap) {
      ImportedTensor term =
          gather(x, axis, use_.builder.known(ElementType::int64, {count}, picks[tap]));
      if (taps > 1)
        term = term * with_trailing_axes(use_.builder.known(x.type, {count}, weights[tap]),
                                         x.rank() - axis);
      sum = sum ? sum + term : term;
    }
    return sum;
  }

  const Use& use_;
  std::string mode_, transform_, rounding_;
  double sharpness_;
  std::vector<Stretch> stretches_;
};

}  // namespace

Rules resizing_rules() {
  const auto translate = [](const Use& use) { return Resizing(use).result(); };
  return {
      {"Upsample", Takes::floats, "mode=nearest|linear|bilinear scales", translate},
      {"Resize", Takes::floats,
       "mode=nearest|linear|cubic antialias=0 axes cubic_coeff_a exclude_outside "
       "extrapolation_value "
       "keep_aspect_ratio_policy=stretch "
       "nearest_mode=round_prefer_floor|round_prefer_ceil|floor|ceil "
       "coordinate_transformation_mode=half_pixel|half_pixel_symmetric|pytorch_half_pixel|"
       "align_corners|asymmetric|tf_half_pixel_for_nn",
       translate},
  };
}

}  // namespace dagweft::importer

#include <algorithm>
#include <cmath>
#include <utility>

#include <dagweft/interop/import/limits.hpp>
#include <dagweft/interop/import/ops/rule.hpp>
#include <dagweft/ir/expr.hpp>

namespace dagweft::importer {
namespace {

Padding stated_padding(const Use& use) {
  const ImportedTensor& x = use.x();
  const Sizes amounts = values_of(use.listed(use.has("paddings") ? "paddings" : "pads", 1));
  const Sizes axes = use.has(3) ? values_of(use.lengths(3, "axes")) : axis_range(0, x.rank());
  if (amounts.size() != 2 * sorted_axes(x, axes).size()) refuse("needs two amounts for each axis");
  Padding padding(x.rank());
  for (size_t at = 0; at < axes.size(); ++at) {
    padding[x.axis(axes[at])] = {amounts[at], amounts[at + axes.size()]};
  }
  return padding;
}

/// Serves any type and any amount, where the axis has a fixed length.
ImportedTensor pad_by_gathering(const ImportedTensor& x, int64_t axis, Margins margins,
                                std::string_view mode) {
  const int64_t length = x.shape[axis].value();
  const int64_t count = (x.shape[axis] + margins.before + margins.after).value();
  if (length == 0 || count > max_computed_elements) refuse("cannot pad {} so", to_string(x.shape));
  const int64_t period = mode == "wrap" ? length : std::max<int64_t>(2 * length - 2, 1);
  Lengths sources;
  for (int64_t index = -margins.before; index < length + margins.after; ++index) {
    const int64_t turned = (index % period + period) % period;
    sources.emplace_back(mode == "edge"    ? std::clamp<int64_t>(index, 0, length - 1)
                         : turned < length ? turned
                                           : period - turned);
  }
  return gather(x, axis, x.builder->vector(sources));
}

/// ONNX crops first, and then pads from what is left.
ImportedTensor pad_from_input(ImportedTensor x, Padding padding, std::string_view mode) {
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    auto& [before, after] = padding[axis];
    x = slice(x, axis, 0 - SymInt(std::min<int64_t>(before, 0)), after < 0 ? after : far_end);
    padding[axis] = {std::max<int64_t>(before, 0), std::max<int64_t>(after, 0)};
    const int64_t widest = std::max(before, after);
    const bool is_long = !x.shape[axis].fixed() || x.shape[axis].value() > widest;
    if (widest == 0 || (is_real(x.type) && is_long)) continue;
    x = pad_by_gathering(x, axis, std::exchange(padding[axis], {}), mode);
  }
  return pad(x, padding, 0, mode == "edge" ? "replicate" : mode == "wrap" ? "circular" : mode);
}

ImportedTensor translate_pad(const Use& use) {
  const ImportedTensor& x = use.x();
  const Padding padding = stated_padding(use);
  ImportedTensor value = use.optional_input(2);
  if (!value || value.is_empty()) value = like(x, is_real(x.type) ? use.number("value", 0) : 0);
  if (const std::string mode = use.text("mode", "constant"); mode != "constant") {
    return pad_from_input(x, padding, mode);
  }
  const std::optional<double> number = value.number();
  if (number && (is_real(x.type) ? !std::isnan(*number) : std::abs(*number) <= INT32_MAX)) {
    return pad(x, padding, *number);
  }
  const ImportedTensor is_inside =
      pad(expand(use.builder.scalar(ElementType::boolean, 1), x.shape), padding, 0);
  return where(is_inside, pad(x, padding, 0), reshape(value, {}));
}

ImportedTensor translate_center_crop_pad(const Use& use) {
  const ImportedTensor& x = use.x();
  const Lengths wanted = use.lengths(1, "shape");
  const Sizes axes = use.integers("axes", axis_range(0, x.rank()));
  if (wanted.size() != sorted_axes(x, axes).size()) refuse("needs one length for each axis");
  Padding padding(x.rank());
  for (size_t at = 0; at < axes.size(); ++at) {
    const int64_t added = (wanted[at] - x.dim(axes[at])).value();
    padding[x.axis(axes[at])] = {added / 2, added - added / 2};
  }
  return pad(x, padding, 0);
}

}  // namespace

Rules padding_rules() {
  return {
      {"Pad", Takes::held, "mode=constant|reflect|edge|wrap pads paddings value", translate_pad},
      {"CenterCropPad", Takes::held, "axes", translate_center_crop_pad},
  };
}

}  // namespace dagweft::importer

#include <dagweft/interop/import/ops/window.hpp>

#include <algorithm>

#include <dagweft/support/vocabulary.hpp>

namespace dagweft::importer {

Sizes per_axis(const Use& use, std::string_view attribute, int64_t count, int64_t least) {
  Sizes values = use.integers(attribute);
  if (values.empty()) values.assign(count, least);
  const auto is_possible = [&](int64_t value) { return value >= least && value < far_end; };
  if (std::ssize(values) == count && std::ranges::all_of(values, is_possible)) return values;
  refuse("needs {} numbers from {} up in `{}`", count, least, attribute);
}

void set_per_axis(Object& attributes, std::string_view key, const Sizes& values, int64_t usual) {
  if (std::ranges::count(values, values[0]) < std::ssize(values)) {
    attributes.set(key, values);
  } else if (values[0] != usual) {
    attributes.set(key, values[0]);
  }
}

Window::Window(const Use& use, Sizes kernel_size)
    : kernel(std::move(kernel_size)), auto_pad(use.text("auto_pad", "NOTSET")) {
  if (axes() < 1 || axes() > 3 || use.x().rank() != axes() + 2) {
    refuse("needs one to three spatial axes, but has a window {} on {}", to_string(kernel),
           to_string(use.x().shape));
  }
  if (use.has("kernel_shape") && per_axis(use, "kernel_shape", axes(), 1) != kernel) {
    refuse("has a `kernel_shape` other than its weight's");
  }
  stride = per_axis(use, "strides", axes(), 1);
  dilation = per_axis(use, "dilations", axes(), 1);
  const Sizes pads = per_axis(use, "pads", 2 * axes(), 0);
  if (auto_pad.empty()) auto_pad = "NOTSET";
  if (auto_pad != "NOTSET" && std::ranges::max(pads) > 0) refuse("has both `pads` and `auto_pad`");
  for (int64_t axis = 0; axis < axes(); ++axis)
    padding.push_back({pads[axis], pads[axis + axes()]});
}

Margins Window::shared_out(int64_t total) const {
  const int64_t before = auto_pad == "SAME_UPPER" ? total / 2 : total - total / 2;
  return {before, total - before};
}

void Window::pad_to_same(const ImportedTensor& x) {
  for (int64_t axis = 0; auto_pad.starts_with("SAME") && axis < axes(); ++axis) {
    const SymInt& length = x.shape[axis + 2];
    const SymInt total = (length - 1) / stride[axis] * stride[axis] + reach(axis) - length;
    if (!total.fixed() && reach(axis) > 1) {
      refuse("pads by an amount that varies with `{}`; fix its size with {}", to_string(length),
             vocabulary().shapes);
    }
    padding[axis] = shared_out(total.fixed() ? std::max<int64_t>(total.value(), 0) : 0);
  }
}

Lengths Window::slid_over(const ImportedTensor& x, bool ceil_mode) const {
  Lengths shape = x.shape;
  for (int64_t axis = 0; axis < axes(); ++axis) {
    SymInt& length = shape[axis + 2];
    // Rounding up adds no window that would start in the padding.
    const int64_t last_start =
        std::min(padding[axis].after - reach(axis) + stride[axis] - 1, int64_t{-1});
    const SymInt slack = length + padding[axis].before +
                         (ceil_mode ? last_start : padding[axis].after - reach(axis));
    if (slack.fixed() && slack.value() < 0) {
      refuse("has a window that is wider than axis {} of {}", axis + 2, to_string(x.shape));
    }
    length = slack / stride[axis] + 1;
  }
  return shape;
}

Sizes Window::take_even_padding() {
  Sizes even;
  for (auto& [before, after] : padding) {
    even.push_back(std::min(before, after));
    before -= even.back();
    after -= even.back();
  }
  return even;
}

}  // namespace dagweft::importer

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/ir/layers/common.hpp>
#include <dagweft/ir/layers/families.hpp>
#include <dagweft/ir/ops/pad_and_flip.hpp>
#include <dagweft/ir/ops/window.hpp>

namespace dagweft {
namespace {

void require_something_left(Expr x, int64_t axis, int64_t before, int64_t after) {
  const int64_t cropped = -std::min<int64_t>(before, 0) - std::min<int64_t>(after, 0);
  if (cropped == 0 || x.constraints().at_least(x.dim(axis), cropped + 1)) return;
  throw OpError(fmt::format("crops all of axis {} of {}", axis, to_string(x.shape())), {}, "pad");
}

Exprs expand_pad(Layer& layer) {
  Expr x = layer.x();
  const Sizes amounts = layer["pad"].integers();
  if (amounts.size() % 2 != 0 || std::ssize(amounts) > 2 * x.rank()) {
    throw OpError(fmt::format("cannot pad {} by {}", to_string(x.shape()), to_string(amounts)),
                  "give two numbers for each axis to pad, starting from the last", "pad");
  }
  const std::string& mode = layer["mode"].text();
  const double value = layer["value"].number();
  if (mode != "constant" && value != 0) {
    throw OpError(fmt::format("has no use for a `value` in mode `{}`", mode), {}, "value");
  }
  std::vector<Margin> margins;
  for (int64_t pair = 0; pair < std::ssize(amounts) / 2; ++pair) {
    const int64_t axis = x.rank() - 1 - pair;
    const int64_t before = amounts[2 * pair];
    const int64_t after = amounts[2 * pair + 1];
    require_something_left(x, axis, before, after);
    if (mode == "constant") {
      margins.push_back({axis, before, after});
    } else {
      x = pad_from_input(x, axis, before, after, mode, "pad");
    }
  }
  return {pad(x, margins, value)};
}

}  // namespace

Expr pad_from_input(Expr x, int64_t axis, int64_t before, int64_t after, std::string_view mode,
                    std::string_view attribute) {
  if (before == 0 && after == 0) return x;
  if (mode == "circular") {  // It wraps around what cropping leaves.
    x = pad(x, {{axis, std::min<int64_t>(before, 0), std::min<int64_t>(after, 0)}});
    before = std::max<int64_t>(before, 0);
    after = std::max<int64_t>(after, 0);
  }
  const Dim most = x.dim(axis) - int64_t{mode == "reflect"};
  if (mode != "replicate" && !x.constraints().at_least(most, std::max(before, after))) {
    throw OpError(fmt::format("can pad axis {} of {} by at most {} in mode `{}`", axis,
                              to_string(x.shape()), to_string(most), mode),
                  {}, attribute);
  }
  return resample(x, axis, {{"type", "pad"}, {"mode", mode}, {"before", before}},
                  x.dim(axis) + (before + after));
}

OpDefs padding_layers() {
  return {
      {.name = "pad",
       .doc = "Lengthens axes at their ends.",
       .attributes = {per_axis_field("pad",
                                     "The amounts before and after the last axis, then those of "
                                     "the axis before it, and so on. A negative one crops.",
                                     -largest_size)
                          .required(),
                      Field::text("mode", "What the padding holds.")
                          .one_of({"constant", "reflect", "replicate", "circular"})
                          .defaults_to("constant"),
                      Field::number("value", "The padding of mode `constant`.").defaults_to(0.0)},
       .expand = expand_pad},
  };
}

}  // namespace dagweft

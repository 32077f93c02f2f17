#include <dagweft/ir/ops/pad_and_flip.hpp>

#include <algorithm>

#include <dagweft/ir/ops/families.hpp>
#include <dagweft/ir/ops/rules.hpp>
#include <dagweft/ir/prims.hpp>

namespace dagweft {
namespace {

Types infer_pad(const Call& call) {
  TensorType result = call.input();
  for (const auto [axis, before, after] : margins_of(call.node.attributes)) {
    Dim& dim = result.shape[axis];
    dim = dim + (before + after);
  }
  return {result};
}

Exprs pad_gradient(const Backward& b) {
  std::vector<Margin> margins = margins_of(b.node.attributes);
  for (Margin& margin : margins) margin = {margin.axis, -margin.before, -margin.after};
  return {reshape(pad(b.g(), margins), b.x().shape())};
}

Exprs decompose_pad(const Exprs& inputs, const Object& attributes) {
  Expr x = inputs[0];
  for (const auto [axis, before, after] : margins_of(attributes)) {
    const auto border = [&](int64_t length) {
      TensorType type = x.type();
      type.shape[axis] = length;
      return full(*x.graph, type, attr::Pad(attributes).value());
    };
    Exprs parts = {
        slice(x, axis, std::max<int64_t>(-before, 0), x.dim(axis) + std::min<int64_t>(after, 0))};
    if (before > 0) parts.insert(parts.begin(), border(before));
    if (after > 0) parts.push_back(border(after));
    x = concat(parts, axis);
  }
  return {x};
}

Exprs decompose_flip(const Exprs& inputs, const Object& attributes) {
  Expr x = inputs[0];
  for (const int64_t axis : attr::Flip(attributes).dims()) {
    const Expr last = length_scalar(*x.graph, x.dim(axis) - 1, DType::int32);
    x = emit(prim::Gather{.dim = axis}, {x, last - positions(*x.graph, x.dim(axis))});
  }
  return {x};
}

Exprs roll_gradient(const Backward& b) {
  Sizes shifts = attr::Roll(b.node).shifts();
  for (int64_t& shift : shifts) shift = -shift;
  return {emit(prim::Roll{.dims = attr::Roll(b.node).dims(), .shifts = shifts}, {b.g()})};
}

Exprs decompose_roll(const Exprs& inputs, const Object& attributes) {
  Expr x = inputs[0];
  const auto whole = [&](const Dim& value) { return length_scalar(*x.graph, value, DType::int32); };
  const Sizes axes = attr::Roll(attributes).dims();
  for (size_t index = 0; index < axes.size(); ++index) {
    const Dim length = x.dim(axes[index]);
    const Dim shift = attr::Roll(attributes).shifts().at(index);
    const Expr places = positions(*x.graph, length) - whole(shift - shift / length * length);
    x = emit(prim::Gather{.dim = axes[index]},
             {x, where(compare(OpId::lt, places, 0), places + whole(length), places)});
  }
  return {x};
}

Types infer_roll(const Call& call) {
  const attr::Roll roll(call.node);
  if (resolve_axes(roll.dims(), call.shape(), "dims") == roll.dims() &&
      roll.shifts().size() == roll.dims().size())
    return {call.input()};
  throw OpError("needs sorted axes, and a shift for each");
}

}  // namespace

Expr pad(Expr x, const std::vector<Margin>& margins, double value) {
  Sizes axes;
  Sizes amounts;
  for (const auto [axis, before, after] : margins) {
    if (before == 0 && after == 0) continue;
    axes.push_back(axis);
    amounts.insert(amounts.end(), {before, after});
  }
  if (axes.empty()) return x;
  return emit(prim::Pad{.dims = axes, .amounts = amounts, .value = value}, {x});
}

std::vector<Margin> margins_of(const Object& attributes) {
  const Sizes amounts = attr::Pad(attributes).amounts();
  std::vector<Margin> margins;
  for (const int64_t axis : attr::Pad(attributes).dims()) {
    margins.push_back({axis, amounts[2 * margins.size()], amounts[2 * margins.size() + 1]});
  }
  return margins;
}

OpDefs pad_and_flip_ops() {
  const Field dims = Field::integers("dims", "The axes, counted from the front.").required();
  return {
      {.name = "pad",
       .doc = "Lengthens some axes with a value, or crops them.",
       .attributes = {dims, Field::integers("amounts", "Before and after each.").required(),
                      Field::number("value", "").required()},
       .traits = {.view = true, .internal = true},
       .infer = infer_pad,
       .gradient = pad_gradient,
       .decompose = decompose_pad},
      {.name = "flip",
       .doc = "Reverses some axes.",
       .attributes = {dims},
       .traits = {.view = true, .internal = true},
       .infer = same_as_input,
       .gradient = [](const Backward& b) -> Exprs {
         return {emit(OpId::flip, {b.g()}, b.node.attributes)};
       },
       .decompose = decompose_flip},
      {.name = "roll",
       .doc = "Shifts some axes cyclically.",
       .attributes = {dims, Field::integers("shifts", "Towards the end of each.").required()},
       .traits = {.view = true, .internal = true},
       .infer = infer_roll,
       .gradient = roll_gradient,
       .decompose = decompose_roll},
  };
}

}  // namespace dagweft

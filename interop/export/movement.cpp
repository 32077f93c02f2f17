#include <algorithm>

#include <dagweft/interop/export/rules.hpp>
#include <dagweft/ir/ops/rules.hpp>

namespace dagweft::interop::exporter {
namespace {

constexpr int64_t to_the_end = std::numeric_limits<int64_t>::max();
/// Larger constants of one value are made when the file is loaded.
constexpr int64_t most_equal_elements = 1 << 14;

bool is_fixed(const Shape& shape) { return std::ranges::all_of(shape, &Dim::fixed); }

/// As int64 [rank].
Wire shape_wire(const Use& use, const Shape& shape) {
  if (is_fixed(shape)) return use.sketch().integers(sizes_of(shape));
  Wires lengths;
  for (const Dim& dim : shape) lengths.push_back(use.translation.length(dim));
  return concat(lengths, 0);
}

Wires export_full(const Use& use) {
  const TensorType& type = use.result();
  const Wire one = use.sketch().scalar(use["value"].number(), type.dtype);
  if (type.rank() == 0) return {one};
  if (!is_fixed(type.shape) || type.elements() > most_equal_elements) {
    return {call("Expand", {one, shape_wire(use, type.shape)})};
  }
  Array values(sizes_of(type.shape), type.dtype);
  for (int64_t at = 0; at < values.size(); ++at) values.set(at, use["value"].number());
  return {use.sketch().constant(values)};
}

/// Whether the reshape is how `positions` names its length.
bool names_positions(const Use& use) {
  const Node& source = use.graph().producer(use.inputs[0]);
  if (!source.data || use.result().rank() != 1 || use.result().dtype != DType::int32) return false;
  return std::ranges::equal(source.data->ints(), axis_range(0, source.data->size()));
}

/// ONNX reads 0 as the input's length at that place, and one -1 as what is left.
Shape in_reshape_terms(const Shape& from, Shape to) {
  for (size_t axis = 0; axis < std::min(from.size(), to.size()); ++axis) {
    if (!to[axis].fixed() && to[axis] == from[axis]) to[axis] = 0;
  }
  auto open = std::ranges::find_if(
      to, [&](const Dim& dim) { return !dim.fixed() && std::ranges::count(from, dim) == 0; });
  if (open == to.end()) open = std::ranges::find_if_not(to, &Dim::fixed);
  if (open != to.end()) *open = -1;
  return to;
}

Wires export_reshape(const Use& use) {
  const Shape& shape = use.result().shape;
  if (is_fixed(shape)) return {reshape_fixed(use.x(), sizes_of(shape))};
  if (names_positions(use)) return {cast(count_to(use.translation.length(shape[0])), DType::int32)};
  return {call("Reshape", {use.x(), shape_wire(use, in_reshape_terms(use.shape(), shape))})};
}

Wires export_expand(const Use& use) {
  // A 1 keeps an axis as it is.
  Shape shape = use.result().shape;
  for (int64_t axis = -use.type().rank(); axis < 0; ++axis) {
    if (!use.shape().end()[axis].is_one()) shape.end()[axis] = 1;
  }
  return {call("Expand", {use.x(), shape_wire(use, shape)})};
}

Wires export_permute(const Use& use) {
  Sizes axes = use["dims"].integers();
  for (int64_t& axis : axes) axis = resolve_axis(axis, use.shape());
  return {axes.empty() ? use.x() : transpose(use.x(), axes)};
}

Wires export_slice(const Use& use) {
  const int64_t axis = resolve_axis(use["dim"].integer(), use.shape());
  const Dim& dim = use.shape()[axis];
  const int64_t start = use["start"].integer();
  const int64_t end = use["end"].integer();
  const int64_t step = use["step"].integer();
  if (axis == 0 && step == 1 && dim.fixed()) return {take_rows(use.x(), start, end)};
  return {slice(use.x(), axis, start, end == dim.size ? to_the_end : end, step)};
}

/// With the bounds as written, which may count from the end of a named dimension.
Wires export_slice_layer(const Use& use) {
  const int64_t end = use["end"].is_null() ? to_the_end : use["end"].integer();
  return {slice(use.x(), use["dim"].integer(), use["start"].integer(), end, use["step"].integer())};
}

Wires export_select(const Use& use) {
  return {call("Gather", {use.x(), use.sketch().integer(use["index"].integer())},
               {{"axis", use["dim"]}})};
}

Wires export_concat(const Use& use) {
  Wires parts;
  for (const Value part : use.inputs) parts.push_back(use.translation.wire(part));
  return {concat(parts, use["dim"].integer())};
}

Wires export_pad(const Use& use) {
  const Sizes amounts = use["pad"].integers();
  const std::string& mode = use["mode"].text();
  // ONNX does not say whether cropping comes before mirroring or after it.
  if (mode != "constant" && std::ranges::any_of(amounts, [](int64_t n) { return n < 0; }))
    return {};
  Sizes before;
  Sizes after;
  for (auto pair = amounts.rbegin(); pair != amounts.rend(); pair += 2) {
    after.push_back(pair[0]);
    before.push_back(pair[1]);
  }
  return {pad(use, before, after, mode, use["value"].number())};
}

}  // namespace

Wire pad(const Use& use, const Sizes& before, const Sizes& after, std::string_view mode,
         double value) {
  const int64_t rank = use.type().rank();
  Sizes amounts(2 * rank);
  std::ranges::copy_backward(before, amounts.begin() + rank);
  std::ranges::copy_backward(after, amounts.end());
  if (mode == "replicate") mode = "edge";
  if (mode == "circular") mode = "wrap";
  return call("Pad",
              {use.x(), use.sketch().integers(amounts),
               value == 0 ? Wire() : use.sketch().scalar(value, use.type().dtype)},
              {{"mode", mode}});
}

void add_movement_rules(Rules& rules) {
  rules.ops.insert({{"full", export_full},
                    {"reshape", export_reshape},
                    {"expand", export_expand},
                    {"permute", export_permute},
                    {"slice", export_slice},
                    {"concat", export_concat}});
  rules.ops["lookup"] = [](const Use& use) -> Wires {
    return {call("Gather", {use.x(), use.input(1)})};
  };
  rules.ops["gather"] = [](const Use& use) -> Wires {
    return {call("GatherElements", {use.x(), use.input(1)}, {{"axis", use["dim"]}})};
  };
  rules.layers.insert(
      {{"slice", export_slice_layer}, {"select", export_select}, {"pad", export_pad}});
}

}  // namespace dagweft::interop::exporter

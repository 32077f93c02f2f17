#include <algorithm>

#include <dagweft/interop/export/rules.hpp>
#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/formula.hpp>
#include <dagweft/ir/model/sections.hpp>
#include <dagweft/ir/ops/rules.hpp>

namespace dagweft::interop::exporter {
namespace {

/// A larger constant whose elements are all equal is stored as one value and an `Expand`.
constexpr int64_t most_equal_elements = 1 << 14;

bool is_fixed(const Shape& shape) { return std::ranges::all_of(shape, &Dim::fixed); }

OnnxValue ratio_of_lengths(const Use& use) {
  const attr::Full full(use.attributes);
  const Shape lengths = *full.ratio();
  const DType dtype = use.result().dtype;
  const auto scalar = [&](const Dim& length) {
    return cast(call("Squeeze", {use.translation.length(length)}), dtype);
  };
  if (lengths[1].is_one() && full.factor() == 1) return scalar(lengths[0]);
  if (lengths[0].is_one() && full.factor() == 1) return call("Reciprocal", {scalar(lengths[1])});
  return call("Mul", {call("Div", {scalar(lengths[0]), scalar(lengths[1])}),
                      use.builder().scalar(*full.factor(), dtype)});
}

OnnxValues export_full(const Use& use) {
  const TensorType& type = use.result();
  if (attr::Full(use.attributes).ratio()) return {ratio_of_lengths(use)};
  const OnnxValue one = use.builder().scalar(attr::Full(use.attributes).value(), type.dtype);
  if (type.rank() == 0) return {one};
  if (!is_fixed(type.shape) || type.elements() > most_equal_elements) {
    return {call("Expand", {one, shape_value(use, type.shape)})};
  }
  Array values(sizes_of(type.shape), type.dtype);
  for (int64_t at = 0; at < values.size(); ++at) values.set(at, attr::Full(use.attributes).value());
  return {use.builder().constant(values)};
}

OnnxValues export_positions(const Use& use) {
  const Dim& length = use.result().shape[0];
  if (length.fixed()) return {};
  return {cast(count_to(use.translation.length(length)), DType::int32)};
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

OnnxValues export_reshape(const Use& use) {
  const Shape& shape = use.result().shape;
  if (is_fixed(shape)) return {reshape_fixed(use.x(), sizes_of(shape))};
  return {call("Reshape", {use.x(), shape_value(use, in_reshape_terms(use.shape(), shape))})};
}

OnnxValues export_expand(const Use& use) {
  // A 1 keeps an axis as it is.
  Shape shape = use.result().shape;
  for (int64_t axis = -use.type().rank(); axis < 0; ++axis) {
    if (!use.shape().end()[axis].is_one()) shape.end()[axis] = 1;
  }
  return {call("Expand", {use.x(), shape_value(use, shape)})};
}

OnnxValues export_permute(const Use& use) {
  Sizes axes = attr::Permute(use.attributes).dims();
  for (int64_t& axis : axes) axis = resolve_axis(axis, use.shape());
  return {axes.empty() ? use.x() : transpose(use.x(), axes)};
}

OnnxValues export_tile(const Use& use) {
  Sizes copies = use["dims"].integers();
  if (use.result().rank() != use.type().rank()) return {};
  copies.insert(copies.begin(), use.shape().size() - copies.size(), 1);
  return {call("Tile", {use.x(), use.builder().integers(copies)})};
}

/// Whether the attribute has a formula, which may not be the length of any tensor at hand.
bool has_formula(const Json& lengths) {
  return std::ranges::any_of(lengths.list(), [](const Json& length) {
    return length.is_text() && !is_word(length.text());
  });
}

OnnxValue written_scalar(const Use& use, const Json& written) {
  if (!written.is_text()) return use.builder().integer(written.integer());
  return call("Squeeze", {use.translation.written_length(written)});
}

OnnxValues export_reshape_layer(const Use& use) {
  if (!has_formula(use["shape"])) return {};
  return {call("Reshape", {use.x(), use.written_lengths(use["shape"].list())})};
}

OnnxValues export_expand_layer(const Use& use) {
  if (!has_formula(use["size"])) return {};
  Json::List lengths = use["size"].list();
  std::ranges::replace(lengths, Json(-1), Json(1));
  return {call("Expand", {use.x(), use.written_lengths(lengths)})};
}

OnnxValues export_full_layer(const Use& use) {
  const Json& value = use["fill_value"];
  if (!value.is_text() && !has_formula(use["size"])) return {};
  const OnnxValue one = value.is_text() ? cast(written_scalar(use, value), use.result().dtype)
                                        : use.builder().scalar(value.number(), use.result().dtype);
  return {call("Expand", {one, use.written_lengths(use["size"].list())})};
}

OnnxValues export_arange(const Use& use) {
  if (!use["start"].is_text() && !use["end"].is_text()) return {};
  return {cast(call("Range", {written_scalar(use, use["start"]), written_scalar(use, use["end"]),
                              written_scalar(use, use["step"])}),
               DType::int32)};
}

}  // namespace

OnnxValue shape_value(const Use& use, const Shape& shape) {
  if (is_fixed(shape)) return use.builder().integers(sizes_of(shape));
  OnnxValues lengths;
  for (const Dim& dim : shape) lengths.push_back(use.translation.length(dim));
  return concat(lengths, 0);
}

void add_shape_rules(Rules& rules) {
  rules.ops.insert({{OpId::full, export_full},
                    {OpId::positions, export_positions},
                    {OpId::reshape, export_reshape},
                    {OpId::expand, export_expand},
                    {OpId::permute, export_permute}});
  rules.layers.insert({{OpId::reshape, export_reshape_layer},
                       {OpId::expand, export_expand_layer},
                       {OpId::full, export_full_layer},
                       {OpId::arange, export_arange},
                       {OpId::tile, export_tile}});
}

}  // namespace dagweft::interop::exporter

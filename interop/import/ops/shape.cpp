#include <algorithm>
#include <array>

#include <dagweft/interop/import/ops/rule.hpp>
#include <dagweft/interop/import/tensors/patterns/patterns.hpp>
#include <dagweft/ir/expr.hpp>
#include <dagweft/ir/op.hpp>

namespace dagweft::importer {
namespace {

/// Lengths that both shapes have are cancelled first, since a product of sums may not divide.
SymInt length_left_over(Lengths whole, Lengths others) {
  std::erase_if(others, [&](const SymInt& length) {
    const auto same = std::ranges::find(whole, length);
    if (same == whole.end() || length == 0) return false;
    whole.erase(same);
    return true;
  });
  return product_of(whole) / product_of(others);
}

ImportedTensor translate_reshape(const Use& use) {
  const ImportedTensor& x = use.x();
  if (!use.has("shape") && !use.has(1)) refuse("lacks its `shape`");
  Lengths shape = use.listed("shape", 1);
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] == 0 && !use.flag("allowzero")) shape[axis] = x.dim(axis);
  }
  Lengths others = shape;
  if (std::erase(others, SymInt(-1)) == 1) {
    std::ranges::replace(shape, SymInt(-1), length_left_over(x.shape, others));
  }
  return recovered(reshape(x, shape));
}

ImportedTensor translate_flatten(const Use& use) {
  const ImportedTensor& x = use.x();
  const int64_t stated = use.integer("axis", 1);
  const int64_t axis = stated == x.rank() ? stated : x.axis(stated);
  const std::span<const SymInt> shape = x.shape;
  return reshape(x, {product_of(shape.first(axis)), product_of(shape.subspan(axis))});
}

ImportedTensor translate_squeeze(const Use& use) {
  const ImportedTensor& x = use.x();
  const Sizes axes = sorted_axes(x, values_of(use.listed("axes", 1)));
  Lengths shape;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const bool goes = axes.empty() ? x.shape[axis] == 1 : std::ranges::binary_search(axes, axis);
    if (!goes) {
      shape.push_back(x.shape[axis]);
    } else if (!use.builder.common(x.shape[axis], 1)) {
      refuse("cannot remove axis {} of {}", axis, to_string(x.shape));
    }
  }
  return reshape(x, shape);
}

ImportedTensor translate_unsqueeze(const Use& use) {
  const Sizes axes = values_of(use.listed("axes", 1));
  Lengths shape = use.x().shape;
  const ImportedTensor result{.shape = Lengths(shape.size() + axes.size(), 1)};
  for (const int64_t axis : sorted_axes(result, axes)) shape.insert(shape.begin() + axis, 1);
  return reshape(use.x(), shape);
}

ImportedTensor translate_transpose(const Use& use) {
  Sizes reversed = axis_range(0, use.x().rank());
  std::ranges::reverse(reversed);
  return permute(use.x(), use.integers("perm", reversed));
}

Results translate_split(const Use& use) {
  const ImportedTensor& x = use.x();
  const int64_t axis = use.integer("axis", 0);
  const int64_t count = std::ssize(use.node.outputs);
  Lengths sections = use.listed("split", 1);
  if (sections.empty() && count > 0 && use.integer("num_outputs", count) == count) {
    const SymInt most = (x.dim(axis) + (use.has("num_outputs") ? count - 1 : 0)) / count;
    sections.assign(count, most);
    if (use.has("num_outputs")) sections.back() = x.dim(axis) - most * (count - 1);
  }
  if (std::ssize(sections) != count) refuse("needs one output for each part");
  ImportedTensors parts;
  SymInt start = 0;
  for (const SymInt& section : sections) {
    if (section.fixed() && section.value() < 0) refuse("has a part of negative length");
    parts.push_back(slice(x, axis, start, start + section));
    start = start + section;
  }
  if (!use.builder.common(start, x.dim(axis))) {
    refuse("cannot cut a length of {} into {}", to_string(x.dim(axis)), to_string(sections));
  }
  return parts;
}

/// Its inputs are those of a `SplitToSequence`, and then the place of the part.
ImportedTensor translate_sequence_at(const Use& use) {
  if (use.size() != 3) refuse("is supported only on the result of `SplitToSequence`");
  const ImportedTensor& x = use.x();
  const int64_t axis = use.integer("axis", 0);
  const bool is_listed = use.has(1) && use.input(1).rank() > 0;
  const Lengths sections = use.has(1) ? use.lengths(1, "split") : Lengths{1};
  if (!is_listed && !sections[0].is_at_least(1)) refuse("needs a positive `split`");
  const SymInt count =
      is_listed ? std::ssize(sections) : (x.dim(axis) + sections[0] - 1) / sections[0];
  SymInt place = use.length(2, "position").value();
  if (place.value() < 0) place = place + count;
  if ((place - count).is_at_least(0) || (-1 - place).is_at_least(0))
    refuse("finds no such part among {}", to_string(count));
  SymInt start = is_listed ? 0 : place * sections[0];
  for (int64_t part = 0; is_listed && part < place.value(); ++part) start = start + sections[part];
  const SymInt end = start + sections[is_listed ? place.value() : 0];
  const ImportedTensor part = slice(x, axis, start, smaller(end, x.dim(axis)));
  return use.has(1) || use.flag("keepdims", true) ? part : select(part, axis, 0);
}

ImportedTensor translate_tile(const Use& use) {
  ImportedTensor x = use.x();
  const Lengths copies = use.lengths(1, "repeats");
  if (std::ssize(copies) != x.rank())
    refuse("needs one count for each axis of {}", to_string(x.shape));
  Lengths shape = x.shape;
  for (int64_t axis = 0; axis < x.rank(); ++axis) shape[axis] = shape[axis] * copies[axis];
  if (!x.known && all_fixed(copies) && shape != x.shape) {
    return emit({OpId::tile, {x}, {{"dims", written(copies)}}}, shape);
  }
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (copies[axis] == 1) continue;
    Lengths longer = x.shape;
    longer[axis] = shape[axis];
    if (x.shape[axis] != 1) x = unsqueeze(x, axis);
    Lengths repeated = x.shape;
    repeated[axis] = copies[axis];
    x = reshape(expand(x, repeated), longer);
  }
  return x;
}

SymInt block_size(const Use& use) {
  if (use.x().rank() != 4) refuse("needs an image, but gets {}", to_string(use.x().shape));
  if (use.integer("blocksize") < 1) refuse("needs a positive `blocksize`");
  return use.integer("blocksize");
}

ImportedTensor translate_depth_to_space(const Use& use) {
  const SymInt block = block_size(use);
  const Lengths& from = use.x().shape;
  const SymInt channels = from[1] / (block * block);
  const bool depth_first = use.text("mode", "DCR") == "DCR";
  if (!depth_first && !use.x().known && use.builder.common(channels * block * block, from[1])) {
    return emit({OpId::pixel_shuffle, {use.x()}, {{"upscale_factor", written(block)}}},
                {from[0], channels, from[2] * block, from[3] * block});
  }
  const ImportedTensor parted =
      depth_first ? reshape(use.x(), {from[0], block, block, channels, from[2], from[3]})
                  : reshape(use.x(), {from[0], channels, block, block, from[2], from[3]});
  return reshape(permute(parted, depth_first ? Sizes{0, 3, 4, 1, 5, 2} : Sizes{0, 1, 4, 2, 5, 3}),
                 {from[0], channels, from[2] * block, from[3] * block});
}

ImportedTensor translate_space_to_depth(const Use& use) {
  const SymInt block = block_size(use);
  const Lengths& from = use.x().shape;
  const SymInt height = from[2] / block;
  const SymInt width = from[3] / block;
  const ImportedTensor parted = reshape(use.x(), {from[0], from[1], height, block, width, block});
  return reshape(permute(parted, {0, 3, 5, 1, 2, 4}),
                 {from[0], from[1] * block * block, height, width});
}

/// It may stand for a layer that acts only in training.
ImportedTensor translate_identity(const Use& use) {
  constexpr std::array layers = {OpId::detach,    OpId::dropout1d, OpId::dropout2d,
                                 OpId::dropout3d, OpId::drop_path, OpId::gaussian_noise};
  const Json& op = use.node.training["op"];
  const auto is_op = [&](OpId layer) { return op == Json(name_of(layer)); };
  if (use.x().type != ElementType::float32 || std::ranges::none_of(layers, is_op)) return use.x();
  Object settings;
  for (const char* key : {"p", "std", "drop_prob", "scale_by_keep"}) {
    if (const Json& value = use.node.training[key]; !value.is_null()) settings.set(key, value);
  }
  return emit({parse_op_id(op.text()), {use.x()}, std::move(settings)}, use.x().shape);
}

}  // namespace

Rules shape_rules() {
  using enum Takes;
  return {
      {"Identity", any, "", translate_identity},
      {"Reshape", held, "shape allowzero", translate_reshape},
      {"Flatten", held, "axis", translate_flatten},
      {"Squeeze", held, "axes", translate_squeeze},
      {"Unsqueeze", held, "axes", translate_unsqueeze},
      {"Transpose", held, "perm", translate_transpose},
      {"Concat", held, "axis",
       [](const Use& use) { return concat(use.all_inputs(), use.integer("axis", 1)); }},
      {"Split", held, "axis split num_outputs", translate_split},
      {"SequenceAt", held, "axis keepdims", translate_sequence_at},
      {"Expand", held, "", [](const Use& use) { return expand(use.x(), use.lengths(1, "shape")); }},
      {"Tile", held, "", translate_tile},
      {"DepthToSpace", held, "blocksize mode=DCR|CRD", translate_depth_to_space},
      {"SpaceToDepth", held, "blocksize", translate_space_to_depth},
  };
}

}  // namespace dagweft::importer

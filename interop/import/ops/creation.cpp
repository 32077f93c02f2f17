#include <algorithm>
#include <cmath>

#include <dagweft/interop/import/ops/rule.hpp>

namespace dagweft::importer {
namespace {

ImportedTensor tensor_attribute(const Use& use) {
  const auto found = use.node.tensors.find("value");
  if (found == use.node.tensors.end()) refuse("needs a tensor as its `value`");
  return tensor_of(use.builder, found->second);
}

ImportedTensor translate_constant(const Use& use) {
  if (use.node.attributes.size() != 1) refuse("needs exactly one value");
  if (use.has("value_float"))
    return use.builder.scalar(ElementType::float32, use.number("value_float", 0));
  if (const Json& value = use.node.attributes["value_int"]; value.is_integer()) {
    return use.builder.whole(value.integer());
  }
  if (use.has("value_ints")) return use.builder.vector(lengths_of(use.integers("value_ints")));
  if (!use.has("value_floats")) return tensor_attribute(use);
  const std::vector<double> values = use.numbers("value_floats");
  return use.builder.known(ElementType::float32, {std::ssize(values)},
                           {.reals = {values.begin(), values.end()}});
}

/// Floats of a fixed shape are made whole at any size, since they may be a layer's weights.
ImportedTensor translate_constant_of_shape(const Use& use) {
  const Lengths shape = use.lengths(0, "input");
  const ImportedTensor value = use.has("value") ? reshape(tensor_attribute(use), {})
                                                : use.builder.scalar(ElementType::float32, 0);
  if (!is_held(value.type)) refuse("is not supported on {}", to_string(value.type));
  if (!is_real(value.type) || !all_fixed(shape)) return expand(value, shape);
  require_possible(shape);
  const int64_t count = product(values_of(shape));
  use.builder.budget.spend(count);
  return use.builder.known(value.type, shape, {.reals = std::vector(count, value.known->reals[0])});
}

ImportedTensor translate_range(const Use& use) {
  const ImportedTensor& start = use.known(0, "start");
  const ImportedTensor& limit = use.known(1, "limit");
  const ImportedTensor& delta = use.known(2, "delta");
  if (!delta.number() || delta.number() == 0) refuse("needs a fixed `delta` other than 0");
  if (!is_real(start.type) || !start.number() || !limit.number()) {
    return cast(arange(use.builder, use.length(0, "start"), use.length(1, "limit"),
                       use.length(2, "delta").value()),
                start.type);
  }
  const double count = std::ceil((*limit.number() - *start.number()) / *delta.number());
  if (!(count < 0x1p31)) refuse("makes too many numbers");
  const ImportedTensor places = arange(use.builder, 0, static_cast<int64_t>(std::max(count, 0.0)));
  return cast(places, start.type) * *delta.number() + *start.number();
}

ImportedTensor translate_shape(const Use& use) {
  const ImportedTensor& x = use.x();
  Lengths lengths;
  for (const SymInt& length : x.shape) lengths.push_back(length.as_extent());
  return slice(use.builder.vector(lengths), 0, use.integer("start", 0),
               use.integer("end", x.rank()));
}

/// Of each element of a matrix: its column less its row.
ImportedTensor diagonals_of(const ImportedTensor& x) {
  return arange(*x.builder, 0, x.dim(-1)) - unsqueeze(arange(*x.builder, 0, x.dim(-2)), 1);
}

ImportedTensor translate_eye_like(const Use& use) {
  const auto type = static_cast<ElementType>(use.integer("dtype", static_cast<int>(use.x().type)));
  if (use.x().rank() != 2) refuse("needs a matrix");
  return cast(compare(OpId::eq, diagonals_of(use.x()), static_cast<double>(use.integer("k", 0))),
              type);
}

ImportedTensor translate_trilu(const Use& use) {
  const ImportedTensor& x = use.x();
  const bool upper = use.flag("upper", true);
  const ImportedTensor diagonal = use.has(1) ? reshape(use.input(1), {}) : use.builder.whole(0);
  if (!diagonal.is_constant()) {
    return where(elementwise(upper ? OpId::ge : OpId::le, {diagonals_of(x), diagonal}), x,
                 like(x, 0));
  }
  Step layer{upper ? OpId::triu : OpId::tril, {x}};
  const int64_t k = std::clamp(diagonal.known->length(0).value(), 1 - far_end, far_end - 1);
  if (k != 0) layer.attributes.set("diagonal", k);
  return emit(std::move(layer), x.shape);
}

ImportedTensor translate_one_hot(const Use& use) {
  const SymInt depth = use.length(1, "depth");
  const int64_t axis = use.integer("axis", -1);
  ImportedTensor indices = cast(use.x(), ElementType::int64);
  if (use.opset >= 11) indices = from_start(indices, depth);
  indices = unsqueeze(indices, axis);
  const ImportedTensor places =
      with_trailing_axes(arange(use.builder, 0, depth), indices.rank() - indices.axis(axis));
  const ImportedTensor values = reshape(use.input(2), {2});
  return where(elementwise(OpId::eq, {indices, places}), select(values, 0, 1),
               select(values, 0, 0));
}

/// The file's `seed` is for another generator, so it has no use here.
ImportedTensor translate_draws(const Use& use) {
  const bool is_like = use.node.op.ends_with("Like");
  const bool is_normal = use.node.op.starts_with("RandomNormal");
  const auto type = static_cast<ElementType>(
      use.integer("dtype", static_cast<int>(is_like ? use.x().type : ElementType::float32)));
  if (type != ElementType::float32) refuse("is not supported on {}", to_string(type));
  const Lengths shape = is_like ? use.x().shape : lengths_of(use.integers("shape"));
  Step step{is_normal ? OpId::randn : OpId::rand, {}, {{"size", written(shape)}}};
  ImportedTensor draws = use.builder.emit(std::move(step), type, shape);
  const double shift = use.number(is_normal ? "mean" : "low", 0);
  const double scale = is_normal ? use.number("scale", 1) : use.number("high", 1) - shift;
  if (scale != 1) draws = draws * scale;
  return shift == 0 ? draws : draws + shift;
}

}  // namespace

Rules creation_rules() {
  using enum Takes;
  return {
      {"Constant", any, "value value_float value_floats value_int value_ints", translate_constant},
      {"ConstantOfShape", numbers, "value", translate_constant_of_shape},
      {"Range", numbers, "stash_type=1", translate_range},
      {"Shape", any, "start end", translate_shape},
      {"Size", any, "",
       [](const Use& use) { return use.builder.whole(product_of(use.x().shape)); }},
      {"EyeLike", held, "dtype k", translate_eye_like},
      {"RandomNormal", any, "dtype mean scale seed shape", translate_draws},
      {"RandomNormalLike", any, "dtype mean scale seed", translate_draws},
      {"RandomUniform", any, "dtype high low seed shape", translate_draws},
      {"RandomUniformLike", any, "dtype high low seed", translate_draws},
      {"Trilu", held, "upper", translate_trilu},
      {"OneHot", held, "axis", translate_one_hot},
  };
}

}  // namespace dagweft::importer

// Draws that are random in training and in inference alike.

#include <algorithm>

#include <dagweft/ir/layers/common.hpp>
#include <dagweft/ir/layers/families.hpp>
#include <dagweft/ir/ops/draws.hpp>
#include <dagweft/support/random.hpp>

namespace dagweft {
namespace {

/// Numbers in [0, 1). Each sample's come from its own key, wherever the batch axis is.
Expr draws_by_sample(Layer& layer, const Shape& shape, uint64_t stream) {
  const auto holds_samples = [](const Dim& dim) { return dim.is_multiple_of(batch_name); };
  const int64_t axis = std::ranges::find_if(shape, holds_samples) - shape.begin();
  const bool has_samples = axis < std::ssize(shape);
  const Dim rows = has_samples ? layer.named_dim(batch_name) : Dim(1);
  const Expr keys =
      input(layer.graph, has_samples ? row_keys_input : call_key_input, {{rows, 2}, DType::int32});
  const Expr draws = emit(OpId::row_draws, {keys},
                          {{"shape", to_json(Shape{rows, product(shape) / rows})},
                           {"key", static_cast<int64_t>(derive_key(layer.random_key(), stream))}});
  if (!has_samples || axis == 0) return reshape(draws, shape);

  Shape samples_first = shape;
  std::rotate(samples_first.begin(), samples_first.begin() + axis,
              samples_first.begin() + axis + 1);
  Sizes axes = axis_range(1, std::ssize(shape));
  axes.insert(axes.begin() + axis, 0);
  return permute(reshape(draws, samples_first), axes);
}

Exprs uniform_of_shape(Layer& layer, const Shape& shape) {
  return {draws_by_sample(layer, shape, 0)};
}

Exprs normal_of_shape(Layer& layer, const Shape& shape) {
  return {standard_normal([&](uint64_t stream) { return draws_by_sample(layer, shape, stream); })};
}

template <auto draw>
OpDef draws_of_size(std::string_view name, std::string_view doc) {
  return {.name = name,
          .doc = doc,
          .inputs = {},
          .attributes = {Field::shape("size", "The shape of the result.").required()},
          .traits = {.random = true},
          .expand = [](Layer& layer) { return draw(layer, positive_lengths(layer, "size")); }};
}

template <auto draw>
OpDef draws_like_input(std::string_view name, std::string_view doc) {
  return {.name = name, .doc = doc, .traits = {.random = true}, .expand = [](Layer& layer) {
            return draw(layer, layer.x().shape());
          }};
}

}  // namespace

OpDefs random_layers() {
  return {
      draws_of_size<uniform_of_shape>("rand",
                                      "Uniform draws from [0, 1), in training and in inference."),
      draws_of_size<normal_of_shape>(
          "randn", "Draws from the standard normal distribution, in training and in inference."),
      draws_like_input<uniform_of_shape>("rand_like", "`rand` in the shape of the input."),
      draws_like_input<normal_of_shape>("randn_like", "`randn` in the shape of the input."),
  };
}

}  // namespace dagweft

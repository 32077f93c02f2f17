#include <dagweft/ir/ops/attention.hpp>

#include <fmt/format.h>

#include <cmath>
#include <limits>

#include <dagweft/ir/layers/common.hpp>
#include <dagweft/ir/layers/families.hpp>
#include <dagweft/ir/prims.hpp>

namespace dagweft {
namespace {

/// A mask as numbers to add to the scores. `true_hides` says what a bool mask means.
Expr additive_mask(Expr mask, bool true_hides) {
  if (mask.dtype() == DType::float32) return mask;
  require_dtype(mask.type(), DType::boolean, "its mask");
  const Expr hidden = scalar(*mask.graph, -std::numeric_limits<double>::infinity());
  const Expr seen = scalar(*mask.graph, 0);
  return true_hides ? where(mask, hidden, seen) : where(mask, seen, hidden);
}

Expr attention_with_dropout(Layer& layer, Exprs operands, int64_t heads, double scale, double p) {
  prim::Attention attention{
      .heads = heads, .scale = scale, .is_causal = layer["is_causal"].boolean()};
  if (layer.training() && p > 0) {
    attention.dropout = p;
    operands.push_back(
        uniform_draws(layer, {operands[0].dim(0), heads, operands[0].dim(1), operands[1].dim(1)}));
  }
  return emit(attention, operands);
}

double default_scale(int64_t width) { return 1 / std::sqrt(static_cast<double>(width)); }

/// An `attn_mask` with four axes that broadcast to `scores`.
Expr pair_mask(Expr mask, const Shape& scores) {
  const Dim& queries = scores[2];
  const Dim& keys = scores[3];
  const Shape each_head = {scores[0] * scores[1], queries, keys};
  if (mask.constraints().match(mask.shape(), each_head)) return reshape(mask, scores);
  if (mask.constraints().match(mask.shape(), Shape{queries, keys}))
    return reshape(mask, {1, 1, queries, keys});
  throw OpError(fmt::format("cannot use {} as a mask", to_string(mask.shape())),
                fmt::format("a key_padding_mask is {}, and an attn_mask is {} or {}",
                            to_string(Shape{scores[0], keys}), to_string(Shape{queries, keys}),
                            to_string(each_head)));
}

/// The sum of both masks. A single one may be of either kind, which its shape tells.
Expr multihead_mask(const Layer& layer, const Shape& scores) {
  const Expr first = additive_mask(layer.input(3), true);
  const Shape padding = {scores[0], scores[3]};
  const bool pads = first.constraints().match(first.shape(), padding);
  if (!pads && !layer.input(4)) return pair_mask(first, scores);
  if (!pads) {
    throw OpError(fmt::format("needs its key_padding_mask to be {}, but it is {}",
                              to_string(padding), to_string(first.shape())));
  }
  const Expr mask = reshape(first, {scores[0], 1, 1, scores[3]});
  return layer.input(4) ? mask + pair_mask(additive_mask(layer.input(4), true), scores) : mask;
}

/// Projects the query, the key and the value, each to the query's width.
Exprs project_inputs(Layer& layer, const Exprs& sources) {
  constexpr std::array separate_names = {"q_proj_weight", "k_proj_weight", "v_proj_weight"};
  const Object xavier = {{"type", "xavier_uniform"}, {"gain", 1.0}};
  const int64_t width = fixed_length(sources[0], -1);
  Expr packed;
  if (fixed_length(sources[1], -1) == width && fixed_length(sources[2], -1) == width) {
    packed = layer.parameter("in_proj_weight", {3 * width, width}, xavier);
  }
  Expr bias;
  if (layer["bias"].boolean())
    bias = layer.parameter("in_proj_bias", {3 * width}, constant_init(0));

  Exprs projected;
  for (int64_t index = 0; index < 3; ++index) {
    const auto third = [&](Expr all) { return slice(all, 0, index * width, (index + 1) * width); };
    const Expr x = sources[index];
    const Expr weight =
        packed ? third(packed)
               : layer.parameter(separate_names[index], {width, fixed_length(x, -1)}, xavier);
    projected.push_back(emit(OpId::dense, {x, weight, bias ? third(bias) : bias}));
  }
  return projected;
}

Exprs expand_multihead_attention(Layer& layer) {
  const Expr query = sequence_input(layer, 0);
  const Expr key = layer.input(1) ? sequence_input(layer, 1) : query;
  const Expr value = layer.input(2) ? sequence_input(layer, 2) : key;
  const int64_t width = fixed_length(query, -1);
  const int64_t heads = layer["num_heads"].integer();
  if (width % heads != 0) {
    throw OpError(fmt::format("cannot split {} features among {} heads", width, heads),
                  "`num_heads` must divide the length of the last axis", "num_heads");
  }
  Exprs operands = project_inputs(layer, {query, key, value});
  if (layer.input(3)) {
    operands.push_back(multihead_mask(layer, {query.dim(0), heads, query.dim(1), key.dim(1)}));
  }
  const Expr mixed = attention_with_dropout(layer, operands, heads, default_scale(width / heads),
                                            layer["dropout"].number());
  const Expr weight = layer.parameter("out_proj.weight", {width, width}, fan_in_init(width));
  Expr bias;
  if (layer["bias"].boolean()) bias = layer.parameter("out_proj.bias", {width}, constant_init(0));
  return {emit(OpId::dense, {mixed, weight, bias})};
}

/// [..., rows, columns] as [batch, heads, rows, columns]: the first of the leading axes is the
/// batch, and all the others are heads.
Expr with_one_head_axis(Expr x) {
  const std::span<const Dim> leading(x.shape().begin(), x.shape().end() - 2);
  if (leading.empty()) return reshape(x, {1, 1, x.dim(0), x.dim(1)});
  return reshape(x, {leading[0], product(leading.subspan(1)), x.dim(-2), x.dim(-1)});
}

Expr broadcast_mask(Expr mask, const Shape& scores) {
  if (!mask.constraints().match(broadcast(mask.shape(), scores, mask.constraints()), scores)) {
    throw OpError(fmt::format("cannot apply a mask {} to scores {}", to_string(mask.shape()),
                              to_string(scores)));
  }
  Shape shape = mask.shape();
  shape.insert(shape.begin(), scores.size() - shape.size(), Dim(1));
  mask = reshape(additive_mask(mask, false), shape);
  if (mask.rank() > 4) mask = expand_matrices(mask, Shape(scores.begin(), scores.end() - 2));
  return with_one_head_axis(mask);
}

Exprs expand_scaled_dot_product(Layer& layer) {
  Shape leading;
  for (size_t index = 0; index < 3; ++index) {
    const Shape& shape = float_input(layer, index).shape();
    require_rank_at_least(shape, 2);
    leading = broadcast(leading, Shape(shape.begin(), shape.end() - 2), layer.graph.constraints);
  }
  const auto matrices = [&](const Dim& rows, const Dim& columns) {
    Shape shape = leading;
    shape.insert(shape.end(), {rows, columns});
    return shape;
  };
  const Expr query = layer.x();
  Exprs operands;
  int64_t heads = 1;
  for (size_t index = 0; index < 3; ++index) {
    const Expr x = with_one_head_axis(expand_matrices(layer.input(index), leading));
    heads = x.constraints().assume_size(x.dim(1));
    x.constraints().assume_size(x.dim(3));
    operands.push_back(merge_heads(x));
  }
  if (layer.input(3)) {
    const Expr mask =
        broadcast_mask(layer.input(3), matrices(query.dim(-2), layer.input(1).dim(-2)));
    operands.push_back(reshape(mask, {mask.dim(0), mask.dim(1).size, mask.dim(2), mask.dim(3)}));
  }
  const double scale =
      layer["scale"].is_null() ? default_scale(query.dim(-1).size) : layer["scale"].number();
  const Expr mixed =
      attention_with_dropout(layer, operands, heads, scale, layer["dropout_p"].number());
  return {reshape(split_heads(mixed, heads), matrices(query.dim(-2), layer.input(2).dim(-1)))};
}

}  // namespace

OpDefs attention_layers() {
  const Field causal =
      Field::boolean("is_causal", "A position sees only itself and those before it.")
          .defaults_to(false);
  const std::string_view dropout_doc = "The dropout of the attention weights.";
  return {
      {.name = "multihead_attention",
       .doc =
           "Attention over [batch, time, features], with learned projections. The key defaults to "
           "the query, and the value to the key. A bool mask is true where a key is hidden; a "
           "float one is added to the scores. `attn_mask` [queries, keys] may be the only mask.",
       .inputs = {"query", "key?", "value?", "key_padding_mask?", "attn_mask?"},
       .attributes = {count_field("num_heads", "It must divide the features.").required(),
                      probability_field("dropout", dropout_doc, 0), bias_field(), causal},
       .expand = expand_multihead_attention},
      {.name = "scaled_dot_product_attention",
       .doc =
           "`softmax(scale * query . key + mask) . value` over [..., time, width]. A bool mask is "
           "true where a key takes part.",
       .inputs = {"query", "key", "value", "attn_mask?"},
       .attributes = {probability_field("dropout_p", dropout_doc, 0), causal,
                      Field::number("scale", "`1 / sqrt(width)` if left out.")},
       .expand = expand_scaled_dot_product},
  };
}

}  // namespace dagweft

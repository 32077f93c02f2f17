#include <dagweft/ir/ops/attention.hpp>

#include <fmt/format.h>

#include <algorithm>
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

/// `group` heads of the queries share each head of the keys and values.
struct HeadCounts {
  int64_t heads;
  int64_t group;
};

Expr attention_with_dropout(Layer& layer, Exprs operands, HeadCounts counts, double scale,
                            double p) {
  const auto [heads, group] = counts;
  prim::Attention attention{
      .heads = heads, .group = group, .scale = scale, .is_causal = layer["is_causal"].boolean()};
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

/// Projects the query to its own width, and the key and the value to `1 / group` of that.
Exprs project_inputs(Layer& layer, const Exprs& sources, int64_t group) {
  constexpr std::array separate_names = {"q_proj_weight", "k_proj_weight", "v_proj_weight"};
  const Object xavier = {{"type", "xavier_uniform"}, {"gain", 1.0}};
  const int64_t width = fixed_length(sources[0], -1);
  const Sizes starts = {0, width, width + width / group, width + 2 * (width / group)};
  Expr packed;
  if (fixed_length(sources[1], -1) == width && fixed_length(sources[2], -1) == width) {
    packed = layer.parameter("in_proj_weight", {starts[3], width}, xavier);
  }
  Expr bias;
  if (layer["bias"].boolean())
    bias = layer.parameter("in_proj_bias", {starts[3]}, constant_init(0));

  Exprs projected;
  for (size_t index = 0; index < 3; ++index) {
    const auto own = [&](Expr all) { return slice(all, 0, starts[index], starts[index + 1]); };
    const Expr x = sources[index];
    const Shape shape = {starts[index + 1] - starts[index], fixed_length(x, -1)};
    const Expr weight =
        packed ? own(packed) : layer.parameter(separate_names[index], shape, xavier);
    projected.push_back(emit(OpId::dense, {x, weight, bias ? own(bias) : bias}));
  }
  return projected;
}

int64_t heads_of_group(const Layer& layer) {
  const int64_t heads = layer["num_heads"].integer();
  const Json& shared = layer["num_key_value_heads"];
  if (shared.is_null()) return 1;
  if (heads % shared.integer() == 0) return heads / shared.integer();
  throw OpError(fmt::format("cannot share {} heads of keys and values among {} of queries",
                            shared.integer(), heads),
                "`num_key_value_heads` must divide `num_heads`", "num_key_value_heads");
}

Exprs expand_multihead_attention(Layer& layer) {
  const Expr query = sequence_input(layer, 0);
  const Expr key = layer.input(1) ? sequence_input(layer, 1) : query;
  const Expr value = layer.input(2) ? sequence_input(layer, 2) : key;
  const int64_t width = fixed_length(query, -1);
  const int64_t heads = layer["num_heads"].integer();
  const double scale = default_scale(head_width(layer, width));
  const int64_t group = heads_of_group(layer);
  Exprs operands = project_inputs(layer, {query, key, value}, group);
  if (layer.input(3)) {
    operands.push_back(multihead_mask(layer, {query.dim(0), heads, query.dim(1), key.dim(1)}));
  }
  const Expr mixed =
      attention_with_dropout(layer, operands, {heads, group}, scale, layer["dropout"].number());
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

/// The axes before time and width, as the queries and as the keys and values have them.
struct LeadingAxes {
  Shape queries;
  Shape keys;
};

Shape axes_before_time(const Layer& layer, size_t input) {
  const Shape& shape = float_input(layer, input).shape();
  require_rank_at_least(shape, layer["enable_gqa"].boolean() ? 3 : 2);
  return {shape.begin(), shape.end() - 2};
}

/// The keys' and values' leading axes, with as many heads as the queries have.
Shape with_heads_of_queries(const Layer& layer, Shape shared, const Shape& of_query) {
  if (shared.empty() || of_query.empty()) return shared;
  const Dim few = shared.back();
  const Dim& many = of_query.back();
  if (few == many || few.is_one()) return shared;
  const bool is_allowed = layer["enable_gqa"].boolean();
  const auto counts_heads = [&](const Dim& dim) {
    return dim.fixed() || (is_allowed && !dim.depends_on(batch_name));
  };
  const bool divides = counts_heads(few) && counts_heads(many) && many.size % few.size == 0;
  if (!divides && !is_allowed) return shared;
  if (divides && is_allowed) {
    shared.back() = many;
    return shared;
  }
  throw OpError(fmt::format("has {} heads of queries, but {} of keys and values", to_string(many),
                            to_string(few)),
                divides
                    ? R"(for grouped-query attention, add "enable_gqa": true)"
                    : "the heads are the axis before time, and the keys' must divide the queries'");
}

/// Keys and values are not broadcast along the innermost of those axes, since the op lets
/// neighbouring heads share them.
LeadingAxes leading_axes(const Layer& layer) {
  Constraints& constraints = layer.graph.constraints;
  const Shape of_query = axes_before_time(layer, 0);
  Shape shared = broadcast(axes_before_time(layer, 1), axes_before_time(layer, 2), constraints);
  const Shape served = with_heads_of_queries(layer, shared, of_query);
  Shape queries = broadcast(of_query, served, constraints);
  // Grouped heads that are the only such axis must not be taken for the batch.
  const bool is_grouped = served != shared;
  if (queries.size() == 1 && is_grouped) queries.insert(queries.begin(), 1);
  shared.insert(shared.begin(), queries.size() - shared.size(), Dim(1));
  Shape keys = queries;
  for (size_t axis = keys.size(); axis-- > 1;) {
    if (!is_grouped && !queries[axis].fixed()) break;
    keys[axis] = shared[axis];
    if (!shared[axis].is_one()) break;
  }
  return {queries, keys};
}

Exprs expand_scaled_dot_product(Layer& layer) {
  const LeadingAxes axes = leading_axes(layer);
  const Shape& leading = axes.queries;
  const auto matrices = [&](const Dim& rows, const Dim& columns) {
    Shape shape = leading;
    shape.insert(shape.end(), {rows, columns});
    return shape;
  };
  const Expr query = layer.x();
  Exprs operands;
  Sizes heads;
  for (size_t index = 0; index < 3; ++index) {
    const Expr x =
        with_one_head_axis(expand_matrices(layer.input(index), index == 0 ? leading : axes.keys));
    heads.push_back(x.constraints().assume_size(x.dim(1)));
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
  const Expr mixed = attention_with_dropout(layer, operands, {heads[0], heads[0] / heads[1]}, scale,
                                            layer["dropout_p"].number());
  const Shape result = matrices(query.dim(-2), layer.input(2).dim(-1));
  const int64_t rank = std::max({query.rank(), layer.input(1).rank(), layer.input(2).rank()});
  return {reshape(split_heads(mixed, heads[0]), Shape(result.end() - rank, result.end()))};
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
                      probability_field("dropout", dropout_doc, 0), bias_field(), causal,
                      count_field("num_key_value_heads",
                                  "Fewer heads of keys and values, for grouped-query attention. It "
                                  "must divide `num_heads`.")},
       .expand = expand_multihead_attention},
      {.name = "scaled_dot_product_attention",
       .doc =
           "`softmax(scale * query . key + mask) . value` over [..., time, width]. A bool mask is "
           "true where a key takes part.",
       .inputs = {"query", "key", "value", "attn_mask?"},
       .attributes = {probability_field("dropout_p", dropout_doc, 0), causal,
                      Field::number("scale", "`1 / sqrt(width)` if left out."),
                      Field::boolean(
                          "enable_gqa",
                          "Grouped-query attention: keys and values have fewer heads on "
                          "the axis before time, and neighbouring queries' heads share one.")
                          .defaults_to(false)},
       .expand = expand_scaled_dot_product},
  };
}

}  // namespace dagweft

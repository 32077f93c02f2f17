#include <dagweft/ir/ops/attention.hpp>

#include <fmt/format.h>

#include <limits>

#include <dagweft/ir/ops/dropout.hpp>
#include <dagweft/ir/ops/families.hpp>
#include <dagweft/ir/ops/rules.hpp>
#include <dagweft/ir/prims.hpp>

namespace dagweft {
namespace {

constexpr double unseen = -std::numeric_limits<double>::infinity();

Types infer_attention(const Call& call) {
  const Shape& query = call.shape(0);
  const Shape& key = call.shape(1);
  const Shape& value = call.shape(2);
  const int64_t group = attr::Attention(call.node).group();
  if (!call.constraints->match(query[0], key[0]) ||
      !call.constraints->match(query[2], key[2] * group) ||
      !call.constraints->match(key[0], value[0]) || !call.constraints->match(key[1], value[1])) {
    throw OpError(fmt::format("cannot match queries {} with keys {} and values {}",
                              to_string(query), to_string(key), to_string(value)),
                  "all three need one batch, and keys and values one length");
  }
  return {{{query[0], query[1], value[2] * group}}};
}

double attention_flops(const TensorType& query, const TensorType& result, const TensorType& key) {
  return 2 * static_cast<double>(query.elements() + result.elements()) *
         static_cast<double>(key.shape[1].size);
}

/// Hides, in something that broadcasts to the scores, each key that comes after its query.
Expr hide_future(Expr x, const Shape& scores) {
  const Expr queries = unsqueeze(positions(*x.graph, scores[2]), 1);
  return where(emit(OpId::ge, {queries, positions(*x.graph, scores[3])}), x, unseen);
}

bool has_mask(const Exprs& inputs, const Object& attributes) {
  return inputs.size() > (attr::Attention(attributes).dropout() > 0 ? 4 : 3);
}

/// Keys or values as [batch, heads, time, width], with a head for each of the queries'.
Expr heads_for_queries(Expr x, const Object& attributes) {
  const attr::Attention attention(attributes);
  const Expr own = split_heads(x, attention.heads() / attention.group());
  if (attention.group() == 1) return own;
  const Expr copies = expand(unsqueeze(own, 2),
                             {own.dim(0), own.dim(1), attention.group(), own.dim(2), own.dim(3)});
  return reshape(copies, {own.dim(0), attention.heads(), own.dim(2), own.dim(3)});
}

/// The gradient of keys or values, from one for each head of the queries.
Expr summed_over_groups(Expr gradient, Expr of, const Object& attributes) {
  const attr::Attention attention(attributes);
  if (attention.group() == 1) return gradient;
  const int64_t shared = attention.heads() / attention.group();
  const Shape grouped = {of.dim(0), of.dim(1), shared, attention.group(), of.dim(2).size / shared};
  return reshape(sum(reshape(gradient, grouped), {3}), of.shape());
}

/// How much each query takes of each key, as [batch, heads, queries, keys], before dropout.
Expr attention_weights(const Exprs& inputs, const Object& attributes) {
  const int64_t heads = attr::Attention(attributes).heads();
  const bool causal = attr::Attention(attributes).is_causal();
  const Expr scores =
      emit(prim::BatchedMatmul{.transpose_b = true},
           {split_heads(inputs[0], heads), heads_for_queries(inputs[1], attributes)}) *
      attr::Attention(attributes).scale();
  if (!has_mask(inputs, attributes)) {
    return emit(prim::Softmax{.dim = -1}, {causal ? hide_future(scores, scores.shape()) : scores});
  }
  const Expr mask = causal ? hide_future(inputs[3], scores.shape()) : inputs[3];
  const Expr sees =
      compare(OpId::ne, emit(prim::Amax{.dim = Sizes{-1}, .keepdim = true}, {mask}), unseen);
  return where(sees, emit(prim::Softmax{.dim = -1}, {scores + where(sees, mask, 0)}), 0);
}

/// Applies the op's dropout to its weights, or to their gradient.
Expr with_dropout(Expr weights, const Exprs& inputs, const Object& attributes) {
  const double p = attr::Attention(attributes).dropout();
  if (p == 0) return weights;
  return p == 1 ? weights * 0 : dropped(weights, inputs.back(), p);
}

Exprs decompose_attention(const Exprs& inputs, const Object& attributes) {
  const Expr weights = with_dropout(attention_weights(inputs, attributes), inputs, attributes);
  const Expr mixed =
      emit(OpId::batched_matmul, {weights, heads_for_queries(inputs[2], attributes)});
  return {reshape(merge_heads(mixed), {inputs[0].dim(0), inputs[0].dim(1),
                                       inputs[2].dim(2) * attr::Attention(attributes).group()})};
}

/// The mask's gradient is built from simple ops, which are dropped as dead code unless the mask is
/// learned.
Exprs attention_gradient(const Backward& b) {
  const Object& attributes = b.node.attributes;
  Exprs operands = b.inputs;
  operands.insert(operands.begin(), b.g());
  Exprs gradients = emit_all(*b.g().graph, OpId::attention_backward, operands, attributes);
  for (const size_t index : {1, 2})
    gradients[index] = summed_over_groups(gradients[index], b.inputs[index], attributes);
  if (!has_mask(b.inputs, attributes)) return gradients;
  const int64_t heads = attr::Attention(b.node).heads();
  const Expr weights = attention_weights(b.inputs, attributes);
  const Expr upstream =
      with_dropout(emit(prim::BatchedMatmul{.transpose_b = true},
                        {split_heads(b.g(), heads), heads_for_queries(b.inputs[2], attributes)}),
                   b.inputs, attributes);
  gradients.push_back(
      sum_to(weights * (upstream - sum(upstream * weights, {-1}, true)), b.inputs[3].shape()));
  return gradients;
}

}  // namespace

Expr split_heads(Expr x, int64_t heads) {
  const Dim width = x.dim(2).size / heads;
  return permute(reshape(x, {x.dim(0), x.dim(1), heads, width}), {0, 2, 1, 3});
}

Expr merge_heads(Expr x) {
  return reshape(permute(x, {0, 2, 1, 3}), {x.dim(0), x.dim(2), x.dim(1) * x.dim(3)});
}

OpDefs attention_ops() {
  const Fields attributes = {
      Field::integer("heads", "Of the queries.").required(),
      Field::integer("group", "So many neighbouring heads share a head of keys and values.")
          .defaults_to(1),
      Field::number("scale", "").required(),
      Field::boolean("is_causal", "Query i sees keys 0 to i.").defaults_to(false),
      Field::number("dropout", "Weights whose draw is under it are dropped.").defaults_to(0.0)};
  return {
      {.name = "attention",
       .doc =
           "`softmax(scale * query . key + mask) . value` for each head of [batch, time, heads * "
           "width]. The mask has four axes, and broadcasts to [batch, heads, queries, keys]. A "
           "query that it hides every key from gives zeros. With `dropout`, the last input is a "
           "`random_uniform` of that whole shape.",
       .inputs = {"query", "key", "value", "mask?", "draws?"},
       .attributes = attributes,
       .traits = {.internal = true},
       .infer = infer_attention,
       .flops =
           [](const Call& call) {
             return attention_flops(call.input(), call.output(), call.input(1));
           },
       .gradient = attention_gradient,
       .decompose = decompose_attention},
      {.name = "attention_backward",
       .doc = "The gradients of `attention` for its first three inputs, each with as many heads as "
              "the queries.",
       .inputs = {"gradient", "query", "key", "value", "mask?", "draws?"},
       .outputs = {"query", "key", "value"},
       .attributes = attributes,
       .traits = {.internal = true},
       .infer = [](const Call& call) -> Types {
         const auto for_each_head = [&](size_t input) {
           TensorType type = call.input(input);
           type.shape[2] = type.shape[2] * attr::Attention(call.node).group();
           return type;
         };
         return {call.input(1), for_each_head(2), for_each_head(3)};
       },
       .flops =
           [](const Call& call) {
             return 2 * attention_flops(call.input(1), call.input(), call.input(2));
           }},
  };
}

}  // namespace dagweft

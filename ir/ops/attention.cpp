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
  if (!call.constraints->match(query[0], key[0]) || !call.constraints->match(query[2], key[2]) ||
      !call.constraints->match(key[0], value[0]) || !call.constraints->match(key[1], value[1])) {
    throw OpError(fmt::format("cannot match queries {} with keys {} and values {}",
                              to_string(query), to_string(key), to_string(value)),
                  "all three need one batch, and keys and values one length");
  }
  return {{{query[0], query[1], value[2]}}};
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

/// How much each query takes of each key, as [batch, heads, queries, keys], before dropout.
Expr attention_weights(const Exprs& inputs, const Object& attributes) {
  const int64_t heads = attr::Attention(attributes).heads();
  const bool causal = attr::Attention(attributes).is_causal();
  const Expr scores = emit(prim::BatchedMatmul{.transpose_b = true},
                           {split_heads(inputs[0], heads), split_heads(inputs[1], heads)}) *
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
      emit(OpId::batched_matmul, {weights, split_heads(inputs[2], weights.dim(1).size)});
  return {reshape(merge_heads(mixed), {inputs[0].dim(0), inputs[0].dim(1), inputs[2].dim(2)})};
}

/// The mask's gradient is built from simple ops, which are dropped as dead code unless the mask is
/// learned.
Exprs attention_gradient(const Backward& b) {
  const Object& attributes = b.node.attributes;
  Exprs operands = b.inputs;
  operands.insert(operands.begin(), b.g());
  Exprs gradients = emit_all(*b.g().graph, OpId::attention_backward, operands, attributes);
  if (!has_mask(b.inputs, attributes)) return gradients;
  const int64_t heads = attr::Attention(b.node).heads();
  const Expr weights = attention_weights(b.inputs, attributes);
  const Expr upstream =
      with_dropout(emit(prim::BatchedMatmul{.transpose_b = true},
                        {split_heads(b.g(), heads), split_heads(b.inputs[2], heads)}),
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
      Field::integer("heads", "").required(), Field::number("scale", "").required(),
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
       .doc = "The gradients of `attention` for its first three inputs.",
       .inputs = {"gradient", "query", "key", "value", "mask?", "draws?"},
       .outputs = {"query", "key", "value"},
       .attributes = attributes,
       .traits = {.internal = true},
       .infer = [](const Call& call) -> Types {
         return {call.input(1), call.input(2), call.input(3)};
       },
       .flops =
           [](const Call& call) {
             return 2 * attention_flops(call.input(1), call.input(), call.input(2));
           }},
  };
}

}  // namespace dagweft

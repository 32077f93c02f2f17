#include <fmt/format.h>

#include <dagweft/ir/initializer.hpp>
#include <dagweft/ir/layers/common.hpp>
#include <dagweft/ir/layers/families.hpp>
#include <dagweft/ir/prims.hpp>

namespace dagweft {
namespace {

Exprs expand_linear(Layer& layer) {
  const Expr x = float_input(layer);
  require_rank_at_least(x.shape(), 1);
  const int64_t in = fixed_length(x, -1);
  const int64_t out = layer["out_features"].integer();
  const bool is_in_out = layer["fan_in_fan_out"] == Json(true);
  const Expr weight =
      layer.parameter("weight", is_in_out ? Shape{in, out} : Shape{out, in}, fan_in_init(in));
  Expr bias;
  if (layer["bias"].boolean()) bias = layer.parameter("bias", {out}, fan_in_init(in));
  return {emit(prim::Dense{.transposed = !is_in_out}, {x, weight, bias})};
}

Exprs expand_embedding(Layer& layer) {
  require_dtype(layer.x().type(), DType::int32);
  const int64_t rows = layer["num_embeddings"].integer();
  Object init = {{"type", "normal"}, {"mean", 0.0}, {"std", 1.0}};
  Object settings = {{"sparse", layer["sparse"]}};
  if (const Json& padding = layer["padding_idx"]; !padding.is_null()) {
    if (padding.integer() < -rows || padding.integer() >= rows) {
      throw OpError(fmt::format("has no row {} among its {}", padding.integer(), rows), {},
                    "padding_idx");
    }
    const int64_t row = (padding.integer() + rows) % rows;
    init.set(zero_row_key, row);
    settings.set("frozen_row", row);
  }
  const Expr table = layer.parameter("weight", {rows, layer["embedding_dim"].integer()}, init);
  return {emit(OpId::lookup, {table, layer.x()}, settings)};
}

/// Both operands have at least two axes.
Expr multiply_matrices(Expr a, Expr b) {
  if (b.rank() == 2) return emit(prim::Dense{.transposed = false}, {a, b});
  const Shape leading = broadcast(Shape(a.shape().begin(), a.shape().end() - 2),
                                  Shape(b.shape().begin(), b.shape().end() - 2), a.constraints());
  return emit(OpId::batched_matmul, {expand_matrices(a, leading), expand_matrices(b, leading)});
}

Exprs expand_matmul(Layer& layer) {
  const Expr a = float_input(layer, 0);
  const Expr b = float_input(layer, 1);
  if (a.rank() == 0 || b.rank() == 0 ||
      !a.constraints().match(a.dim(-1), b.dim(b.rank() == 1 ? 0 : -2))) {
    throw OpError(
        fmt::format("cannot multiply {} by {}", to_string(a.shape()), to_string(b.shape())),
        "the columns of the first must be as many as the rows of the second");
  }
  // A vector takes part as a row or a column, and the result loses that axis.
  Expr result =
      multiply_matrices(a.rank() == 1 ? unsqueeze(a, 0) : a, b.rank() == 1 ? unsqueeze(b, 1) : b);
  if (a.rank() == 1) result = select(result, result.rank() - 2, 0);
  if (b.rank() == 1) result = select(result, result.rank() - 1, 0);
  return {result};
}

}  // namespace

OpDefs linear_layers() {
  return {
      {.name = "linear",
       .doc = "A fully connected layer over the last axis. Learns `weight` and `bias`.",
       .attributes =
           {count_field("out_features", "The length of the result's last axis.").required(),
            bias_field(),
            Field::boolean("fan_in_fan_out",
                           "`weight` is [in, out], as GPT-2's is, and not [out, in].")},
       .expand = expand_linear},
      {.name = "embedding",
       .doc = "The row of the learned table `weight` that each integer names.",
       .attributes = {count_field("num_embeddings", "The rows of the table.").required(),
                      count_field("embedding_dim", "The length of a row.").required(),
                      Field::integer("padding_idx", "A row that starts as zeros and never learns."),
                      Field::boolean("sparse",
                                     "Only the rows that a batch reads are updated, as by "
                                     "PyTorch's `SparseAdam`.")
                          .defaults_to(false)},
       .expand = expand_embedding},
      {.name = "matmul",
       .doc = "The matrix product over the last two axes. The axes before those broadcast.",
       .inputs = {"input", "other"},
       .expand = expand_matmul},
  };
}

}  // namespace dagweft

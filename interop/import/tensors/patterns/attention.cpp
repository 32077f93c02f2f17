// softmax(scale * query . key + mask) . value

#include <algorithm>
#include <cmath>

#include <dagweft/interop/import/tensors/arithmetic.hpp>
#include <dagweft/interop/import/tensors/movement.hpp>
#include <dagweft/interop/import/tensors/patterns/patterns.hpp>
#include <dagweft/ir/expr.hpp>

namespace dagweft::importer {
namespace {

constexpr int most_masks = 3;
/// Adding a number this low swamps any score, so `where` with it is the same as an additive mask.
constexpr double swamping = -1e20;

struct Scores {
  ImportedTensor query;
  ImportedTensor key_columns;  ///< [..., width, time].
  double scale = 1;
  ImportedTensor mask;
};

std::optional<Scores> scores_of(const ImportedTensor& x, int masks_left);

std::optional<Scores> scaled_product(const ImportedTensor& x) {
  const auto [product, scale] = unscaled(x);
  if (!product.made_by(OpId::matmul)) return std::nullopt;
  const auto [query, query_scale] = unscaled(product.step->inputs[0]);
  const auto [key, key_scale] = unscaled(product.step->inputs[1]);
  return Scores{query, key, scale * query_scale * key_scale};
}

/// Operand `place` of the sum or choice `x` may be scores, which the rest of it masks.
std::optional<Scores> masked_scores(const ImportedTensor& x, size_t place, int masks_left) {
  const ImportedTensors& operands = x.step->inputs;
  const bool adds = x.made_by(OpId::add);
  const ImportedTensor& other = operands[adds ? 1 - place : 3 - place];
  if (operands[place].shape != x.shape || (!adds && other.number().value_or(0) > swamping))
    return {};
  std::optional<Scores> scores = scores_of(operands[place], masks_left - 1);
  if (!scores) return scores;
  const ImportedTensor earlier = scores->mask ? scores->mask : like(x, 0);
  if (adds) {
    scores->mask = scores->mask ? earlier + other : other;
  } else {
    scores->mask =
        place == 1 ? where(operands[0], earlier, other) : where(operands[0], other, earlier);
  }
  return scores;
}

std::optional<Scores> scores_of(const ImportedTensor& x, int masks_left) {
  if (masks_left == 0 || (!x.made_by(OpId::add) && !x.made_by(OpId::where)))
    return scaled_product(x);
  const size_t last = x.step->inputs.size() - 1;
  const std::optional<Scores> scores = masked_scores(x, last - 1, masks_left);
  return scores ? scores : masked_scores(x, last, masks_left);
}

/// PyTorch zeroes the weights of a query that sees no key, as our attention does anyway.
ImportedTensor without_guard(const ImportedTensor& weights) {
  const Step* choice = weights.made_by(OpId::where);
  const Step* test = choice ? choice->inputs[0].made_by(OpId::ne) : nullptr;
  if (!test || choice->inputs[1].number() != 0) return weights;
  const ImportedTensor& guarded = choice->inputs[2];
  return test->inputs[0].is(guarded) && test->inputs[1].is(guarded) ? guarded : weights;
}

/// PyTorch transposes keys with their batch and heads merged, and then parts those again.
ImportedTensor key_rows(const ImportedTensor& columns) {
  const Step* parted = columns.made_by(OpId::reshape);
  const Step* swap = parted ? parted->inputs[0].made_by(OpId::permute) : nullptr;
  if (!swap || swap->attributes["dims"].integers() != Sizes{0, 2, 1} ||
      swap->shape[1] != columns.dim(-2) || swap->shape[2] != columns.dim(-1)) {
    return transposed(columns);
  }
  Lengths shape = columns.shape;
  std::swap(shape.end()[-1], shape.end()[-2]);
  return reshape(swap->inputs[0], shape);
}

/// Whether those are the indices 0, 0, ..., 1, 1, ..., with each of `own` heads equally often.
bool repeats_each(const ImportedTensor& indices, const SymInt& own) {
  if (!indices.is_constant() || indices.rank() != 1 || !own.fixed()) return false;
  const int64_t count = indices.known->size();
  if (count % own.value() != 0) return false;
  return std::ranges::all_of(axis_range(0, count), [&](int64_t head) {
    return indices.known->integers[head] == head / (count / own.value());
  });
}

/// Keys or values [batch, heads, time, width] before each head was repeated for the queries that
/// share it, as PyTorch or our export does that. It is absent if they were not.
ImportedTensor before_repeating(const ImportedTensor& x) {
  if (x.rank() != 4 || !x.dim(1).fixed()) return {};
  if (const Step* picking = x.made_by(OpId::index_select)) {
    const ImportedTensor& own = picking->inputs[0];
    const bool is_of_heads = x.axis(picking->attributes["dim"].integer()) == 1;
    return is_of_heads && repeats_each(picking->inputs[1], own.dim(1)) ? own : ImportedTensor();
  }
  if (!x.traits().reshapes) return {};
  const ImportedTensor& copies = x.step->inputs[0];
  if (!copies.made_by(OpId::expand) || copies.rank() != 5 || !copies.dim(1).fixed()) return {};
  const ImportedTensor& own = copies.step->inputs[0];
  if (own.shape != Lengths{x.dim(0), copies.dim(1), 1, x.dim(2), x.dim(3)} ||
      copies.dim(1) * copies.dim(2) != x.dim(1)) {
    return {};
  }
  return reshape(own, {x.dim(0), copies.dim(1), x.dim(2), x.dim(3)});
}

}  // namespace

ImportedTensor attend(const ImportedTensor& query, const ImportedTensor& key,
                      const ImportedTensor& value, const ImportedTensor& mask, Object attributes) {
  Builder& builder = *query.builder;
  Lengths shape;
  for (const ImportedTensor* operand : {&query, &key, &value}) {
    Lengths leading(operand->shape.begin(), operand->shape.begin() + operand->axis(-2));
    if (attributes["enable_gqa"] == Json(true)) leading.back() = query.dim(-3);
    shape = broadcast(builder, shape, leading);
  }
  if (!builder.common(query.dim(-1), key.dim(-1)) || !builder.common(key.dim(-2), value.dim(-2))) {
    refuse("cannot match queries {} with keys {} and values {}", to_string(query.shape),
           to_string(key.shape), to_string(value.shape));
  }
  shape.insert(shape.end(), {query.dim(-2), key.dim(-2)});
  Step layer{OpId::scaled_dot_product_attention, {query, key, value}, std::move(attributes)};
  if (mask) {
    broadcast(builder, shape, mask.shape);
    layer.inputs.push_back(mask);
  }
  shape.back() = value.dim(-1);
  return emit(std::move(layer), shape);
}

ImportedTensor as_attention(const ImportedTensor& x) {
  if (!x.made_by(OpId::matmul)) return {};
  const ImportedTensor& value = x.step->inputs[1];
  const Step* dropout = x.step->inputs[0].made_by(OpId::dropout);
  const ImportedTensor weights = without_guard(dropout ? dropout->inputs[0] : x.step->inputs[0]);
  const Step* softmax = weights.made_by(OpId::softmax);
  if (!softmax || softmax->attributes["dim"] != Json(-1)) return {};
  const std::optional<Scores> scores = scores_of(softmax->inputs[0], most_masks);
  if (!scores || !(scores->scale > 0) || !std::isnormal(static_cast<float>(scores->scale)) ||
      std::min({scores->query.rank(), scores->key_columns.rank(), value.rank()}) < 3 ||
      !scores->query.dim(-1).fixed() || !value.dim(-1).fixed()) {
    return {};
  }
  Object attributes;
  const double usual = 1 / std::sqrt(static_cast<double>(scores->query.dim(-1).value()));
  if (std::abs(scores->scale / usual - 1) > 3e-7)
    attributes.set("scale", written_real(scores->scale));
  if (dropout) attributes.set("dropout_p", dropout->attributes["p"]);
  const ImportedTensor key = key_rows(scores->key_columns);
  const ImportedTensor own_key = before_repeating(key);
  const ImportedTensor own_value = before_repeating(value);
  if (!own_key || !own_value || own_key.dim(1) != own_value.dim(1) ||
      scores->query.dim(-3) != key.dim(1) || value.dim(1) != key.dim(1)) {
    return attend(scores->query, key, value, scores->mask, attributes);
  }
  attributes.set("enable_gqa", true);
  return attend(scores->query, own_key, own_value, scores->mask, attributes);
}

}  // namespace dagweft::importer

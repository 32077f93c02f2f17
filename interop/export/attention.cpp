#include <cmath>

#include <dagweft/interop/export/rules.hpp>
#include <dagweft/ir/attributes.hpp>

namespace dagweft::interop::exporter {
namespace {

constexpr double hidden = -std::numeric_limits<double>::infinity();

/// Each is [..., time, width], and the mask is added to the scores.
struct Attention {
  OnnxValue query;
  OnnxValue transposed_key;
  OnnxValue value;
  OnnxValue mask;
  double scale;
};

OnnxValue positions_along(const Use& use, size_t input) {
  const int64_t axis = use.type(input).rank() - 2;
  const Dim& dim = use.shape(input)[axis];
  return count_to(dim.fixed() ? use.builder().integers({dim.size})
                              : length_of(use.input(input), axis));
}

OnnxValue without_future(const Use& use, const OnnxValue& mask) {
  const OnnxValue queries =
      call("Unsqueeze", {positions_along(use, 0), use.builder().integers({1})});
  return call("Where", {call("GreaterOrEqual", {queries, positions_along(use, 1)}),
                        mask ? mask : use.number(0), use.number(hidden)});
}

double dropout_of_layer(const Use& use) {
  const Object& settings = use.translation.layer_attributes();
  const Json& p = settings["dropout_p"].is_null() ? settings["dropout"] : settings["dropout_p"];
  return p.is_number() ? p.number() : 0;
}

OnnxValue attend(const Use& use, const Attention& given) {
  const OnnxValue mask = use["is_causal"].boolean() ? without_future(use, given.mask) : given.mask;
  OnnxValue scores = call("MatMul", {given.query, given.transposed_key});
  scores = call("Mul", {scores, use.number(given.scale)});
  if (mask) scores = call("Add", {scores, mask});
  const OnnxValue weights = call("Softmax", {scores}, {{"axis", -1}});
  OnnxValue mixed = call("MatMul", {dropout(weights, dropout_of_layer(use)), given.value});
  if (!given.mask) return mixed;
  // A query that sees no key gives zeros, where the softmax has NaN.
  const OnnxValue is_blind =
      call("Equal", {reduce("ReduceMax", mask, {-1}, true), use.number(hidden)});
  return call("Where", {is_blind, use.number(0), mixed});
}

/// Keys or values [..., heads, time, width], with each head once for each query that shares it.
OnnxValue for_each_query(const OnnxValue& x, int64_t heads, int64_t group) {
  if (group == 1) return x;
  Sizes shared(heads);
  for (int64_t head = 0; head < heads; ++head) shared[head] = head / group;
  return call("Gather", {x, x.builder->integers(shared)}, {{"axis", -3}});
}

OnnxValues export_attention(const Use& use) {
  const attr::Attention settings(use.attributes);
  const auto by_head = [&](size_t index, const Sizes& axes) {
    const int64_t group = index == 0 ? 1 : settings.group();
    const int64_t own = settings.heads() / group;
    const OnnxValue apart = reshape(use.input(index), {0, 0, own, use.shape(index)[2].size / own});
    return for_each_query(transpose(apart, axes), settings.heads(), group);
  };
  const OnnxValue keys = settings.group() == 1 ? by_head(1, {0, 2, 3, 1})
                                               : swap_last_axes(by_head(1, {0, 2, 1, 3}), 4);
  const OnnxValue mixed = attend(use, {by_head(0, {0, 2, 1, 3}), keys, by_head(2, {0, 2, 1, 3}),
                                       use.input(3), settings.scale()});
  return {reshape(transpose(mixed, {0, 2, 1, 3}), {0, 0, use.shape(2)[2].size * settings.group()})};
}

OnnxValues export_scaled_dot_product(const Use& use) {
  OnnxValue mask = use.input(3);
  if (mask && use.type(3).rank() == 0) return {};
  if (mask && use.type(3).dtype == DType::boolean) {
    mask = call("Where", {mask, use.number(0), use.number(hidden)});
  }
  if (use["scale"].is_null()) use.translation.bake(use.shape().back());
  const auto width = static_cast<double>(use.shape().back().size);
  const auto shared = [&](size_t index) {
    if (!use["enable_gqa"].boolean()) return use.input(index);
    const Dim& heads = use.shape().end()[-3];
    const Dim& own = use.shape(index).end()[-3];
    if (own.is_one() || heads.is_one() || own == heads) return use.input(index);
    for (const Dim& count : {heads, own}) use.translation.bake(count);
    return for_each_query(use.input(index), heads.size, heads.size / own.size);
  };
  return {attend(use, {use.x(), swap_last_axes(shared(1), use.type(1).rank()), shared(2), mask,
                       use["scale"].is_null() ? 1 / std::sqrt(width) : use["scale"].number()})};
}

}  // namespace

void add_attention_rules(Rules& rules) {
  rules.ops[OpId::attention] = export_attention;
  rules.layers[OpId::scaled_dot_product_attention] = export_scaled_dot_product;
}

}  // namespace dagweft::interop::exporter

#include <fmt/format.h>

#include <numbers>

#include <dagweft/ir/layers/common.hpp>
#include <dagweft/ir/layers/families.hpp>
#include <dagweft/ir/prims.hpp>

namespace dagweft {
namespace {

/// Divides the low frequencies by `factor`, keeps the high ones, and blends those between.
Expr with_llama3_scaling(const Layer& layer, Expr frequencies) {
  const double low = layer["low_freq_factor"].number();
  const double high = layer["high_freq_factor"].number();
  if (high <= low) {
    throw OpError("needs a `high_freq_factor` above its `low_freq_factor`", {}, "high_freq_factor");
  }
  const double context = layer["original_max_position_embeddings"].number();
  const Expr blend = (frequencies * (context / (2 * std::numbers::pi)) - low) / (high - low);
  const Expr kept = emit(OpId::minimum, {emit(OpId::relu, {blend}), scalar(layer.graph, 1)});
  return frequencies * (kept + (1 - kept) / layer["factor"].number());
}

/// The angle by which each pair turns from one position to the next.
Expr rotary_frequencies(const Layer& layer, int64_t pairs) {
  const Expr exponents = positions(layer.graph, pairs) / static_cast<double>(pairs);
  const Expr plain = 1 / emit(OpId::pow, {scalar(layer.graph, layer["base"].number()), exponents});
  if (layer["factor"].number() == 1) return plain;
  return layer["original_max_position_embeddings"].is_null() ? plain / layer["factor"].number()
                                                             : with_llama3_scaling(layer, plain);
}

/// The input with one head as its last axis.
Expr rotary_heads(const Layer& layer) {
  const Expr x = float_input(layer);
  require_rank_at_least(x.shape(), 2);
  if (layer["num_heads"].is_null()) return x;
  Shape shape = x.shape();
  shape.back() = layer["num_heads"].integer();
  shape.emplace_back(head_width(layer, x.constraints().assume_size(x.dim(-1))));
  return reshape(x, shape);
}

int64_t rotary_pairs(const Layer& layer, Expr heads) {
  const int64_t width = heads.constraints().assume_size(heads.dim(-1));
  const Json& stated = layer["rotary_dim"];
  const int64_t turned = stated.is_null() ? width : stated.integer();
  if (turned % 2 == 0 && turned <= width) return turned / 2;
  throw OpError(fmt::format("cannot turn {} of a head's {} features in pairs", turned, width),
                "give an even `rotary_dim`, no larger than the head", "rotary_dim");
}

/// Shaped to broadcast to `heads`.
Expr rotary_positions(const Layer& layer, Expr heads) {
  const Shape& given = layer.x().shape();
  const int64_t axis = resolve_axis(layer["dim"].integer(), given);
  if (axis + 1 == std::ssize(given) || given[axis].name() == batch_name) {
    throw OpError(fmt::format("cannot take axis {} of {} for the time", axis, to_string(given)),
                  "name the axis of the positions with `dim`", "dim");
  }
  Shape shape(heads.rank());
  shape[axis] = given[axis];
  const Expr places = layer.input(1) ? layer.input(1) : positions(layer.graph, given[axis]);
  const bool by_sample = places.rank() == 2 && axis > 0 && !places.dim(0).is_one();
  if (by_sample) shape[0] = given[0];
  Shape wanted = {given[axis]};
  if (places.rank() == 2) wanted.insert(wanted.begin(), by_sample ? given[0] : Dim(1));
  if (places.constraints().match(places.shape(), wanted))
    return reshape(cast(places, DType::float32), shape);
  throw OpError(fmt::format("cannot place {} by the positions {}", to_string(given),
                            to_string(places.shape())),
                fmt::format("positions are [{0}] or [batch, {0}]", to_string(given[axis])));
}

Exprs expand_rotary_embedding(Layer& layer) {
  const Expr heads = rotary_heads(layer);
  const Expr angles =
      rotary_positions(layer, heads) * rotary_frequencies(layer, rotary_pairs(layer, heads));
  const Expr turned = emit(prim::RotatePairs{.interleaved = layer["interleaved"].boolean()},
                           {heads, emit(OpId::cos, {angles}), emit(OpId::sin, {angles})});
  return {reshape(turned, layer.x().shape())};
}

}  // namespace

OpDefs rotary_layers() {
  return {
      {.name = "rotary_embedding",
       .doc = "Rotary positions (RoPE) for queries and keys [..., time, width], as in "
              "transformers. Pair i of a head turns by `position / base ^ (2 * i / rotary_dim)`. "
              "`positions` is [time] or [batch, time], and by default counts from 0.",
       .inputs = {"input", "positions?"},
       .attributes =
           {count_field("num_heads", "Takes the last axis as this many heads, side by side."),
            Field::number("base", "transformers' `rope_theta`.").above(0).defaults_to(10000.0),
            count_field("rotary_dim", "How many of a head's features turn; all if left out."),
            Field::boolean("interleaved",
                           "A pair is two neighbours, as in GPT-J, and not one from each half.")
                .defaults_to(false),
            Field::integer("dim", "The axis of time.").defaults_to(-2),
            Field::number("factor", "Divides the frequencies, to stretch them over a longer text.")
                .above(0)
                .defaults_to(1.0),
            count_field("original_max_position_embeddings",
                        "With it, `factor` divides only the low frequencies, as in Llama 3."),
            Field::number("low_freq_factor",
                          "A pair with fewer turns than this in that length is slowed in full.")
                .at_least(0)
                .defaults_to(1.0),
            Field::number("high_freq_factor", "A pair with more turns than this is not slowed.")
                .above(0)
                .defaults_to(4.0)},
       .expand = expand_rotary_embedding}};
}

}  // namespace dagweft

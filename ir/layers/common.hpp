#pragma once

#include <functional>

#include <dagweft/ir/layer.hpp>
#include <dagweft/ir/ops/rules.hpp>

// Parts that layers of several families share.

namespace dagweft {

/// Bounds every size that an attribute states, so that no product of two overflows.
inline constexpr int64_t largest_size = int64_t{1} << 30;

/// An attribute that counts something, from 1.
Field count_field(std::string_view name, std::string_view doc);
/// An attribute with an integer for each spatial axis, or one for all.
Field per_axis_field(std::string_view name, std::string_view doc, int64_t least);
Field bias_field();
Field probability_field(std::string_view name, std::string_view doc, double fallback);

OpDef elementwise_layer(std::string_view name, std::string_view doc, Fields attributes,
                        Exprs (*rule)(Layer&));
/// Likewise, of two inputs that broadcast.
OpDef pairwise_layer(std::string_view name, std::string_view doc, Exprs (*rule)(Layer&));

/// An attribute's integer, or its formula of named dimensions.
Dim written_length(const Layer& layer, const Json& written);
/// The same, as the length of an axis.
Dim positive_length(const Layer& layer, const Json& written, std::string_view attribute);
/// An attribute that lists such lengths.
Shape positive_lengths(const Layer& layer, std::string_view attribute);
Expr whole_scalar(Graph& graph, int64_t value);

/// An input, which must be float32.
Expr float_input(const Layer& layer, size_t index = 0);
/// The first input, which must be [batch, channels] followed by that many axes.
Expr spatial_input(const Layer& layer, int64_t axes);
/// An input, which must be [batch, time, features].
Expr sequence_input(const Layer& layer, size_t index = 0);
void require_one_for_each_axis(std::string_view attribute, size_t given, int64_t axes);
/// The value of a `per_axis_field` for each of that many axes.
Sizes per_axis(const Layer& layer, std::string_view attribute, int64_t axes);
/// The length of an axis that the size of a weight follows from, so it cannot be a named one.
int64_t fixed_length(Expr x, int64_t axis);

/// Of each head, where the layer's `num_heads` share that many features.
int64_t head_width(const Layer& layer, int64_t features);

Object constant_init(double value);
/// PyTorch's default for the weights and biases of most layers.
Object fan_in_init(int64_t fan_in);

/// Broadcasts the axes before the last two.
Expr expand_matrices(Expr x, Shape leading);
/// `mode` is `reflect`, `replicate` or `circular`; `attribute` is blamed if the axis is too short.
Expr pad_from_input(Expr x, int64_t axis, int64_t before, int64_t after, std::string_view mode,
                    std::string_view attribute);

/// `log(sum(exp(x)))`, without its overflow.
Expr log_sum_exp(Expr x, const Sizes& axes, bool keepdim);

/// The `p`-norm, where `p` is above 0 and may be infinite. Its gradient at 0 is 0.
Expr vector_norm(Expr x, double p, const Sizes& axes, bool keepdim);

/// Numbers in [0, 1) that are new at each step.
Expr uniform_draws(Layer& layer, const Shape& shape, uint64_t stream = 0);

/// Normal draws, from two streams of uniform ones.
Expr standard_normal(const std::function<Expr(uint64_t stream)>& uniform);

/// In training, zeroes each element with probability `p` and scales up the rest. The mask has
/// `shape`, and broadcasts. A layer that drops more than once gives each use its own `stream`.
Expr dropout(Layer& layer, Expr x, double p, const Shape& shape, uint64_t stream = 0);

/// The limit on an axis for which a layer stores a number for each position while the model is
/// checked.
inline constexpr int64_t longest_listed_axis = int64_t{1} << 24;
/// The same length. Throws an OpError if it is past that limit.
Dim listable(const Layer& layer, const Dim& length);

}  // namespace dagweft

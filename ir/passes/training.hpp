#pragma once

#include <dagweft/ir/passes/pipeline.hpp>

// The passes that turn a forward graph into a training step. The loss is its first output.

namespace dagweft {

/// Appends the backward pass. Each trainable parameter that the loss depends on gets the output
/// `:grad.<name>`, which one of the next three passes takes away again. A step of
/// `train.losses` passes its settings, and gets the gradients of its own parameters only.
Pass autodiff(const Object& train = {});

/// Gives each trainable parameter the output `grad.<name>`, with zeros if no gradient reaches it.
Pass output_gradients();
/// Clips the gradients, applies the optimizer and averages the weights, as `train` says.
Pass update_weights(const Object& train);
/// Only adds the gradients to sums, which a later run of `update_weights` uses.
Pass accumulate_gradients(const Object& train);

/// Appends the backward pass for the other outputs, instead of the parameters. Each that a gradient
/// reaches gets the output `grad.<name>`.
Pass autodiff_outputs();

}  // namespace dagweft

// Written by `./dev generate` from the definitions in ir/.
// clang-format off
#pragma once

#include <dagweft/api/options.hpp>

namespace dagweft {

/// The keys of a model's `train` section.
struct TrainSettings {
  /// The scalar node that training minimizes.
  option::Text loss = {};
  /// In place of `loss`: several by name, each with its own weights and optimizer. A batch updates
  /// them in the order written. A key that one leaves out is taken from `train`.
  option::Any losses = {};
  /// How gradients change the weights. Default: "adam".
  option::Any optimizer = {};
  /// Optimizer settings for some parameters, by a node's path or a pattern such as `*.bias`. Where
  /// several match, the later wins.
  option::Any groups = {};
  /// Nodes or weights that do not learn, by paths or patterns as in `groups`.
  option::Texts freeze = {};
  /// Freeze the model, and learn a low-rank adapter beside some `linear` layers.
  option::Any lora = {};
  /// Passes over the data: 10, unless `max_steps` is given.
  option::Integer epochs = {};
  /// Stop after this many updates of the weights.
  option::Integer max_steps = {};
  /// Rows in a batch. Default: 32.
  option::Integer batch_size = {};
  /// Batches whose gradients make one update. Default: 1.
  option::Integer accumulate = {};
  /// Of the initial weights, the order of the rows, and dropout. Default: 0.
  option::Integer seed = {};
  /// Take the rows in a new order each epoch. Default: true.
  option::Boolean shuffle = {};
  /// Scale the gradients down to this total norm.
  option::Number clip_grad_norm = {};
  /// Clamp each element of a gradient to this size.
  option::Number clip_grad_value = {};
  /// How the learning rate changes. Default: "constant".
  option::Any schedule = {};
  /// Steps in which the rate climbs to the schedule's. Default: 0.
  option::Integer warmup_steps = {};
  /// Validate and save an average of the weights over the steps.
  option::Any average_weights = {};
  /// What to measure each epoch: by default, what suits the loss.
  option::Texts metrics = {};
  /// The k of `top_k_accuracy`. Default: 5.
  option::Integer top_k = {};
  /// Of two classes, the positive one is chosen above this probability: by default 0.5, or what the
  /// loss's class weights ask for.
  option::Number threshold = {};
  /// Divide the logits by the number that gives the validation rows the least log loss.
  option::Boolean temperature_scaling = {};
  /// The figure that early stopping and `plateau` watch: by default `val_loss`, or `loss` without
  /// validation data.
  option::Text monitor = {};
  /// Stop when `monitor` stops improving, and keep the best epoch's weights.
  option::Any early_stopping = {};
  /// Cross-validate: train a model for each of this many folds, and predict with their mean. With 1
  /// there are no folds.
  option::Integer folds = {};
  /// Then train again on the training and validation rows together, for the best number of epochs,
  /// and predict with that model.
  option::Boolean refit = {};
  /// Of the operands of large products. Weights and sums stay f32. Default: "f32".
  option::Text precision = {};
  /// Such as `500MB`: recompute activations to stay under this, the data aside.
  option::Text memory_limit = {};
  /// The time between checkpoints. Default: 60.
  option::Number checkpoint_seconds = {};
  /// What to start from: safetensors, a run, or a Hugging Face folder.
  option::Text weights = {};
  /// By a node's path, the run or safetensors that it takes its weights from.
  option::Any weights_of = {};
  /// Nodes that keep their initial weights all the same, by path or pattern.
  option::Texts fresh = {};

  explicit operator Object() const {
    return option::given({
        {"loss", loss.json},
        {"losses", losses.json},
        {"optimizer", optimizer.json},
        {"groups", groups.json},
        {"freeze", freeze.json},
        {"lora", lora.json},
        {"epochs", epochs.json},
        {"max_steps", max_steps.json},
        {"batch_size", batch_size.json},
        {"accumulate", accumulate.json},
        {"seed", seed.json},
        {"shuffle", shuffle.json},
        {"clip_grad_norm", clip_grad_norm.json},
        {"clip_grad_value", clip_grad_value.json},
        {"schedule", schedule.json},
        {"warmup_steps", warmup_steps.json},
        {"average_weights", average_weights.json},
        {"metrics", metrics.json},
        {"top_k", top_k.json},
        {"threshold", threshold.json},
        {"temperature_scaling", temperature_scaling.json},
        {"monitor", monitor.json},
        {"early_stopping", early_stopping.json},
        {"folds", folds.json},
        {"refit", refit.json},
        {"precision", precision.json},
        {"memory_limit", memory_limit.json},
        {"checkpoint_seconds", checkpoint_seconds.json},
        {"weights", weights.json},
        {"weights_of", weights_of.json},
        {"fresh", fresh.json},});
  }
};

}  // namespace dagweft

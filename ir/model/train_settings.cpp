#include <dagweft/ir/model/train_settings.hpp>

#include <dagweft/ir/model/data_settings.hpp>
#include <dagweft/ir/passes/lora.hpp>
#include <dagweft/ir/passes/update.hpp>

namespace dagweft {
namespace {

Field count_setting(std::string_view name, std::string_view doc) {
  // A step's number is an int32 in the graph.
  return Field::integer(name, doc).at_least(1).at_most(INT32_MAX);
}

Field decay_setting(std::string_view name, double fallback) {
  return Field::number(name, "What the rate is multiplied by.")
      .above(0)
      .at_most(1)
      .defaults_to(fallback);
}

Field momentum_bound(std::string_view name, std::string_view doc, double fallback) {
  return Field::number(name, doc).at_least(0).below(1).defaults_to(fallback);
}

Field one_cycle_schedule() {
  return Field::object(
      "one_cycle", "Rises to `lr`, then falls to almost 0, step by step.",
      {Field::number("pct_start", "The share of the run that is spent rising.")
           .above(0)
           .below(1)
           .defaults_to(0.3),
       Field::number("div_factor", "The first rate is `lr` divided by this.")
           .at_least(1)
           .defaults_to(25),
       Field::number("final_div_factor", "The first rate divided by the last.")
           .above(0)
           .defaults_to(10000),
       Field::boolean("cycle_momentum",
                      "Replaces the optimizer's `momentum`, or the first of its `betas`, by one "
                      "that falls as the rate rises.")
           .defaults_to(true),
       momentum_bound("base_momentum", "The momentum at the highest rate.", 0.85),
       momentum_bound("max_momentum", "The momentum at the start and at the end.", 0.95)});
}

Field linear_schedule() {
  const auto factor = [](std::string_view name, std::string_view doc, double fallback) {
    return Field::number(name, doc).at_least(0).at_most(1).defaults_to(fallback);
  };
  return Field::object(
      "linear", "Follows a straight line, step by step: by default, from `lr` down to 0.",
      {factor("start_factor", "The first rate, as a share of `lr`.", 1),
       factor("end_factor", "The rate at the end, as a share of `lr`.", 0),
       count_setting("total_iters", "The epochs that the line takes; by default all.")});
}

Field plateau_schedule() {
  return Field::object(
      "plateau", "Falls when `monitor` stops improving.",
      {decay_setting("factor", 0.1),
       Field::integer("patience", "Epochs without improvement to bear.")
           .at_least(0)
           .defaults_to(10),
       Field::number("threshold", "The relative change that counts as an improvement.")
           .at_least(0)
           .defaults_to(1e-4),
       Field::integer("cooldown", "Epochs to wait after a fall.").at_least(0).defaults_to(0),
       Field::number("min_lr", "The lowest rate.").at_least(0).defaults_to(0)});
}

Field schedule_field() {
  return Field::typed(
             "schedule", "How the learning rate changes.",
             {Field::object("constant", "Stays at `lr`.", {}),
              Field::object("step", "Falls every few epochs.",
                            {count_setting("step_size", "Epochs between falls.").required(),
                             decay_setting("gamma", 0.1)}),
              Field::object("exponential", "Falls after every epoch.",
                            {decay_setting("gamma", 0.95)}),
              Field::object(
                  "cosine", "Falls along half a cosine, step by step.",
                  {count_setting("T_max", "The epochs that the fall takes; by default all."),
                   Field::number("eta_min", "The rate at the end.").at_least(0).defaults_to(0)}),
              linear_schedule(), one_cycle_schedule(), plateau_schedule()})
      .defaults_to("constant");
}

Field averaging_field() {
  return Field::typed(
      "average_weights", "Validate and save an average of the weights over the steps.",
      {Field::object("ema", "An exponential moving average.",
                     {Field::number("decay", "The share of the average that each step keeps.")
                          .at_least(0)
                          .below(1)
                          .defaults_to(0.999)}),
       Field::object("swa", "The plain mean of the last steps.",
                     {count_setting("start_epoch", "The first epoch that counts.").required()})});
}

Field early_stopping_field() {
  return Field::object(
      "early_stopping", "Stop when `monitor` stops improving, and keep the best epoch's weights.",
      {count_setting("patience", "Stop after this many epochs without improvement.")
           .defaults_to(10),
       Field::number("min_delta", "A smaller change is no improvement.")
           .at_least(0)
           .defaults_to(0)});
}

Field clip_norm_field() {
  return Field::number("clip_grad_norm", "Scale the gradients down to this total norm.").above(0);
}

Field clip_value_field() {
  return Field::number("clip_grad_value", "Clamp each element of a gradient to this size.")
      .above(0);
}

Field warmup_field() {
  return Field::integer("warmup_steps", "Steps in which the rate climbs to the schedule's.")
      .at_least(0)
      .defaults_to(0);
}

Field losses_field() {
  return Field::map(
      "losses",
      "In place of `loss`: several by name, each with its own weights and optimizer. A batch "
      "updates them in the order written. A key that one leaves out is taken from `train`.",
      {Field::text("loss", "The scalar node to minimize.").required(),
       Field::texts("params",
                    "The nodes or weights that it trains, by paths or patterns: by default, the "
                    "node that has the name of this entry."),
       optimizer_field().defaults_to("adam"), parameter_groups_field(), schedule_field(),
       warmup_field(), clip_norm_field(), clip_value_field()});
}

}  // namespace

Fields train_fields() {
  return {
      Field::text("loss", "The scalar node that training minimizes."),
      losses_field(),
      optimizer_field().defaults_to("adam"),
      parameter_groups_field(),
      Field::texts("freeze",
                   "Nodes or weights that do not learn, by paths or patterns as in `groups`."),
      lora_field(),
      count_setting("epochs", "Passes over the data: 10, unless `max_steps` is given."),
      count_setting("max_steps", "Stop after this many updates of the weights."),
      count_setting("batch_size", "Rows in a batch.").defaults_to(32),
      count_setting("accumulate", "Batches whose gradients make one update.").defaults_to(1),
      Field::integer("seed", "Of the initial weights, the order of the rows, and dropout.")
          .at_least(0)
          .defaults_to(0),
      Field::boolean("shuffle", "Take the rows in a new order each epoch.").defaults_to(true),
      clip_norm_field(),
      clip_value_field(),
      schedule_field(),
      warmup_field(),
      averaging_field(),
      Field::texts("metrics", "What to measure each epoch: by default, what suits the loss.")
          .one_of({"accuracy", "top_k_accuracy", "precision", "recall", "f1", "auc", "pr_auc",
                   "log_loss", "brier", "ece", "mae", "rmse", "r2", "perplexity", "error_rate"}),
      count_setting("top_k", "The k of `top_k_accuracy`.").defaults_to(5),
      Field::number("threshold",
                    "Of two classes, the positive one is chosen above this probability: by default "
                    "0.5, or what the loss's class weights ask for.")
          .above(0)
          .below(1),
      Field::boolean(
          "temperature_scaling",
          "Divide the logits by the number that gives the validation rows the least log loss."),
      Field::text("monitor",
                  "The figure that early stopping and `plateau` watch: by default `val_loss`, or "
                  "`loss` without validation data."),
      early_stopping_field(),
      Field::integer("folds",
                     "Cross-validate: train a model for each of this many folds, and predict with "
                     "their mean. With 1 there are no folds.")
          .at_least(1)
          .at_most(max_folds),
      Field::boolean("refit",
                     "Then train again on the training and validation rows together, for the best "
                     "number of epochs, and predict with that model."),
      Field::text("precision", "Of the operands of large products. Weights and sums stay f32.")
          .one_of({"f32", "bf16"})
          .defaults_to("f32"),
      Field::text("memory_limit",
                  "Such as `500MB`: recompute activations to stay under this, the data aside."),
      Field::number("checkpoint_seconds", "The time between checkpoints.")
          .at_least(0)
          .defaults_to(60),
      Field::text("weights", "What to start from: safetensors, a run, or a Hugging Face folder."),
      Field::any("weights_of",
                 "By a node's path, the run or safetensors that it takes its weights from."),
      Field::texts("fresh",
                   "Nodes that keep their initial weights all the same, by path or pattern."),
  };
}

}  // namespace dagweft

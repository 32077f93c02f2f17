#include <fmt/format.h>

#include <dagweft/ir/layers/families.hpp>
#include <dagweft/ir/layers/loss.hpp>
#include <dagweft/ir/ops/ctc.hpp>
#include <dagweft/ir/prims.hpp>

// Connectionist temporal classification: a loss for labels that are not aligned with the steps.

namespace dagweft {
namespace {

Expr ctc_scores(const Layer& layer) {
  const Expr x = float_input(layer);
  if (x.rank() != 3 || x.dim(1).depends_on(batch_name) || x.dim(2).depends_on(batch_name)) {
    throw OpError(fmt::format("needs [batch, time, classes], but gets {}", to_string(x.shape())),
                  "the batch comes first, unlike in PyTorch");
  }
  const int64_t blank = layer["blank"].integer();
  if (layer.graph.constraints.at_least(x.dim(2), blank + 1)) return x;
  throw OpError(fmt::format("has the blank {}, but only {} classes", blank, to_string(x.dim(2))),
                "give the last layer one output for each label, and one for the blank", "blank");
}

/// Empty if the layer has no such input.
Expr ctc_lengths(const Layer& layer, size_t index, std::string_view name) {
  const Expr given = layer.input(index);
  if (!given) return {};
  require_dtype(given.type(), DType::int32, fmt::format("its `{}`", name));
  const Shape wanted = {layer.x().dim(0)};
  if (const Expr lengths = matched(given, wanted)) return lengths;
  throw OpError(fmt::format("needs its `{}` to be {}, but they are {}", name, to_string(wanted),
                            to_string(given.shape())));
}

Expr ctc_targets(const Layer& layer) {
  const Expr targets = layer.input(1);
  require_dtype(targets.type(), DType::int32, "its targets");
  if (targets.rank() == 2 && targets.constraints().match(targets.dim(0), layer.x().dim(0)))
    return targets;
  throw OpError(fmt::format("needs targets [{}, labels], but gets {}", to_string(layer.x().dim(0)),
                            to_string(targets.shape())),
                "give each sample a row of labels");
}

Exprs expand_ctc_loss(Layer& layer) {
  const Expr scores = ctc_scores(layer);
  const Expr targets = ctc_targets(layer);
  Expr steps = ctc_lengths(layer, 2, "input_lengths");
  if (!steps)
    steps = expand(length_scalar(layer.graph, scores.dim(1), DType::int32), {scores.dim(0)});
  const Expr stated = ctc_lengths(layer, 3, "target_lengths");
  const Expr losses = emit(prim::CtcLoss{.blank = layer["blank"].integer(),
                                         .zero_infinity = layer["zero_infinity"].boolean()},
                           {scores, targets, steps, stated});
  if (layer["reduction"].text() != "mean") return {reduce_losses(layer, losses)};
  const Expr labels = stated
                          ? cast(stated, DType::float32)
                          : sum(cast(compare(OpId::ne, targets, ctc_padding), DType::float32), {1});
  return {reduce_losses(layer, losses / emit(OpId::maximum, {labels, scalar(layer.graph, 1)}))};
}

/// Each label that is kept moves to the place that the count of those before it names.
Exprs expand_ctc_greedy_decode(Layer& layer) {
  const Expr best = emit(prim::Argmax{.dim = 2}, {ctc_scores(layer)});
  const Expr zero = whole_scalar(layer.graph, 0);
  const Expr one = whole_scalar(layer.graph, 1);
  const Expr times = positions(layer.graph, best.dim(1));
  const Expr before =
      emit(prim::Gather{.dim = 1}, {best, emit(OpId::maximum, {times - one, zero})});
  const Expr is_new = where(compare(OpId::eq, times, 0), one, emit(OpId::ne, {best, before}));
  Expr kept = where(compare(OpId::ne, best, layer["blank"].number()), is_new, zero);
  if (const Expr steps = ctc_lengths(layer, 1, "input_lengths"))
    kept = where(emit(OpId::lt, {times, unsqueeze(steps, 1)}), kept, zero);
  const Expr places = emit(OpId::maximum, {emit(prim::Cumsum{.dim = 1}, {kept}) - one, zero});
  const Expr raised = emit(prim::GatherBackward{.shape = best.shape(), .dim = 1},
                           {cast(kept * (best + one), DType::float32), places});
  return {cast(raised, DType::int32) - one,
          cast(sum(cast(kept, DType::float32), {1}), DType::int32)};
}

}  // namespace

OpDefs sequence_loss_layers() {
  const Field blank = Field::integer("blank", "The class that stands for no label.")
                          .at_least(0)
                          .at_most(largest_size)
                          .defaults_to(0);
  return {
      {.name = "ctc_loss",
       .doc = "The loss of transcribing, from `log_probs` [batch, time, classes] and int32 "
              "`targets` [batch, labels]. The lengths are int32 [batch]. Without `target_lengths`, "
              "-100 fills up the targets. A mean first divides each loss by its count of labels.",
       .inputs = {"log_probs", "targets", "input_lengths?", "target_lengths?"},
       .attributes = {blank, reduction_field(),
                      Field::boolean("zero_infinity",
                                     "A sample with too few steps for its labels has the loss 0, "
                                     "and not infinity.")
                          .defaults_to(false)},
       .traits = {.loss = LossKind::sequence},
       .expand = expand_ctc_loss},
      {.name = "ctc_greedy_decode",
       .doc =
           "Takes the likeliest class of each step of [batch, time, classes], merges repeats and "
           "drops blanks. `labels` is int32 [batch, time], with -1 after each sample's last, "
           "and `lengths` counts them.",
       .inputs = {"log_probs", "input_lengths?"},
       .outputs = {"labels", "lengths"},
       .attributes = {blank},
       .expand = expand_ctc_greedy_decode},
  };
}

}  // namespace dagweft

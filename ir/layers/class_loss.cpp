#include <fmt/format.h>

#include <algorithm>

#include <dagweft/ir/array.hpp>
#include <dagweft/ir/layers/common.hpp>
#include <dagweft/ir/layers/families.hpp>
#include <dagweft/ir/layers/loss.hpp>
#include <dagweft/ir/prims.hpp>

namespace dagweft {
namespace {

/// The order of axes that puts the classes last.
Sizes classes_last(const Layer& layer) {
  const Shape& shape = float_input(layer).shape();
  require_rank_at_least(shape, 1);
  if (layer["dim"].is_null() && shape.size() > 2) {
    throw OpError(
        fmt::format("needs `dim` to know which axis of {} holds the classes", to_string(shape)),
        R"(add "dim": -1 for sequences, or "dim": 1 for images)");
  }
  const int64_t axis = resolve_axis(layer["dim"].is_null() ? -1 : layer["dim"].integer(), shape);
  // In a contrastive loss, each sample chooses among the samples of its batch.
  const auto has_batch = [](const Dim& dim) { return dim.depends_on(batch_name); };
  if (has_batch(shape[axis]) && std::ranges::count_if(shape, has_batch) == 1) {
    throw OpError(fmt::format("would take the batch axis of {} for the classes", to_string(shape)),
                  "give it one score for each class of each sample");
  }
  Sizes axes = axis_range(0, std::ssize(shape));
  std::rotate(axes.begin() + axis, axes.begin() + axis + 1, axes.end());
  return axes;
}

/// `weight` as a vector. By name, a class that is not listed counts 1.
Expr weights_of_classes(const Layer& layer, const Dim& classes) {
  if (!layer["weight"].is_object()) return class_vector(layer, "weight", classes);
  const std::vector<std::string>* known = layer.class_names(layer.input(1));
  if (!known) return full(layer.graph, {{classes}}, 1);

  const int64_t count = layer.graph.constraints.assume_size(listable(layer, classes));
  std::vector<std::string> names = *known;
  for (int64_t label = 0; known->empty() && label < count; ++label) {
    names.push_back(std::to_string(label));
  }
  std::vector<float> weights(count, 1);
  for (const Member& named : layer["weight"].object()) {
    const size_t label = std::ranges::find(names, named.key) - names.begin();
    if (label >= std::min(names.size(), weights.size())) {
      throw OpError(fmt::format("has a weight for `{}`, which is no class of the data", named.key),
                    "the classes are " + quoted_list({names.begin(), names.end()}, "and"),
                    "weight");
    }
    weights[label] = static_cast<float>(named.value.number());
  }
  return constant(layer.graph, Array({classes.size}, std::move(weights)));
}

/// Scores [..., classes] with one label for each row.
struct Labelled {
  explicit Labelled(const Layer& layer) : scores(permute(layer.x(), classes_last(layer))) {
    const Shape rows(scores.shape().begin(), scores.shape().end() - 1);
    const Expr target = layer.input(1);
    labels = matched(target, rows);
    if (!labels) {
      throw OpError(fmt::format("needs labels {} for scores {}, but gets {}", to_string(rows),
                                to_string(layer.x().shape()), to_string(target.shape())),
                    "give the scores first and the labels second");
    }
    require_dtype(labels.type(), DType::int32, "its labels");
    counts = compare(OpId::ne, labels, layer["ignore_index"].number());
    if (!layer["weight"].is_null()) class_weights = weights_of_classes(layer, scores.dim(-1));
  }

  /// The labels as indices [..., 1], with 0 in place of those ignored.
  Expr indices() const { return unsqueeze(where(counts, labels, 0), labels.rank()); }

  /// The weight of each row's class, and 0 for a row that is ignored.
  Expr shares() const {
    if (!class_weights) return cast(counts, DType::float32);
    const Expr picked = emit(OpId::lookup, {unsqueeze(class_weights, 1), indices()});
    return where(counts, reshape(picked, labels.shape()), 0);
  }

  Expr scores, labels, counts, class_weights;
};

/// `x`, times `weights` unless that is empty.
Expr weighted(Expr x, Expr weights) { return weights ? x * weights : x; }

Expr reduce_rows(const Layer& layer, Expr losses, Expr shares) {
  const Expr weights = loss_weights(layer, losses);
  return reduce_losses(layer, weighted(losses, weights),
                       shares ? weighted(shares, weights) : weights);
}

Expr log_probabilities(Expr logits) { return emit(prim::LogSoftmax{.dim = -1}, {logits}); }

Expr soft_cross_entropy(const Layer& layer) {
  const Sizes axes = classes_last(layer);
  Expr terms = log_probabilities(permute(layer.x(), axes));
  const Dim classes = terms.dim(-1);
  if (!layer["weight"].is_null()) terms = terms * weights_of_classes(layer, classes);
  Expr target = permute(layer.input(1), axes);
  if (const double smoothing = layer["label_smoothing"].number(); smoothing > 0) {
    target = target * (1 - smoothing) + ratio(layer.graph, 1, classes, smoothing);
  }
  return reduce_rows(layer, -sum(terms * target, {-1}), {});
}

Expr hard_cross_entropy(const Layer& layer) {
  const Labelled rows(layer);
  const Expr shares = rows.shares();
  Expr losses = emit(prim::SoftmaxCrossEntropy{.ignore_index = layer["ignore_index"].integer()},
                     {rows.scores, rows.labels});
  if (rows.class_weights) losses = losses * shares;
  if (const double smoothing = layer["label_smoothing"].number(); smoothing > 0) {
    const Expr spread = mean(weighted(log_probabilities(rows.scores), rows.class_weights), {-1});
    losses = losses * (1 - smoothing) - where(rows.counts, spread * smoothing, 0);
  }
  return reduce_rows(layer, losses, shares);
}

Exprs expand_cross_entropy(Layer& layer) {
  const Expr target = layer.input(1);
  const bool soft = target.dtype() == DType::float32 &&
                    target.constraints().match(target.shape(), layer.x().shape());
  if (layer.x().shape().size() > 1 && layer.x().dim(classes_last(layer).back()).is_one()) {
    throw OpError("has only one class, so its loss would always be 0",
                  "give it one logit for each class, or use `binary_cross_entropy_with_logits`");
  }
  return {soft ? soft_cross_entropy(layer) : hard_cross_entropy(layer)};
}

Exprs expand_nll_loss(Layer& layer) {
  const Labelled rows(layer);
  const Expr shares = rows.shares();
  const Expr picked = emit(prim::Gather{.dim = -1}, {rows.scores, rows.indices()});
  const Expr losses = where(rows.counts, -reshape(picked, rows.labels.shape()), 0);
  return {reduce_rows(layer, rows.class_weights ? losses * shares : losses, shares)};
}

}  // namespace

OpDefs class_loss_layers() {
  const Fields fields = {
      Field::integer("dim", "The axis of the classes. Needed when there are more than two axes."),
      Field::numbers("weight",
                     "How much each class counts: in their order, or as an object by their names, "
                     "where those left out count 1.")
          .at_least(0)
          .or_by_name(),
      Field::integer("ignore_index", "A label whose rows do not count.")
          .at_least(-largest_size)
          .at_most(largest_size)
          .defaults_to(-100),
      reduction_field()};
  Fields smoothed = fields;
  smoothed.push_back(
      probability_field("label_smoothing", "The share of the target spread over all classes.", 0));
  return {
      {.name = "cross_entropy",
       .doc =
           "The loss of classification, from logits. The target is int32 labels, or float32 "
           "probabilities shaped like the logits. With weights, the mean is a weighted one. Over "
           "[batch, batch], with labels from `arange`, it is the usual contrastive loss.",
       .inputs = {"input", "target", "sample_weight?"},
       .attributes = smoothed,
       .traits = {.loss = LossKind::classification},
       .expand = expand_cross_entropy},
      {.name = "nll_loss",
       .doc = "The loss of classification, from log-probabilities and int32 labels.",
       .inputs = {"input", "target", "sample_weight?"},
       .attributes = fields,
       .traits = {.loss = LossKind::classification},
       .expand = expand_nll_loss},
  };
}

}  // namespace dagweft

#pragma once

#include <dagweft/data/fitted.hpp>
#include <dagweft/ir/model/network.hpp>

namespace dagweft {

enum class Task {
  classification,
  binary,
  regression,
  // Only `measured_heads` gives these two.
  matching,       ///< Each sample chooses among those of its batch, as in a contrastive loss.
  transcription,  ///< Labels that are not aligned with the steps.
};

/// A loss node that compares a prediction with a target. It tells what the model's numbers mean.
struct Head {
  std::string name;
  Task task = Task::regression;
  Value prediction;
  Value target;
  std::string target_input;  ///< Empty if the target is computed, and not just fed.
  int64_t class_axis = 0;    ///< For a classification.
  std::optional<int64_t> ignored_label;
  bool takes_probabilities = false;  ///< For a binary one; else logits.
  Object attributes;                 ///< Of the loss node.
  Json listed_classes;               ///< The target's `classes` in `data.inputs`.
  bool takes_logarithm = false;  ///< For a regression: the predicted value is e to `prediction`.
  /// If a regression has several, the last axis of `prediction` has a value for each.
  std::vector<double> quantiles;
  std::optional<Value> variance;        ///< Where a regression also predicts that.
  std::vector<Value> further_operands;  ///< Of the loss node, after its first two.
};

/// The heads that the network's loss depends on, in the model's order.
std::vector<Head> find_heads(const Network& network);
/// Also those that have metrics, but give no output a meaning.
std::vector<Head> measured_heads(const Network& network);

/// The classes of a classification, 2 for a binary head, or the values a sample of a regression;
/// for one step of it, if it has `ragged` dimensions.
int64_t width_of(const Graph& graph, const Head& head, const DimensionNames& ragged = {});

/// In the order of the scores: as the data spelt them, as `classes` names plain indices, or else
/// their numbers. Throws an Error if `classes` has a name that training did not know.
std::vector<std::string> class_names(const Graph& graph, const Head& head, const Fitted& fitted);

/// The head whose scores or values that output shows, if any.
std::optional<Head> head_behind(const Graph& graph, Value output, std::span<const Head> heads);
/// Whether such an output holds the head's probabilities, and not logits or a regression.
bool holds_probabilities(const Graph& graph, Value output, const Head& head);

bool depends_on_weights(const Graph& graph, Value value);

/// The value as it was before any reshapes.
Value before_reshaping(const Graph& graph, Value value);

}  // namespace dagweft

#pragma once

#include <dagweft/ir/expr.hpp>
#include <dagweft/runtime/predict/predictor.hpp>

namespace dagweft {

/// The input that holds the true values of an output.
struct LabelInput {
  std::string input;  ///< Empty if there is none, as for a target that the graph computes.
  int64_t width = 0;
  bool is_whole = false;
};

/// One thing that is predicted for each sample: a number, or the probabilities of a label's
/// classes.
struct PredictedQuantity {
  std::string name;    ///< As a table of predictions heads it.
  std::string target;  ///< The same for all steps of one column.
  size_t output = 0;
  int64_t first = 0;  ///< Its place in a sample's output.
  int64_t width = 1;  ///< The elements that it takes there.
  Prediction prediction;
  LabelInput label;
  std::vector<std::string> classes;  ///< Empty for a number.
  std::optional<int64_t> positive;   ///< Of two classes.

  /// The number, or each class's probability, as `predict` gives them.
  std::vector<double> answer(const std::vector<OutputRows>& outputs, int64_t row) const;
  /// Which of those is explained: the positive class, or else the predicted one.
  int64_t explained(const std::vector<double>& answer) const;
  /// Such as `price` or `probability.yes`.
  std::string heading(int64_t explained) const;

  /// The whole output as [batch, elements], with probabilities in place of scores.
  Expr in_graph(Expr scores) const;
  /// The element of that which the explained part of the answer follows from.
  int64_t element_of(int64_t explained) const { return first + (width > 1 ? explained : 0); }
  /// The derivative of that part by that element.
  double slope(int64_t explained) const;
};

/// Throws an Error if the model predicts nothing of that kind, or too much.
std::vector<PredictedQuantity> quantities_of(const Network& network, const Fitted& fitted);

}  // namespace dagweft

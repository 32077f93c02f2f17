#pragma once

#include <dagweft/runtime/heads.hpp>

namespace dagweft {

/// How figures present a head's classes. All of it follows from the model and the training data,
/// so it is the same in every epoch and for every file.
struct ClassList {
  std::vector<std::string> names;  ///< In the order of the scores.
  Sizes order;                     ///< In which to show them: first as `classes` lists them.
  /// Of two classes, the one whose precision, recall and F1 are the head's. More are averaged.
  std::optional<int64_t> positive;
};

/// The loss's `weight` for each of those classes, or its `pos_weight`. Empty if it has none.
std::vector<double> loss_weights_of(const Head& head, const std::vector<std::string>& names);

ClassList classes_of(const Graph& graph, const Head& head, const Fitted& fitted);

}  // namespace dagweft

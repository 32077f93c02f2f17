#pragma once

#include <dagweft/ir/graph.hpp>

namespace dagweft {

/// Which optimizer each parameter gets, with which settings, by `train.optimizer` and
/// `train.groups`.
class OptimizerChoice {
 public:
  /// The graph may have its backward pass. It and `train` must outlive this.
  OptimizerChoice(const Graph& graph, Value loss, const Object& train);

  /// With the key `type`.
  Object settings_for(const Node& parameter) const;
  /// Its groups' `lasso`, or 0.
  double lasso_for(const Node& parameter) const;

 private:
  std::vector<const Object*> groups_of(const Node& parameter) const;
  std::string type_for(const Node& parameter) const;
  Object base_settings(const std::string& type) const;

  const Graph& graph_;
  const Object& train_;
  std::vector<bool> is_hidden_matrix_;  ///< For each value.
};

}  // namespace dagweft

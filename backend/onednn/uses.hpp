#pragma once

#include <vector>

#include <dagweft/ir/graph.hpp>

namespace dagweft::onednn {

/// The uses of each value of a graph.
class Uses {
 public:
  explicit Uses(const Graph& graph);

  /// Each once, in order.
  const std::vector<const Node*>& readers(Value value) const { return uses_[value.id].readers; }
  /// It is an output, or a variable's next value.
  bool escapes(Value value) const { return uses_[value.id].escapes; }
  /// Null unless one node is all that needs the value.
  const Node* sole_reader(Value value) const;
  /// It may differ from one run to the next.
  bool varies(Value value) const { return uses_[value.id].varies; }

 private:
  struct Use {
    std::vector<const Node*> readers;
    bool escapes = false;
    bool varies = false;
  };

  std::vector<Use> uses_;
};

}  // namespace dagweft::onednn

#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include <dagweft/backend/onednn/lowering/loop_builder.hpp>

namespace dagweft::onednn {

class Lowering;

/// Fuses elementwise nodes and reductions into loops. A value stays pending, which means that each
/// loop that reads it computes it, unless storing it is cheaper. A new loop is merged into an
/// earlier one that runs over the same memory.
class Fusion {
 public:
  Fusion(Lowering& lowering, bool enabled);

  static bool takes(const Node& node);
  void add(const Node& node);

  /// Stores a pending value. `wanted` is its layout unless its operands call for another.
  void store(Value value, const std::optional<Layout>& wanted);

 private:
  struct Loop {
    LoopBuilder builder;
    size_t task;
    Phase phase;
    bool varies;
  };

  /// The operands and the cost of computing a pending value.
  struct Recipe {
    std::vector<Value> operands;  ///< Stored ones.
    int nodes = 0;
    bool costly = false;
  };

  Recipe recipe_of(Value value) const;
  void collect(Value value, Recipe& recipe) const;
  bool is_full_size(Value operand, Value within) const;
  bool stays_pending(const Node& node) const;

  Layout choose_layout(Value value, const Recipe& recipe,
                       const std::optional<Layout>& wanted) const;
  bool can_join(Loop& loop, const std::map<Value, BufferView>& operands);
  /// A loop that has computed the value, for a node of that phase.
  Loop& loop_with(Value value, Phase phase, const std::optional<Layout>& wanted);
  void add_reduction(const Node& node);

  Lowering& lowering_;
  const Graph& graph_;
  bool enabled_;
  std::map<Value, std::shared_ptr<Loop>> last_loop_;  ///< The last to read or write each value.
};

}  // namespace dagweft::onednn

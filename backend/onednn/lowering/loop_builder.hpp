#pragma once

#include <map>
#include <optional>

#include <dagweft/backend/onednn/kernels/loop.hpp>
#include <dagweft/backend/onednn/lowering/plan_builder.hpp>

namespace dagweft::onednn {

/// Writes the code of one loop over the elements of a shape, in a layout.
class LoopBuilder {
 public:
  LoopBuilder(const Graph& graph, Shape shape, Layout layout, Split split);

  const Split& split() const { return split_; }
  const Layout& layout() const { return layout_; }
  bool spans(const Shape& shape) const { return shape == shape_; }
  bool has_room_for(int nodes) const;
  std::vector<TaskOperand> operands() const;

  /// Whether the loop already holds the value in a slot.
  bool has(Value value) const { return slots_.contains(value); }
  void load(Value value, const BufferView& tensor);
  /// Computes the value from those that the loop has, along with the nodes in between.
  void compute(Value value);
  void store(Value value, const BufferView& tensor);

  /// Whether each slice of the loop writes a separate part of `total`, which has length 1 on its
  /// reduced axes.
  bool keeps_rows(const BufferView& total) const;
  void reduce(const Node& node, const BufferView& total, const TaskOperand& target);

  Task finish(const std::vector<bool>& needed, const Replacements& replacements) const;

 private:
  struct Connection {
    LoopCode::Stream stream;
    TaskOperand operand;
    Reducer reducer{};
  };

  using Pattern = std::span<const std::optional<OpId>>;

  struct Match {
    std::vector<const Node*> nodes;
    std::vector<Value> operands;
  };

  LoopCode::Stream stream_of(const BufferView& tensor, int slot) const;
  int immediate(double value, DType dtype);
  int instruct(OpId op, DType dtype, const std::vector<int>& operands);
  int instruct(Formula formula, const std::vector<int>& operands);
  int slot_as(Value value, DType dtype);
  int compile(const Node& node);
  int compile_cast(const Node& node);
  bool match(Value value, Pattern& pattern, Match& found) const;
  std::optional<int> compile_fused(const Node& node);
  std::optional<int> compile_simple_power(const Node& node);

  int store_slot(LoopCode& code, int slot, std::optional<BufferId> replaced) const;

  const Graph& graph_;
  Shape shape_;
  Layout layout_;
  Split split_;
  LoopCode code_;
  std::map<Value, int> slots_;
  std::vector<Connection> loads_;
  std::vector<Connection> stores_;
  std::vector<Connection> reductions_;
  std::vector<const Node*> nodes_;
};

}  // namespace dagweft::onednn

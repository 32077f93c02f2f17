#pragma once

#include <map>
#include <optional>

#include <dagweft/backend/onednn/loop/loop.hpp>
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

  /// Whether the loop already holds the value.
  bool has(Value value) const { return positions_.contains(value); }
  void load(Value value, const BufferView& tensor);
  /// Computes the value from those that the loop has, along with the nodes in between.
  void compute(Value value);
  /// Later readers within the loop then see what those outside it will load.
  void round_to_bf16(Value value);
  void store(Value value, const BufferView& tensor);

  /// Whether each slice of the loop writes a separate part of `total`, which has length 1 on its
  /// reduced axes.
  bool keeps_rows(const BufferView& total) const;
  void reduce(const Node& node, const BufferView& total, const TaskOperand& target);

  Task finish(const std::vector<bool>& needed) const;

 private:
  LoopCode::Stream stream_of(const BufferView& tensor) const;
  Traced traced_as(Value value, DType dtype);
  Traced compile(const Node& node);
  Traced compile_cast(const Node& node);
  std::optional<Traced> compile_mul_add(const Node& node);
  std::optional<Traced> compile_simple_power(const Node& node);

  const Graph& graph_;
  Shape shape_;
  Layout layout_;
  Split split_;
  LoopCode code_;
  std::map<Value, int> positions_;  ///< In the tracer.
  std::vector<TaskOperand> loads_;
  std::vector<TaskOperand> stores_;
  std::vector<TaskOperand> reductions_;
  std::vector<const Node*> nodes_;
};

}  // namespace dagweft::onednn

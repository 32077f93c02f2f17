#pragma once

#include <map>
#include <optional>
#include <vector>

#include <dagweft/backend/onednn/lowering/exchange.hpp>
#include <dagweft/backend/onednn/lowering/fusion.hpp>
#include <dagweft/backend/onednn/lowering/plan_builder.hpp>
#include <dagweft/backend/onednn/memory/variables.hpp>
#include <dagweft/backend/onednn/primitives/primitive.hpp>
#include <dagweft/backend/onednn/uses.hpp>

namespace dagweft::onednn {

/// The nodes after a matmul or a convolution that it computes as well.
struct Epilogue {
  std::vector<PostOp> post_ops;
  std::vector<BufferView> operands;
  std::vector<const Node*> nodes;  ///< The matmul or convolution first.

  Value result() const { return nodes.back()->outputs[0]; }
};

/// Walks a graph, and tracks the buffer and layout of each value. An op's rule asks for each
/// operand in the layout that its kernel needs, and a reorder is added only if the operand has
/// another.
class Lowering {
 public:
  Lowering(const Graph& source, Variables& variables, const BackendOptions& options);

  Plan run();

  /// In exactly that layout. It is bfloat16 if the value is kept so, which only loops can read.
  BufferView as_stored(Value value, const Layout& layout);
  /// Likewise, but of the value's own type.
  BufferView tensor(Value value, const Layout& layout) {
    return plan.bf16.as_floats(find_or_reorder(value, layout));
  }
  BufferView plain(Value value) { return tensor(value, plain_layout(graph.type(value).rank())); }
  /// In the layout that it has, or in `wanted` if it has none yet.
  BufferView as_it_is(Value value, const std::optional<Layout>& wanted = std::nullopt);
  /// Likewise, but empty if the value has no layout yet or has not been computed.
  std::optional<BufferView> peek(Value value) const;
  /// An elementwise result that has not been stored.
  bool is_pending(Value value) const;

  bool keeps_in_bf16(Value value) const { return kept_in_bf16_[value.id]; }

  /// A new buffer for a result.
  BufferView define(Value value, const Layout& layout);
  BufferView define_plain(Value value) {
    return define(value, plain_layout(graph.type(value).rank()));
  }
  /// A result that is another view of a buffer.
  void define_view(Value value, BufferId buffer, const Layout& layout);

  /// Takes over as many of the node's readers as are among those post-ops.
  Epilogue absorb_epilogue(const Node& node, const Layout& layout,
                           const std::vector<PostOp>& allowed = {PostOp::add, PostOp::relu,
                                                                 PostOp::tanh, PostOp::sigmoid});
  /// Adds a task, named and costed after the nodes that it computes.
  void add(const std::vector<const Node*>& nodes, Task task);
  void add(const Node& node, Task task) { add(std::vector{&node}, std::move(task)); }

  const Graph& graph;
  const Uses uses;
  PlanBuilder plan;
  Exchanges exchanges;
  /// What one node's kernel has stored for a later node, by that later node.
  std::map<const Node*, BufferView> workspaces;

 private:
  BufferView original(Value value, const std::optional<Layout>& wanted);
  BufferView find_or_reorder(Value value, const Layout& layout);
  BufferView fetch_source(const Node& node, const Layout& wanted);
  BufferView feed(const Node& node);

  Variables& variables_;
  std::vector<std::string> contents_;  ///< Of each value.
  std::vector<bool> kept_in_bf16_;
  std::vector<BufferView> to_be_narrowed_;  ///< Once the present node has its tasks.
  bool fuse_;
  Fusion fusion_;
  std::vector<const Node*> inputs_;
  std::vector<std::vector<BufferView>>
      tensors_;                 ///< Of each value: as it was made, then reordered.
  std::vector<bool> absorbed_;  ///< For each node.
};

}  // namespace dagweft::onednn

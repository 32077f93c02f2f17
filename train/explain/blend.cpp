#include <dagweft/train/explain/blend.hpp>

#include <algorithm>

#include <dagweft/ir/op.hpp>
#include <dagweft/ir/passes/rewrite.hpp>

namespace dagweft {
namespace {

/// Integers or bools that come from the inputs. They are computed for both ends of the path, with
/// the progress of each element beside them, until an op turns them into floats.
struct Ends {
  Expr baseline;
  Expr row;
  Expr progress;
};

Expr between(const Ends& ends) {
  return ends.baseline + ends.progress * (ends.row - ends.baseline);
}

class Blender {
 public:
  explicit Blender(const Graph& source) : rewriter_(source), ends_(source.value_count()) {}

  std::optional<Graph> run() {
    Graph graph = rewriter_.run([this](const Node& node) { visit(node); });
    if (is_lost_) return std::nullopt;
    return graph;
  }

 private:
  bool has_ends(Value value) const { return static_cast<bool>(ends_[value.id].row); }

  void visit(const Node& node) {
    if (node.is(OpId::input) && !node.name().starts_with(':')) return add_input(node);
    if (std::ranges::any_of(node.inputs, [&](Value input) { return has_ends(input); }))
      return add_reader_of_integers(node);
    // It keeps training from changing what lies before it, but that still affects the prediction.
    if (node.is(OpId::detach)) return rewriter_.replace(node, {rewriter_.lookup(node.inputs[0])});
    rewriter_.copy(node);
  }

  void add_input(const Node& node) {
    rewriter_.copy(node);
    const Expr row = rewriter_.lookup(node.outputs[0]);
    Graph& graph = rewriter_.target();
    settle(node, {input(graph, baseline_input(node.name()), row.type()), row,
                  input(graph, progress_input(node.name()), {row.shape(), DType::float32})});
  }

  void add_reader_of_integers(const Node& node) {
    rewriter_.copy(node);
    const Expr row = rewriter_.lookup(node.outputs[0]);
    const Expr progress = node.outputs.size() == 1 ? progress_of(node, row.shape()) : Expr();
    is_lost_ = is_lost_ || !progress;
    if (progress) settle(node, {applied_to(node, &Ends::baseline), row, progress});
  }

  void settle(const Node& node, const Ends& ends) {
    if (ends.row.dtype() == DType::float32) return rewriter_.replace(node, {between(ends)});
    ends_[node.outputs[0].id] = ends;
  }

  /// The node again, with that part of each operand that has ends.
  Expr applied_to(const Node& node, Expr Ends::* part) {
    Node copy = rewriter_.translate(node);
    for (size_t index = 0; index < node.inputs.size(); ++index) {
      if (has_ends(node.inputs[index]))
        copy.inputs[index] = (ends_[node.inputs[index].id].*part).value;
    }
    return {&rewriter_.target(), rewriter_.target().append(std::move(copy)).outputs[0]};
  }

  /// For each element of the node's result, the mean progress of the integers that it reads.
  Expr progress_of(const Node& node, const Shape& shape) {
    Exprs parts;
    for (const Value input : node.inputs) {
      if (has_ends(input)) parts.push_back(ends_[input.id].progress);
    }
    const Traits& traits = node.op->traits;
    if (node.is(OpId::lookup) && !has_ends(node.inputs[0]))
      return expand(unsqueeze(parts[0], parts[0].rank()), shape);
    if (traits.elementwise) {
      Expr total = parts[0];
      for (const Expr part : std::span(parts).subspan(1)) total = total + part;
      return expand(parts.size() == 1 ? total : total / std::ssize(parts), shape);
    }
    if (node.is(OpId::gather) && has_ends(node.inputs[1]))
      return parts.size() == 1 && parts[0].shape() == shape ? parts[0] : Expr();
    const bool moves_only_these = node.is(OpId::gather) || parts.size() == node.inputs.size();
    return traits.view && moves_only_these ? applied_to(node, &Ends::progress) : Expr();
  }

  Rewriter rewriter_;
  std::vector<Ends> ends_;
  bool is_lost_ = false;
};

}  // namespace

std::optional<Graph> blended(const Graph& forward) { return Blender(forward).run(); }

}  // namespace dagweft

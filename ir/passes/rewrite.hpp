#pragma once

#include <functional>

#include <dagweft/ir/expr.hpp>

namespace dagweft {

/// Builds one graph from another, a node at a time. Most passes are written with it.
class Rewriter {
 public:
  explicit Rewriter(const Graph& source) : source_(source), replacements_(source.value_count()) {}

  Graph& target() { return target_; }
  /// What a value of the source has become; empty if its node was skipped.
  Expr lookup(Value value) const { return replacements_[value.id]; }
  /// A node of the source, with its inputs replaced by what they have become.
  Node translate(const Node& node) const;

  void copy(const Node& node);
  /// Lets `results` stand for the node's outputs, or for the first ones if nothing reads the rest.
  void replace(const Node& node, const Exprs& results);

  /// Calls `visit` for each node in order, stamping what it emits with that node's provenance, and
  /// returns the new graph, with the old one's outputs, updates and constraints.
  Graph run(const std::function<void(const Node&)>& visit);

 private:
  Value required_lookup(Value value) const;

  const Graph& source_;
  Graph target_;
  Exprs replacements_;
};

}  // namespace dagweft

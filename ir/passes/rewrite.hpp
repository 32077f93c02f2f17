#pragma once

#include <functional>
#include <source_location>

#include <dagweft/ir/expr.hpp>

namespace dagweft {

/// Builds one graph from another, a node at a time: the frame of every pass.
class Rewriter {
 public:
  /// The function that makes a rewriter is named as the pass, should the result be broken.
  explicit Rewriter(const Graph& source,
                    std::source_location pass = std::source_location::current())
      : source_(source), replacements_(source.value_count()), pass_(pass.function_name()) {}

  Graph& target() { return target_; }
  /// What a value of the source has become; empty if its node was skipped.
  Expr lookup(Value value) const { return replacements_[value.id]; }
  /// A node of the source, reading the images of its inputs.
  Node translate(const Node& node) const;

  void copy(const Node& node);
  /// Lets `results` stand for the node's outputs, or for the first ones if nothing reads the rest.
  void replace(const Node& node, const Exprs& results);

  /// Calls `visit` for each node in order, stamping what it emits with that node's provenance, and
  /// returns the new graph, verified, with the old one's outputs and updates.
  Graph run(const std::function<void(const Node&)>& visit);

 private:
  Value required_lookup(Value value) const;

  const Graph& source_;
  Graph target_;
  Exprs replacements_;
  std::string pass_;
};

}  // namespace dagweft

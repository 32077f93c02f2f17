#pragma once

#include <dagweft/ir/op.hpp>

namespace dagweft::onednn {

/// Checks that a node's indices are in range, before its kernel uses them.
class IndexCheck {
 public:
  IndexCheck(const Graph& graph, const Node& node)
      : range_(*node.op->indices({graph, node})), origin_(node.provenance.origin) {}

  /// Throws an Error that names the node.
  void operator()(const int32_t* indices, int64_t count) const;

 private:
  IndexRange range_;
  std::shared_ptr<const Origin> origin_;
};

}  // namespace dagweft::onednn

#pragma once

#include <initializer_list>
#include <string_view>

#include <dagweft/ir/graph.hpp>

namespace dagweft {

/// The base of the structs in `attributes.hpp`, which give a node's attributes their types. A view
/// copies nothing, and the references that it returns last as long as the node.
///
/// An op that has all the attributes of another, as `slice_backward` has those of `slice`, can be
/// read through the other's view.
class AttributeView {
 public:
  explicit AttributeView(const Object& attributes) : attributes_(attributes) {}
  explicit AttributeView(const Node& node) : attributes_(node.attributes) {}

 protected:
  const Json& get(std::string_view name) const { return attributes_[name]; }
  /// Throws std::logic_error if the value is none of the words.
  static int index_among(const Json& value, std::initializer_list<std::string_view> words);

 private:
  const Object& attributes_;
};

}  // namespace dagweft

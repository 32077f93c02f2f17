#pragma once

#include <deque>

#include <dagweft/interop/import/file/onnx_model.hpp>

namespace dagweft::importer {

/// Finds the values of a graph by name, and adds to them. The graph lacks its initializers and the
/// added nodes until `finish`.
class GraphEditor {
 public:
  explicit GraphEditor(OnnxGraph& graph);

  std::deque<OnnxTensor>& initializers() { return initializers_; }
  /// The initializer of that name, if it holds real numbers; else null.
  OnnxTensor* reals(std::string_view name);
  /// The node of the file that computes the value; else null.
  const OnnxNode* maker_of(std::string_view name) const;
  bool has_value(std::string_view name) const;

  /// Under a new name.
  OnnxTensor& add(OnnxTensor tensor);
  OnnxTensor& add_filled(Sizes shape, float value);
  /// Puts the node, which has its inputs, before `reader`. Returns that output's new name.
  std::string insert(OnnxNode node, const OnnxNode& reader, size_t output = 0);
  /// A value for `reader` that is `whole` transposed, or else in another shape.
  std::string transposed(const OnnxTensor& whole, const OnnxNode& reader);
  std::string reshaped(const OnnxTensor& whole, const Sizes& shape, const OnnxNode& reader);

  void finish();

 private:
  std::string new_name();

  OnnxGraph& graph_;
  std::deque<OnnxTensor> initializers_;
  std::map<std::string, OnnxTensor*, std::less<>> stored_;
  std::map<std::string, const OnnxNode*, std::less<>> makers_;  ///< Null for an input.
  std::multimap<const OnnxNode*, OnnxNode> inserted_;
  int64_t names_made_ = 0;
};

/// Whether they hold the same numbers in the same order, whatever their shapes.
bool has_same_values(const OnnxTensor& a, const OnnxTensor& b);
bool is_transpose_of(const OnnxTensor& a, const OnnxTensor& b);
/// Of a matrix.
OnnxTensor transpose_of(OnnxTensor tensor);

}  // namespace dagweft::importer

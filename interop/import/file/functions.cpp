#include <dagweft/interop/import/file/functions.hpp>

#include <onnx/inliner/inliner.h>

#include <map>

#include <dagweft/interop/import/limits.hpp>
#include <dagweft/interop/import/refusal.hpp>

namespace dagweft::importer {
namespace {

using ProtoNodes = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

/// Walks the nodes as expanding would, and so stops at the limits.
class ExpansionCount {
 public:
  explicit ExpansionCount(const onnx::ModelProto& model)
      : bytes_left_(4 * model.ByteSizeLong() + (size_t{64} << 20)) {
    for (const onnx::FunctionProto& function : model.functions()) {
      functions_.emplace(std::pair(function.domain(), function.name()), &function);
    }
  }

  /// `given` is the bytes of the attributes of the call that these nodes are the body of.
  void add(const ProtoNodes& nodes, size_t depth, size_t given) {
    if (depth > max_nesting) {
      refuse("nests functions or branches past the limit of {} levels", max_nesting);
    }
    for (const onnx::NodeProto& node : nodes) {
      if (++nodes_ > max_onnx_nodes) refuse("is over the limit of {} nodes", max_onnx_nodes);
      const auto [first, last] = functions_.equal_range({node.domain(), node.op_type()});
      size_t bytes = node.ByteSizeLong();
      for (const onnx::AttributeProto& attribute : node.attribute()) {
        if (attribute.has_ref_attr_name()) bytes += given;
        if (!attribute.has_g() && attribute.graphs().empty()) continue;
        if (first != last) refuse("passes a graph to the function `{}`", node.op_type());
        add_graphs(attribute, depth, given);
      }
      if (!functions_.empty()) spend(bytes);
      for (auto called = first; called != last; ++called) add_call(*called->second, depth, bytes);
    }
  }

 private:
  void add_graphs(const onnx::AttributeProto& attribute, size_t depth, size_t given) {
    add(attribute.g().node(), depth + 1, given);
    for (const onnx::GraphProto& graph : attribute.graphs()) add(graph.node(), depth + 1, given);
  }

  void add_call(const onnx::FunctionProto& function, size_t depth, size_t given) {
    for (const onnx::AttributeProto& fallback : function.attribute_proto()) {
      if (fallback.has_g()) refuse("passes a graph to the function `{}`", function.name());
      given += fallback.ByteSizeLong();
    }
    spend(function.ByteSizeLong());
    add(function.node(), depth + 1, given);
  }

  void spend(size_t bytes) {
    if (bytes > bytes_left_) refuse("grows past the limit when its functions are expanded");
    bytes_left_ -= bytes;
  }

  std::multimap<std::pair<std::string, std::string>, const onnx::FunctionProto*> functions_;
  size_t nodes_ = 0;
  size_t bytes_left_;
};

}  // namespace

void expand_functions(onnx::ModelProto& model) {
  ExpansionCount(model).add(model.graph().node(), 0, 0);
  if (model.functions().empty()) return;
  try {
    onnx::inliner::InlineLocalFunctions(model);
  } catch (const std::exception& error) {
    refuse("has functions that cannot be expanded: {}", error.what());
  }
}

}  // namespace dagweft::importer

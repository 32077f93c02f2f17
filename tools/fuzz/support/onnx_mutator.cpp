// Changing bytes at random almost always breaks protobuf's lengths, and then tests only protobuf.
// So this changes a model's shapes, attributes, constants and edges instead, most of the time.

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <cmath>

#include <dagweft/fuzz/support/chance.hpp>

namespace dagweft::fuzz {
namespace {

class OnnxMutator : Chance {
 public:
  OnnxMutator(onnx::ModelProto& model, uint32_t seed)
      : Chance(seed), model_(model), graph_(*model.mutable_graph()) {}

  void change() {
    if (one_in(12)) {
      if (auto* opset = pick(*model_.mutable_opset_import())) opset->set_version(1 + below(27));
    } else if (one_in(4)) {
      if (auto* input = pick(*graph_.mutable_input())) change(*input);
    } else if (one_in(3)) {
      if (auto* tensor = pick(*graph_.mutable_initializer())) change(*tensor);
    } else if (auto* node = pick(*graph_.mutable_node())) {
      change(*node);
    }
  }

  /// Appends one of the donor's nodes with its constants. It reads the output, and becomes it.
  void append_from(const onnx::GraphProto& donor) {
    if (donor.node().empty() || graph_.output().empty()) return;
    const std::string suffix = std::to_string(graph_.node_size());
    onnx::NodeProto node = any_of(donor.node());
    for (std::string& input : *node.mutable_input()) {
      const auto constant = std::ranges::find(donor.initializer(), input, &onnx::TensorProto::name);
      if (constant != donor.initializer().end() && !one_in(6)) {
        (*graph_.add_initializer() = *constant).set_name(input += suffix);
      } else if (!input.empty()) {
        input = one_in(4) ? any_name() : graph_.output(0).name();
      }
    }
    for (std::string& output : *node.mutable_output()) output += suffix;
    if (!node.output().empty()) graph_.mutable_output(0)->set_name(node.output(0));
    *graph_.add_node() = node;
  }

 private:
  template <class Items>
  Items::value_type* pick(Items& items) {
    return items.empty() ? nullptr : &items[below(items.size())];
  }

  /// Adds, removes or replaces an item.
  template <class Items>
  void change_list(Items& items, Items::value_type item) {
    if (items.empty() || one_in(6)) return items.Add(std::move(item));
    one_in(6) ? items.RemoveLast() : void(*pick(items) = std::move(item));
  }

  float any_float() { return one_in(8) ? NAN : static_cast<float>(any_real()); }
  int any_type() { return below(18); }

  std::string any_name() {
    if (auto* node = pick(*graph_.mutable_node()); node && !node->output().empty() && one_in(2)) {
      return any_of(node->output());
    }
    if (!graph_.initializer().empty() && one_in(2)) return any_of(graph_.initializer()).name();
    return graph_.input().empty() || one_in(4) ? "" : any_of(graph_.input()).name();
  }

  void change(onnx::ValueInfoProto& input) {
    onnx::TypeProto::Tensor& type = *input.mutable_type()->mutable_tensor_type();
    if (one_in(6)) return type.set_elem_type(any_type());
    onnx::TensorShapeProto::Dimension dim;
    one_in(3) ? dim.set_dim_param(one_in(2) ? "n" : "m") : dim.set_dim_value(any_integer());
    change_list(*type.mutable_shape()->mutable_dim(), dim);
  }

  /// The count of elements mostly follows the shape, or the tensor would only be refused.
  void change(onnx::TensorProto& tensor) {
    if (one_in(20)) return tensor.set_data_type(any_type());
    if (one_in(3)) change_list(*tensor.mutable_dims(), one_in(8) ? any_integer() : below(5));
    double count = 1;
    for (const int64_t size : tensor.dims()) count *= static_cast<double>(size);
    const auto change_values = [&](auto& values, auto value) {
      if (count >= 0 && count < 500) values.resize(static_cast<int>(count), 1);
      if (auto* place = pick(values)) *place = value;
    };
    if (tensor.data_type() == onnx::TensorProto::FLOAT) {
      change_values(*tensor.mutable_float_data(), any_float());
    } else {
      change_values(*tensor.mutable_int64_data(), any_integer());
    }
  }

  void change(onnx::NodeProto& node) {
    if (one_in(10)) return node.set_op_type(changed(""));
    if (one_in(20)) return node.set_name(changed(node.name()));
    if (one_in(10)) return change_list(*node.mutable_output(), one_in(2) ? "" : changed("y"));
    if (node.attribute().empty() || one_in(4))
      return change_list(*node.mutable_input(), any_name());
    if (one_in(8)) return node.mutable_attribute()->DeleteSubrange(below(node.attribute_size()), 1);
    change(*pick(*node.mutable_attribute()));
  }

  void change(onnx::AttributeProto& attribute) {
    switch (one_in(20) ? below(9) : attribute.type()) {
      case onnx::AttributeProto::INT: return attribute.set_i(any_integer());
      case onnx::AttributeProto::FLOAT: return attribute.set_f(any_float());
      case onnx::AttributeProto::STRING: return attribute.set_s(changed(""));
      case onnx::AttributeProto::TENSOR: return change(*attribute.mutable_t());
      case onnx::AttributeProto::INTS: return change_list(*attribute.mutable_ints(), any_integer());
      case onnx::AttributeProto::FLOATS:
        return change_list(*attribute.mutable_floats(), any_float());
      default: return change_list(*attribute.mutable_strings(), changed(""));
    }
  }

  onnx::ModelProto& model_;
  onnx::GraphProto& graph_;
};

}  // namespace
}  // namespace dagweft::fuzz

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names.
extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t room, uint32_t seed) {
  onnx::ModelProto model;
  if (seed % 5 == 0 || !model.ParseFromString({data, size}))
    return LLVMFuzzerMutate(data, size, room);
  dagweft::fuzz::OnnxMutator(model, seed).change();
  return dagweft::fuzz::copy_if_fits(model.SerializeAsString(), data, room);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const char* data, size_t size, const char* donor_data,
                                            size_t donor_size, char* out, size_t room,
                                            uint32_t seed) {
  onnx::ModelProto model;
  onnx::ModelProto donor;
  if (!model.ParseFromString({data, size}) || !donor.ParseFromString({donor_data, donor_size}))
    return 0;
  dagweft::fuzz::OnnxMutator(model, seed).append_from(donor.graph());
  return dagweft::fuzz::copy_if_fits(model.SerializeAsString(), out, room);
}
// NOLINTEND(readability-identifier-naming)

#pragma once

#include <filesystem>

#include <dagweft/interop/import/constant_value.hpp>

// What an ONNX file holds, as plain data, so that only this folder sees protobuf.

namespace dagweft::importer {

using Notes = std::map<std::string, std::string, std::less<>>;

/// What training does to a stored tensor. ONNX does not say, so `source/` works it out.
enum class Role {
  unknown,    ///< It learns only as a layer's weight.
  constant,   ///< It never learns.
  parameter,  ///< It learns, as one tensor, however often it is read.
  frozen,     ///< A parameter that its model does not train.
};

struct OnnxTensor {
  std::string name;
  ElementType type = ElementType::undefined;
  Sizes shape;
  std::shared_ptr<const ConstantValue> values;
  std::string fault;  ///< Why there are no values. It matters only if the tensor is used.
  Notes notes;        ///< The metadata of its `value_info`.

  Role role = Role::unknown;
  std::string path;  ///< Its name in the model that was exported. Empty if that is not known.
  /// Whether that model's weight files hold it under that path, in just this shape and order.
  bool is_original = false;

  bool learns() const { return role == Role::parameter || role == Role::frozen; }
};

struct OnnxInput {
  std::string name;
  ElementType type = ElementType::undefined;
  /// A list of sizes and names, with null for an axis that has neither. Null if not declared.
  Json shape;
};

struct OnnxNode;

struct OnnxGraph {
  std::vector<OnnxInput> inputs;
  std::vector<OnnxTensor> initializers;
  std::vector<OnnxNode> nodes;
  std::vector<std::string> outputs;
  Notes notes;
};

struct OnnxNode {
  std::string op;  ///< With its domain in front, unless that is ONNX's own.
  std::string name;
  std::string module;  ///< The path of the PyTorch module that it came from, if the file says.
  std::string call;    ///< PyTorch's record of the call that it came from, if the file has that.
  std::vector<std::string> inputs;  ///< An empty name stands for one that is left out.
  std::vector<std::string> outputs;
  /// Each is listed. Those that are neither numbers nor texts are null, and may be below.
  Object attributes;
  std::map<std::string, OnnxTensor, std::less<>> tensors;
  std::map<std::string, OnnxGraph, std::less<>> graphs;
  /// Settings of the exported layer that matter only in training, so that ONNX's op lacks them.
  Object training;
};

struct OnnxModel {
  int64_t opset = 0;
  OnnxGraph graph;  ///< With the model's own functions expanded.
  std::string producer;
  Notes metadata;
  /// Some exporters write weights as `Constant` nodes.
  bool constants_may_learn = true;
};

/// `file` names the bytes, and says where external data lies; it may be empty.
/// Throws an Error if they are no ONNX model, or one past the limits.
OnnxModel read_onnx(std::string bytes, const std::filesystem::path& file, Budget& budget);

/// Removes that entry of the metadata, which holds JSON. Null if there is none.
Json take_entry(OnnxModel& model, const std::string& key);

}  // namespace dagweft::importer

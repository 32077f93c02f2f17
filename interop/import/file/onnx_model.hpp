#pragma once

#include <filesystem>

#include <dagweft/interop/import/tensors/known.hpp>

// What an ONNX file holds, as plain data, so that only this folder sees protobuf.

namespace dagweft::importer {

struct OnnxTensor {
  std::string name;
  ElementType type = ElementType::undefined;
  Sizes shape;
  std::shared_ptr<const Known> values;
  std::string fault;  ///< Why there are no values. It matters only if the tensor is used.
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
};

struct OnnxNode {
  std::string op;  ///< With its domain in front, unless that is ONNX's own.
  std::string name;
  std::string module;  ///< The path of the PyTorch module that it came from, if the file says.
  std::vector<std::string> inputs;  ///< An empty name stands for one that is left out.
  std::vector<std::string> outputs;
  /// Each is listed. Those that are neither numbers nor texts are null, and may be below.
  Object attributes;
  std::map<std::string, OnnxTensor, std::less<>> tensors;
  std::map<std::string, OnnxGraph, std::less<>> graphs;
};

struct OnnxModel {
  int64_t opset = 0;
  OnnxGraph graph;  ///< With the model's own functions expanded.
  std::map<std::string, std::string, std::less<>> metadata;
};

/// `file` names the bytes, and says where external data lies; it may be empty.
/// Throws an Error if they are no ONNX model, or one past the limits.
OnnxModel read_onnx(std::string bytes, const std::filesystem::path& file, Budget& budget);

}  // namespace dagweft::importer

#pragma once

#include <dagweft/interop/import/file/onnx_model.hpp>
#include <dagweft/interop/import/tensors/tensor.hpp>

namespace dagweft::importer {

/// An input or an output of the model.
struct Port {
  std::string name;
  ImportedTensor tensor;
};

/// An ONNX graph as steps. It points into the model that it was made from.
struct Translation {
  std::unique_ptr<Builder> builder;
  std::vector<Port> inputs;
  /// Each is the input of its name, or an `identity` step.
  std::vector<Port> outputs;

  /// Those that the outputs need, in order, without the inputs and parameters.
  std::vector<const Step*> needed_steps() const;
};

/// Throws an Error that lists all refusals.
Translation translate(const OnnxModel& model, const Budget& budget);

/// How a message names a node: by its name, or else by its first output.
std::string label_of(const OnnxNode& node);

}  // namespace dagweft::importer

#pragma once

#include <dagweft/interop/import/declarations.hpp>
#include <dagweft/interop/import/translation.hpp>
#include <dagweft/ir/array.hpp>

namespace dagweft::importer {

struct WrittenModel {
  /// From `inputs` to `outputs`. Each node's span names the ONNX node that it came from.
  Object sections;
  KnownWeights weights;
  /// The ONNX types of the inputs and outputs, where those are not ours, as entries of `metadata`.
  std::map<std::string, std::string> port_types;
  /// What the importer takes each node's shape to be.
  std::map<std::string, Lengths> shapes;
};

/// Names the steps that the outputs need, and lays them out as a model file does.
WrittenModel write_model(const Translation& translation);

}  // namespace dagweft::importer

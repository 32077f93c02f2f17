#pragma once

#include <dagweft/interop/import/file/onnx_model.hpp>

namespace dagweft::importer {

/// The shapes of a graph's inputs, with a word for each dimension that has no fixed size.
class InputShapes {
 public:
  /// Calls the dimension `batch` whose name says so, or else the first that leads an input.
  explicit InputShapes(const std::vector<const OnnxInput*>& inputs);

  const Lengths& operator[](size_t input) const { return shapes_[input]; }
  /// Replaces each of those words by what it has turned out to equal.
  void settle(const std::map<std::string, SymInt>& settled);

 private:
  std::vector<Lengths> shapes_;
};

}  // namespace dagweft::importer

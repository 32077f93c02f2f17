#pragma once

#include <set>

#include <dagweft/interop/import/file/onnx_model.hpp>

namespace onnx {
class TensorProto;
}

namespace dagweft::importer {

/// Decodes the tensors of one model, wherever their bytes lie.
class TensorReader {
 public:
  TensorReader(std::filesystem::path model_file, Budget& budget)
      : model_file_(std::move(model_file)), budget_(budget) {}

  /// Frees the stored bytes, so that a model is never in memory twice.
  OnnxTensor take(onnx::TensorProto& stored);

 private:
  ConstantValue values_of(const onnx::TensorProto& stored, const OnnxTensor& tensor);
  std::filesystem::path external_file(const std::string& location) const;
  std::string external_bytes(const onnx::TensorProto& stored, uint64_t size);

  std::filesystem::path model_file_;
  Budget& budget_;
  std::set<std::filesystem::path> files_read_;
};

}  // namespace dagweft::importer

#pragma once

#include <filesystem>

#include <dagweft/interop/import/limits.hpp>
#include <dagweft/ir/model/document.hpp>
#include <dagweft/runtime/array_source.hpp>

namespace dagweft::interop {

/// An ONNX model as one of ours. It has passed the validator.
struct Imported {
  Document document;
  ArraySource weights;
  /// What `export` recorded of a run's classes and columns; null in other files.
  Json preprocessing;
  /// Where the file has lost something that training needs, or leaves it to a guess.
  Diagnostics warnings;
};

struct ImportOptions {
  /// What the bytes came from. It names the model, and external data is read from its folder.
  /// Without it, external data is refused.
  std::filesystem::path file;
  /// In place of what those inputs declare: lists of sizes and names of dimensions.
  Object shapes;
  int64_t folded_elements = importer::max_folded_elements;
  /// Whether equal layers are written once, as a block.
  bool folds_layers = true;
};

/// Throws an Error that lists all that cannot be imported.
Imported import_onnx(const std::filesystem::path& file, const Object& shapes = {});
Imported import_onnx_bytes(std::string bytes, const ImportOptions& options = {});

}  // namespace dagweft::interop

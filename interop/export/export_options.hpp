#pragma once

#include <optional>

namespace dagweft {

/// What an ONNX file takes and gives.
enum class ExportForm {
  tensors,  ///< The model's own inputs and outputs.
  columns,  ///< A table's raw columns by name, and the columns that `predict` writes.
};

struct ExportOptions {
  /// By default `tensors`.
  std::optional<ExportForm> form = {};
  /// Adds the bounds of each regression, between which this share of the true values lie.
  std::optional<double> interval = {};
};

}  // namespace dagweft

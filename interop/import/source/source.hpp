#pragma once

#include <dagweft/interop/import/file/onnx_model.hpp>
#include <dagweft/support/diagnostic.hpp>

// ONNX describes inference. Its files do not say which tensors learn, and exporters merge equal
// tensors, copy tied ones and drop what acts only in training. This folder undoes that, so that
// each initializer is one tensor of the model that was exported, and has that tensor's role.

namespace dagweft::importer {

struct Recovery {
  /// The file did not state the roles, so they follow from names and values.
  bool is_guessed = false;
  /// The paths of the tensors that were then taken for buffers.
  std::vector<std::string> supposed_buffers;
  /// Where a batch norm was folded into the layer before it.
  std::vector<std::string> folded_norms;
  Diagnostics warnings;
};

/// Rewrites the graph, which still computes the same. Refuses what is over the budget.
Recovery recover_source(OnnxModel& model, Budget budget);
/// Names the guesses that matter, given the sections of the model that was made.
void warn_of_guesses(const Object& sections, Recovery& recovery);

// One for each kind of file. The first two return nothing for a file of another kind.
std::optional<Recovery> recover_own_export(OnnxModel& model);
std::optional<Recovery> recover_torch_export(OnnxModel& model);
Recovery recover_by_guessing(OnnxModel& model);

/// Exporters number the tensors that they make up: `onnx::MatMul_787`, `val_12`, `43`.
bool is_made_up(std::string_view name);
Diagnostic warning_about(const std::vector<std::string>& names, std::string_view message,
                         std::string help);

}  // namespace dagweft::importer

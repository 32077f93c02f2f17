#pragma once

#include <string_view>

namespace dagweft {

/// The kinds of fault, which docs/diagnostics.md lists. Users match on their names, so none may
/// change.
enum class Code {
  none,  ///< Not yet known. The part of dagweft that the fault passes out of gives it a code.
  syntax,
  unknown_key,
  missing_key,
  invalid_value,
  unknown_op,
  unknown_name,
  duplicate_name,
  cycle,
  shape,
  limit,
  override,
  model,
  unsuited_model,
  suspicious,
  train_settings,
  version,
  file,
  unsafe_output,
  data,
  data_mismatch,
  data_value,
  data_changed,
  weights,
  run,
  resume,
  non_finite,
  execution,
  resources,
  ranks,
  onnx_import,
  onnx_export,
  drawing,
  usage,
};

/// Such as `unknown-key`. It is empty for `none`, and for a value past the last code.
std::string_view to_string(Code code);

}  // namespace dagweft

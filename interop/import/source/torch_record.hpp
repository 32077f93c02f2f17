#pragma once

#include <optional>

#include <dagweft/interop/import/file/onnx_model.hpp>

// What PyTorch's newer exporter, the one with `dynamo=True`, records of the program that it traced.

namespace dagweft::importer {

/// A parameter, a buffer or a plain tensor attribute of the model.
struct State {
  std::string placeholder;  ///< As calls refer to it: `%p_fc_weight`.
  std::string path;
  Role role;

  std::string_view module() const;
  std::string_view leaf() const;
};

/// In the model's order. Empty if the graph has no such record.
std::vector<State> signature_of(const OnnxGraph& graph);
/// The role that the tensor's own notes give it.
Role noted_role(const OnnxTensor& tensor);
/// The names of the values that the optimizer computed the tensor from.
std::vector<std::string> folded_from(const OnnxTensor& tensor);

/// The call of an ATen function that a node is part of.
struct Call {
  explicit Call(const OnnxNode& node);

  /// Empty if there are not so many.
  std::string_view argument(size_t index) const;
  std::optional<double> number(size_t index) const;
  bool is(std::string_view part_of_function) const;

  std::string_view result;    ///< `linear_1`.
  std::string_view function;  ///< `linear`.
  /// With lists spelt out. A tensor starts with `%`.
  std::vector<std::string_view> arguments;
};

/// What `Call` reads. `result` starts with `%`.
std::string call_text(std::string_view result, std::string_view function,
                      const std::vector<std::string_view>& arguments);

/// The function that gave a value its name: `view` for `%view_2`.
std::string_view kind_of(std::string_view value);

}  // namespace dagweft::importer

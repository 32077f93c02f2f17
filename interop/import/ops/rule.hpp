#pragma once

#include <functional>

#include <dagweft/interop/import/file/onnx_model.hpp>
#include <dagweft/interop/import/tensors/arithmetic.hpp>
#include <dagweft/interop/import/tensors/movement.hpp>

namespace dagweft::importer {

/// One ONNX node with its inputs, as its rule sees it. Each accessor refuses what is missing or of
/// the wrong kind.
class Use {
 public:
  /// An input that the node leaves out is an absent tensor.
  Use(Builder& target, const OnnxNode& written, int64_t version, ImportedTensors inputs);

  size_t size() const { return inputs_.size(); }
  bool has(size_t index) const { return index < size() && inputs_[index]; }
  const ImportedTensor& input(size_t index) const;
  const ImportedTensor& x() const { return input(0); }
  ImportedTensor optional_input(size_t index) const {
    return has(index) ? input(index) : ImportedTensor();
  }
  ImportedTensors all_inputs() const;
  /// An input that must not depend on data. `role` is how a refusal names it.
  const ImportedTensor& known(size_t index, std::string_view role) const;
  Lengths lengths(size_t index, std::string_view role) const;
  /// The one element of a known input.
  SymInt length(size_t index, std::string_view role) const;
  /// Refuses an input that the rule has not looked at, since it would have no effect.
  void require_all_read() const;

  bool has(std::string_view attribute) const { return node.attributes.find(attribute); }
  int64_t integer(std::string_view attribute, std::optional<int64_t> fallback = {}) const;
  bool flag(std::string_view attribute, bool fallback = false) const;
  double number(std::string_view attribute, double fallback) const;
  std::string text(std::string_view attribute, std::string_view fallback) const;
  Sizes integers(std::string_view attribute, Sizes fallback = {}) const;
  std::vector<double> numbers(std::string_view attribute) const;
  /// A list that old opsets have as an attribute, and later ones as an input. Empty if absent.
  Lengths listed(std::string_view name, size_t index) const;

  Builder& builder;
  const OnnxNode& node;
  int64_t opset;

 private:
  ImportedTensors inputs_;
  mutable std::vector<bool> was_read_;
};

/// The axes of `x`, sorted and counted from its start.
Sizes sorted_axes(const ImportedTensor& x, Sizes axes);
/// Refuses one whose values could not be read.
ImportedTensor tensor_of(Builder& builder, const OnnxTensor& stored);

/// A node's outputs. Those that a rule leaves out are refused if anything reads them.
struct Results : ImportedTensors {
  Results(ImportedTensor only) : ImportedTensors{std::move(only)} {}
  Results(ImportedTensors all) : ImportedTensors(std::move(all)) {}
};

/// The types of the first input that a rule is right for.
enum class Takes {
  floats,   ///< float32.
  numbers,  ///< Also int32 and int64.
  truths,   ///< bool.
  held,     ///< Any that we hold exactly, since it only moves or compares them.
  any,      ///< Also float64.
};

/// How one ONNX op becomes ours.
struct Rule {
  std::string_view op;
  Takes takes;
  /// The attributes that it honours, between spaces. `mode=a|b` honours only those values.
  std::string_view attributes;
  std::function<Results(const Use&)> translate;
};

using Rules = std::vector<Rule>;

/// For an op without attributes that is just our elementwise op of one input.
Rule unary_rule(std::string_view onnx_op, Takes takes, OpId op);

// Each is defined in the file of its name.
Rules activation_rules();
Rules arithmetic_rules();
Rules attention_rules();
Rules convolution_rules();
Rules creation_rules();
Rules indexing_rules();
Rules loss_rules();
Rules normalization_rules();
Rules padding_rules();
Rules pooling_rules();
Rules product_rules();
Rules recurrent_rules();
Rules reduction_rules();
Rules resizing_rules();
Rules shape_rules();

/// Null if the op is not supported.
const Rule* find_rule(std::string_view op);
/// What is wrong with each attribute that the rule does not honour. It needs no inputs, so it is
/// known even downstream of another refusal.
std::vector<std::string> attribute_faults(const Rule& rule, const OnnxNode& node);
void require_types(const Rule& rule, const ImportedTensors& inputs);

}  // namespace dagweft::importer

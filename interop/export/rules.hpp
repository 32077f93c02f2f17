#pragma once

#include <dagweft/interop/export/translation.hpp>

namespace dagweft::interop::exporter {

/// One use of a layer or of a graph's op, as its rule sees it.
struct Use {
  Translation& translation;
  OpId op;
  const Object& attributes;
  const std::vector<Value>& inputs;
  const std::vector<Value>& outputs;

  OnnxGraphBuilder& builder() const { return translation.builder(); }
  const Graph& graph() const { return translation.graph(); }
  const Json& operator[](std::string_view attribute) const { return attributes[attribute]; }
  const TensorType& type(size_t index = 0) const { return graph().type(inputs[index]); }
  const Shape& shape(size_t index = 0) const { return type(index).shape; }
  const TensorType& result() const { return graph().type(outputs[0]); }

  OnnxValue x() const { return input(0); }
  /// Empty if that optional input was left out.
  OnnxValue input(size_t index) const;
  /// ONNX promotes no operand by itself.
  OnnxValue input_as(size_t index, DType dtype) const;
  OnnxValue weight(std::string_view name) const { return translation.weight(name); }
  OnnxValue number(double value) const { return builder().scalar(value); }
  /// An attribute that is one integer for all spatial axes, or one for each.
  Sizes per_axis(std::string_view attribute) const;
  /// Lengths as they are written, which may be formulas, as an int64 vector.
  OnnxValue written_lengths(const Json::List& written) const;
};

/// Returns the outputs of a use. If it returns none, the op is exported by its expansion or
/// decomposition. A rule that puts a named dimension's size into the graph must `bake` it.
using Rule = std::function<OnnxValues(const Use& use)>;

struct Rules {
  std::map<OpId, Rule> layers;
  std::map<OpId, Rule> ops;
};

const Rules& all_rules();

void add_attention_rules(Rules& rules);
void add_elementwise_rules(Rules& rules);
void add_indexing_rules(Rules& rules);
void add_interpolation_rules(Rules& rules);
void add_normalization_rules(Rules& rules);
void add_product_rules(Rules& rules);
void add_random_rules(Rules& rules);
void add_rearranging_rules(Rules& rules);
void add_recurrent_rules(Rules& rules);
void add_reduction_rules(Rules& rules);
void add_shape_rules(Rules& rules);
void add_training_rules(Rules& rules);
void add_window_rules(Rules& rules);

// Helpers for several families of rules. When given a weight, the first three rearrange it at
// export, so that the file stores it as its reader needs it.
OnnxValue reshape_fixed(const OnnxValue& x, const Sizes& shape);
OnnxValue take_rows(const OnnxValue& x, int64_t first, int64_t end);
OnnxValue swap_last_axes(const OnnxValue& x, int64_t rank);
/// As int64 [rank].
OnnxValue shape_value(const Use& use, const Shape& shape);
/// Paddings in the order of ONNX's attribute `pads`.
Sizes both_ends(Sizes before, const Sizes& after);
/// `before` and `after` are for the last axes, and `mode` is one of the layer `pad`'s.
OnnxValue pad(const Use& use, const Sizes& before, const Sizes& after, std::string_view mode,
              double value = 0);
/// `Dropout` in inference mode, which changes nothing; or `x` itself if `p` is 0.
OnnxValue dropout(const OnnxValue& x, double p);
/// `ReduceMean`, if this `mul` is how a layer turns its sum into a mean.
OnnxValue as_mean(const Use& mul);

}  // namespace dagweft::interop::exporter

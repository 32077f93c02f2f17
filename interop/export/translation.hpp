#pragma once

#include <set>

#include <dagweft/interop/export/graph_builder.hpp>
#include <dagweft/ir/model/network.hpp>
#include <dagweft/ir/sym_int.hpp>

namespace dagweft::interop::exporter {

/// `x * deviation + mean` is in the user's units. Both broadcast to x.
struct Units {
  Array mean;
  Array deviation;
  ElementType type = ElementType::float32;  ///< Of the port, and of this arithmetic.
};

/// What exporting a network needs besides the network.
struct Surroundings {
  std::function<Array(const std::string& name)> read_weight;
  std::map<std::string, Units> input_units;
  std::map<std::string, Units> output_units;
  Json metadata;  ///< The model's, which may give ports other types.

  /// If set, it makes each input in its own units, as doubles, from ports that it adds.
  std::function<OnnxValue(OnnxGraphBuilder& builder, const Node& input)> feed;
  /// If set, it may replace the outputs and their sources.
  std::function<void(std::vector<OnnxGraphBuilder::Port>& ports, OnnxValues& sources)> present;
  std::vector<std::string> port_names;  ///< Of the ports that those two add.
};

/// For each named dimension whose size is part of the graph, the path of a node that made it so.
using BakedSizes = std::map<std::string, std::string>;

/// Translates a network's outputs into an ONNX graph. A layer that has a rule becomes the matching
/// ONNX op. Any other is translated by the nodes that it expanded to.
class Translation {
 public:
  /// Throws an Error if something has no counterpart.
  Translation(Network network, const Surroundings& surroundings);

  OnnxGraphBuilder& builder() { return builder_; }
  const Graph& graph() const { return network_.graph; }
  const BakedSizes& baked() const { return baked_; }

  OnnxValue translated(Value value);
  /// The variable that the present layer reads under that name; empty if there is none.
  OnnxValue weight(std::string_view name);
  const Object& layer_attributes() const { return part_->attributes; }
  /// The length when the graph runs, as int64 [1].
  OnnxValue length(const Dim& dim);
  /// Likewise, of a length as a layer's attribute has it: an integer or a formula.
  OnnxValue written_length(const Json& written);
  /// Says that the graph is right only at this dimension's present size.
  void bake(const Dim& dim);

 private:
  auto needed() const {
    return [this](Value value) -> bool { return needed_[graph().position(value)]; };
  }
  void index_graph();
  void translate_part(const LayerInstance& part);
  std::map<Value, OnnxValue> values_passed_to(const LayerInstance& part) const;
  Weight weight_of(const Node& variable) const;
  void translate_node(const Node& node);
  OnnxValues translate_source(const Node& node);
  OnnxValues decomposed(const Node& node);
  void bind(const std::vector<Value>& values, const OnnxValues& onnx_values);
  OnnxValue computed(const SymInt& formula);
  OnnxValue computed(const SymInt::Atom& atom);
  OnnxValue length_among(const std::vector<Value>& values, const Dim& dim);
  /// The mean and the deviation, for a tensor of that shape.
  std::pair<OnnxValue, OnnxValue> constants_of(const Units& units, const Shape& shape);
  OnnxGraphBuilder::Port port_of(const std::string& name, Value value) const;
  void add_outputs();

  Network network_;
  const Surroundings& surroundings_;
  OnnxGraphBuilder builder_;
  BakedSizes baked_;
  /// The lengths whose sizes each layer has built into its nodes.
  std::map<const Origin*, Shape> assumed_;

  std::vector<bool> needed_;  ///< By the position of a node.
  std::map<Value, OnnxValue> onnx_values_;
  std::vector<Value> inputs_;  ///< Those that the outputs need come first.
  std::map<const Origin*, std::vector<Value>> variables_read_;
  std::map<Value, std::set<const Origin*>> readers_;  ///< Of each variable.
  /// In inference, a layer such as dropout returns the very value that it reads. The ONNX tensor
  /// for that value therefore depends on which part it is read from.
  std::map<const LayerInstance*, OnnxValue> passed_on_;
  std::map<Value, OnnxValue> passed_here_;  ///< Those that the present part reads.
  const LayerInstance* part_ = nullptr;
  std::vector<Value> nearby_;  ///< What the present part reads and has made, the latest last.
};

}  // namespace dagweft::interop::exporter

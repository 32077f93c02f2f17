#pragma once

#include <functional>
#include <optional>

#include <dagweft/interop/element_type.hpp>
#include <dagweft/interop/unique_names.hpp>
#include <dagweft/ir/array.hpp>
#include <dagweft/support/json.hpp>

namespace dagweft::interop::exporter {

inline constexpr int64_t opset = 20;

class OnnxGraphBuilder;

/// A tensor of the ONNX graph that is being built. An empty one stands for an absent operand.
struct OnnxValue {
  OnnxGraphBuilder* builder = nullptr;
  std::string name;

  explicit operator bool() const { return builder != nullptr; }
};

using OnnxValues = std::vector<OnnxValue>;

/// A tensor whose values are read only when the file is written, one at a time.
struct Weight {
  Sizes shape;
  std::function<Array()> read;
  enum class Use { buffer, parameter, frozen } use = Use::buffer;
  bool is_tied = false;  ///< Several nodes read it, so a rearranged copy would untie it.
};

/// An ONNX graph as plain values: cheap to make and to compare, and free of protobuf.
class OnnxGraphBuilder {
 public:
  struct OnnxNode {
    std::string name;
    std::string op;  ///< After its domain and a dot, unless that is ONNX's own.
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
    Object attributes;  ///< An integer is an INT, and any other number a FLOAT.
    std::string path;   ///< Of the model's node that it comes from.
    Object training;    ///< The settings of that node that matter only in training.

    /// Of a `Loop`. Its steps may read any earlier tensor of the graphs around it.
    std::vector<OnnxNode> body;
    std::vector<std::string> body_inputs;
    std::vector<std::string> body_outputs;
  };

  struct Constant {
    Sizes shape;
    ElementType type;
    std::string bytes;               ///< As ONNX stores them.
    std::vector<std::string> texts;  ///< In place of the bytes, for strings.
    bool operator==(const Constant& other) const = default;
  };

  /// An input or an output.
  struct Port {
    std::string name;
    TensorType type;
    ElementType element;  ///< In the file. The graph casts, if that is not `type.dtype`.
  };

  /// No tensor inside the graph gets one of these names.
  explicit OnnxGraphBuilder(const std::vector<std::string>& port_names);
  OnnxGraphBuilder(const OnnxGraphBuilder&) = delete;
  OnnxGraphBuilder& operator=(const OnnxGraphBuilder&) = delete;

  OnnxValue input(const Port& port);
  OnnxValues call(std::string_view op, const OnnxValues& operands, Object attributes,
                  size_t results);

  /// Makes the next state from the number of the trip, which counts from 0, and the last state.
  using LoopBody = std::function<OnnxValues(const OnnxValue& trip, const OnnxValues& state)>;
  /// The state after that many trips. `body` is called once, to add the steps of a trip.
  OnnxValues loop(const OnnxValue& trips, const OnnxValues& state, const LoopBody& body);

  OnnxValue constant(const Array& values, std::string_view role = "constant");
  OnnxValue scalar(double value, DType dtype = DType::float32);
  OnnxValue integer(int64_t value);
  OnnxValue integers(const Sizes& values);
  /// Equal constants of one name are stored once.
  OnnxValue shared_constant(const std::string& name, Constant values);
  /// Under that name, or one like it.
  OnnxValue weight(const std::string& name, Weight values);

  /// Records training-only settings on the latest node, and returns that node's first result.
  OnnxValue with_training(Object settings);

  /// Comes last, since it renames tensors.
  void add_outputs(const std::vector<Port>& ports, const OnnxValues& sources);
  /// Drops all that no output depends on.
  void prune();

  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<OnnxNode> steps;
  std::map<std::string, Constant> constants;
  std::map<std::string, Weight> weights;
  /// What the next steps will be named after.
  std::string path;

 private:
  UniqueNames names_;
};

OnnxGraphBuilder::Constant stored(const Array& values);

/// The first result of a step whose first operand is present.
OnnxValue call(std::string_view op, const OnnxValues& operands, Object attributes = {});
OnnxValue cast(const OnnxValue& x, ElementType type);
OnnxValue cast(const OnnxValue& x, DType dtype);
OnnxValue transpose(const OnnxValue& x, const Sizes& axes);
OnnxValue reshape(const OnnxValue& x, const Sizes& lengths);
/// Returns a single part as it is.
OnnxValue concat(const OnnxValues& parts, int64_t axis);
/// Python's `start:end:step` on one axis.
OnnxValue slice(const OnnxValue& x, int64_t axis, int64_t start, int64_t end, int64_t step = 1);
/// Of integers. ONNX's own division rounds towards 0.
OnnxValue floor_divide(const OnnxValue& a, const OnnxValue& b);
/// One of ONNX's `Reduce` ops.
OnnxValue reduce(std::string_view op, const OnnxValue& x, const Sizes& axes, bool keepdim);
/// The length of an axis when the graph runs, as int64 [1].
OnnxValue length_of(const OnnxValue& x, int64_t axis);
/// The int64 vector 0, 1, 2, ... of such a length.
OnnxValue count_to(const OnnxValue& length);

}  // namespace dagweft::interop::exporter

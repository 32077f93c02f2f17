#pragma once

#include <functional>
#include <optional>

#include <dagweft/interop/element_type.hpp>
#include <dagweft/interop/unique_names.hpp>
#include <dagweft/ir/array.hpp>
#include <dagweft/ir/json.hpp>

namespace dagweft::interop::exporter {

inline constexpr int64_t opset = 20;
/// Names a dimension of a port whose length is neither fixed nor that of a named dimension.
inline constexpr const char* varying = "?";

class Sketch;

/// A tensor of a sketch. An empty one stands for an absent operand.
struct Wire {
  Sketch* sketch = nullptr;
  std::string name;

  explicit operator bool() const { return sketch != nullptr; }
};

using Wires = std::vector<Wire>;

/// A tensor whose values are read only when the file is written, one at a time.
struct Weight {
  Sizes shape;
  std::function<Array()> read;
  enum class Use { buffer, parameter, frozen } use = Use::buffer;
  bool is_tied = false;  ///< Several nodes read it, so a rearranged copy would untie it.
};

/// An ONNX graph as plain values: cheap to make and to compare, and free of protobuf.
class Sketch {
 public:
  struct Step {
    std::string name;
    std::string op;
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
    Object attributes;  ///< An integer is an INT, and any other number a FLOAT.
    std::string path;   ///< Of the model's node that it comes from.
    Object training;    ///< The settings of that node that matter only in training.
  };

  struct Constant {
    Sizes shape;
    ElementType type;
    std::string bytes;  ///< As ONNX stores them.
    bool operator==(const Constant& other) const = default;
  };

  /// An input or an output.
  struct Port {
    std::string name;
    TensorType type;
    ElementType element;  ///< In the file. The graph casts, if that is not `type.dtype`.
  };

  /// No tensor inside the graph gets one of these names.
  explicit Sketch(const std::vector<std::string>& port_names);
  Sketch(const Sketch&) = delete;
  Sketch& operator=(const Sketch&) = delete;

  Wire input(const Port& port);
  Wires call(std::string_view op, const Wires& operands, Object attributes, size_t results);

  Wire constant(const Array& values, std::string_view role = "constant");
  Wire scalar(double value, DType dtype = DType::float32);
  Wire integer(int64_t value);
  Wire integers(const Sizes& values);
  /// Under that name, or one like it.
  Wire weight(const std::string& name, Weight values);

  /// Notes such settings on the latest step, whose first result it returns.
  Wire with_training(Object settings);

  /// Comes last, since it renames tensors.
  void add_outputs(const std::vector<Port>& ports, const Wires& sources);
  /// Drops all that no output depends on.
  void prune();

  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Step> steps;
  std::map<std::string, Constant> constants;
  std::map<std::string, Weight> weights;
  /// What the next steps will be named after.
  std::string path;

 private:
  Wire shared_constant(const std::string& name, Constant values);

  UniqueNames names_;
};

Sketch::Constant stored(const Array& values);

/// The first result of a step whose first operand is present.
Wire call(std::string_view op, const Wires& operands, Object attributes = {});
Wire cast(const Wire& x, ElementType type);
Wire cast(const Wire& x, DType dtype);
Wire transpose(const Wire& x, const Sizes& axes);
Wire reshape(const Wire& x, const Sizes& lengths);
/// Returns a single part as it is.
Wire concat(const Wires& parts, int64_t axis);
/// Python's `start:end:step` on one axis.
Wire slice(const Wire& x, int64_t axis, int64_t start, int64_t end, int64_t step = 1);
/// Of integers. ONNX's own division rounds towards 0.
Wire floor_divide(const Wire& a, const Wire& b);
/// One of ONNX's `Reduce` ops.
Wire reduce(std::string_view op, const Wire& x, const Sizes& axes, bool keepdim);
/// The length of an axis when the graph runs, as int64 [1].
Wire length_of(const Wire& x, int64_t axis);
/// The int64 vector 0, 1, 2, ... of such a length.
Wire count_to(const Wire& length);

/// The path of the first step at which two pruned sketches part; nothing if they are the same.
std::optional<std::string> first_difference(const Sketch& a, const Sketch& b);

}  // namespace dagweft::interop::exporter

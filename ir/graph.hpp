#pragma once

#include <array>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include <dagweft/ir/constraints.hpp>
#include <dagweft/ir/op_id.hpp>
#include <dagweft/ir/types.hpp>
#include <dagweft/support/json.hpp>

namespace dagweft {

class Array;
struct OpDef;
struct Traits;

/// One output of one node. Ids are dense, so a vector serves as a table of values.
struct Value {
  uint32_t id = 0;
  auto operator<=>(const Value& other) const = default;
};

/// The user's node from which graph nodes came, so errors, drawings and profiles speak in its name.
struct Origin {
  std::string path;  ///< Such as `stage.2.conv`.
  std::string op;    ///< As written: the name of an op or a block, or a word such as `input`.
  Span span;
  std::string segment;  ///< The path of the node or block with `recompute` that holds it, if any.
  const OpDef* def = nullptr;  ///< Null unless `op` names an op.

  bool is(OpId id) const;
  /// The op's, or the defaults if it is no op.
  const Traits& traits() const;
};

enum class Phase { forward, backward, update };
inline constexpr std::array<std::string_view, 3> phase_names = {"forward", "backward", "update"};

/// A gradient has the origin of its forward node, and an update that of its parameter.
struct Provenance {
  std::shared_ptr<const Origin> origin;
  Phase phase = Phase::forward;
};

struct Node {
  const OpDef* op = nullptr;
  std::vector<Value> inputs;
  Object attributes;  ///< With defaults filled in. Read them through `attributes.hpp`.
  std::shared_ptr<const Array> data;  ///< The values of a `constant`.
  std::vector<Value> after;           ///< Control dependencies.
  std::vector<Value> outputs;
  Provenance provenance;

  bool is(OpId id) const;
  /// Of an `input` or a `variable`.
  const std::string& name() const;
};

struct Output {
  std::string name;
  Value value;
};

/// When a run of the graph ends, `variable` holds `value`.
struct Update {
  Value variable;
  Value value;
};

/// Scalar inputs that the trainer supplies. No name of a user's holds a colon.
inline constexpr std::string_view step_input = ":step";  ///< int32, from 1.
inline constexpr std::string_view learning_rate_input = ":learning_rate";

/// A flat, typed computation in topological order. It is valid by construction, because appending a
/// node runs its shape rule. Appending leaves references to nodes and types intact.
class Graph {
 public:
  /// Fills in the node's defaults and outputs, and its provenance unless it has one.
  /// Throws OpError, and adds nothing, if the op refuses its inputs.
  const Node& append(Node node);

  const std::deque<Node>& nodes() const { return nodes_; }
  size_t value_count() const { return values_.size(); }
  const TensorType& type(Value value) const { return values_[value.id].type; }
  /// The position in `nodes()` of the node that makes the value.
  size_t position(Value value) const { return values_[value.id].node; }
  const Node& producer(Value value) const { return nodes_[position(value)]; }
  /// In order, such as every `input` or every `variable`.
  std::vector<const Node*> nodes_of(OpId id) const;

  std::vector<Output> outputs;
  std::vector<Update> updates;
  /// What the layers and shape rules have needed of the named dimensions.
  Constraints constraints;
  /// What the next nodes will be stamped with.
  Provenance provenance;
  /// What the next nodes that have inputs will run after.
  std::vector<Value> after;

 private:
  struct Definition {
    TensorType type;
    size_t node;
  };

  std::deque<Node> nodes_;
  std::deque<Definition> values_;
};

/// The name of the input that the value is, perhaps reshaped or cast; empty if it is computed.
std::string input_behind(const Graph& graph, Value value);

/// The size that `batch` has in this graph; 1 if nothing has that dimension.
int64_t batch_size_of(const Graph& graph);

/// The arithmetic of one node, as its op's cost rule counts it.
double flops(const Graph& graph, const Node& node);

}  // namespace dagweft

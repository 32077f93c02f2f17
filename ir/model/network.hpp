#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <dagweft/ir/graph.hpp>
#include <dagweft/ir/model/document.hpp>
#include <dagweft/support/diagnostic.hpp>

namespace dagweft {

enum class Mode { inference, training };

using NodePaths = std::set<std::string, std::less<>>;

/// The input that takes the place of a node's first output, under `BuildOptions::fed`.
inline std::string fed_input(const std::string& path) { return ":fed." + path; }

struct BuildOptions {
  Mode mode = Mode::inference;
  /// Of the named dimensions. `batch` defaults to `train.batch_size`, and others to a
  /// stand-in that meets the model's constraints.
  DimensionSizes sizes;
  /// In place of what those inputs declare, to check a piece of a model by itself.
  std::map<std::string, TensorType, std::less<>> input_types;
  /// The names of each input's classes. An input is absent until its data has been read.
  std::map<std::string, std::vector<std::string>, std::less<>> classes;
  /// The nodes whose first outputs have been computed beforehand, and become inputs.
  NodePaths fed;
  /// Whether a block's own `backward` holds in inference too. It always does in training.
  bool custom_gradients = false;
};

/// Something that the user declared, with blocks and repeats expanded: a row of the summary, and a
/// box of the drawing.
struct LayerInstance {
  enum class Kind { input, parameter, constant, op, block, repeat };

  /// An edge from an output of another part, which is never a block or a repeat.
  struct Link {
    size_t part;
    size_t output;
  };

  Kind kind = Kind::op;
  std::shared_ptr<const Origin> origin;  ///< The same pointer as in the part's graph nodes.
  std::optional<size_t> parent;          ///< The block or repeat that holds it.
  Object attributes;                     ///< With vars resolved and defaults filled in.
  std::vector<Link> inputs;
  std::map<size_t, double> numbers;  ///< The inputs that are numbers, by place; not in `inputs`.
  std::vector<size_t> after;
  std::vector<size_t> loops_from;  ///< Later parts that it would read, were that not a cycle.
  std::optional<size_t> shares;    ///< The part whose parameters it uses.
  std::vector<Value> outputs;      ///< Empty at a fault and downstream of one.
  std::vector<Value> variables;    ///< The parameters and buffers that it owns.
  bool frozen = false;
  bool eval = false;  ///< It is in inference mode even in training.
  bool debug = false;
  bool recompute = false;
};

std::string_view to_string(LayerInstance::Kind kind);

/// What the validator makes of a document.
struct Network {
  /// The forward pass, whole: its outputs are the model's, and unused nodes are still there.
  Graph graph;
  std::optional<Output> loss;
  std::vector<Output> losses;  ///< Under the keys of `train.losses`. `loss` is then their sum.
  std::vector<LayerInstance> parts;  ///< A block comes before what it holds.
  std::string name;
  DimensionSizes sizes;  ///< Of every named dimension, as built.
  Object train;          ///< Checked, with defaults filled in. Likewise `data`.
  Object data;
  Diagnostics diagnostics;
  std::vector<Constraint> unmet;  ///< What the parts that were refused need of `sizes`.
};

/// Reports every independent fault in `diagnostics`, and builds all that they leave standing.
Network validate(const Document& document, const BuildOptions& options = {});

/// As `validate`, but throws an Error if there is a fault. Warnings stay in `diagnostics`.
Network build_network(const Document& document, const BuildOptions& options = {});

}  // namespace dagweft

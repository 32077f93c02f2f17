#pragma once

#include <deque>

#include <dagweft/ir/model/validator/scope.hpp>
#include <dagweft/ir/model/validator/vars.hpp>
#include <dagweft/ir/op.hpp>

// The validator's stages, and what they hand on. `expand` flattens blocks and repeats, with no
// thought of shapes; `resolve_sharing` finds whose weights each part uses; `assemble` runs the
// shape rules by building the graph; `warn` looks over the result.

namespace dagweft::validator {

/// What a reference stands for once blocks are looked through: a part's output, or a number. It is
/// neither at a fault, or if it is absent.
struct Argument {
  std::optional<LayerInstance::Link> link;
  std::optional<double> number;
  bool is_integer = false;
  bool is_absent = false;           ///< It is, or is made of, an optional input that was left out.
  const Json* written = nullptr;    ///< Null if it was left to the default.
  const Json* chosen_at = nullptr;  ///< The reference that picked the output, maybe in a block.
};

/// What the validator knows of a part, beyond what it publishes.
struct LayerDetails {
  const Json* written = nullptr;
  const OpDef* op = nullptr;
  const Scope* block = nullptr;
  std::vector<Argument> operands;
  std::vector<Argument> results;      ///< Of a block.
  std::optional<size_t> last_copy;    ///< Of a repeat.
  const Json* share = nullptr;        ///< Unless it follows from a block's or repeat's.
  std::shared_ptr<const Array> data;  ///< Of a constant.
  bool faulty = false;
};

/// An initializer that a node gives for a parameter in it.
struct InitRequest {
  size_t part;
  Member written;
};

struct Outline {
  std::vector<LayerInstance> parts;
  std::deque<LayerDetails> steps;  ///< One for each part.
  NameTable by_path;
  std::map<std::string, InitRequest, std::less<>> initializers;  ///< By the parameter's path.
  std::vector<std::pair<std::string, Argument>> outputs;
  /// That of `train.loss`, or those of `train.losses`.
  std::vector<std::pair<std::string, Argument>> losses;

  const std::string& path(size_t part) const { return parts[part].origin->path; }
};

/// A block's `backward` becomes parts only `with_backward`.
void expand(const Scope& model, Vars& vars, const Object& train, bool with_backward,
            Outline& outline, Reporter& reporter);

/// Sets each part's `shares` to the part that owns its weights.
void resolve_sharing(Outline& outline, Reporter& reporter);
/// The `share` that makes the part share: its own, or that of a block or repeat around it.
Span share_span(const Outline& outline, size_t part);

/// Fills in the network's graph, loss and sizes, and the parts' outputs and variables.
void assemble(Outline& outline, const BuildOptions& options, Network& network, Reporter& reporter);

/// Whether `train.freeze` or `train.lora` keeps the weight of that path from learning.
bool is_frozen_by(const Object& train, const std::string& weight);
/// For a model without errors: checks the patterns of those settings, and adds the adapters.
void apply_fine_tuning(Outline& outline, Mode mode, Network& network, Reporter& reporter);

/// For a model without errors: checks that `train.weights_of` gives files to nodes with weights.
void check_weights_of(const Outline& outline, const Network& network, Reporter& reporter);

/// Reports what is wrong with the keys of `train.losses`, and removes the defaults that `checked`
/// has for those that `written` leaves to `train`.
void settle_losses(const Json& written, Object& checked, Reporter& reporter);
/// For a model without errors: checks that each of `train.losses` has weights to train.
void check_losses(const Network& network, Reporter& reporter);

// The layers around a block's `backward`. No model names them.
/// Reads an output of the block, and gives its gradient.
const OpDef& incoming_gradient_layer();
/// Reads the block's `outputs`, their gradients, and each input with the gradient that `backward`
/// gives it. It passes on the outputs.
const OpDef& custom_gradient_layer();
/// False if some block's `backward` was left out, so that the graph does not show where gradients
/// go.
bool shows_gradients(const Outline& outline, const Network& network);
/// For a model without errors: refuses the weights that a `backward` would leave without gradient.
void check_custom_gradients(const Outline& outline, const Network& network, Reporter& reporter);

/// Reports each of the patterns that names none of the paths. `what` says what those are.
void require_matches(const Json& patterns, const std::vector<std::string>& paths,
                     std::string_view what, Reporter& reporter);

/// Why an op refused its inputs, in the user's names. `types` has one for each operand.
Diagnostic explain(const OpError& error, size_t part, const Types& types, const Outline& outline,
                   const Network& network);

/// For a model without errors.
void warn(const Outline& outline, const Network& network, Reporter& reporter);

}  // namespace dagweft::validator

#include <dagweft/interop/import/source/torch_tensors.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace dagweft::importer {
namespace {

using Words = std::set<std::string_view>;

/// More forms of one parameter than this are not compared with each other.
constexpr int most_forms = 16;
/// Of the nodes between a parameter and its reader that are looked through.
constexpr size_t longest_chain = 4;

bool keeps_elements(std::string_view kind) {
  static const Words kinds = {"view",  "_unsafe_view", "reshape",    "unsqueeze", "squeeze",
                              "clone", "alias",        "contiguous", "flatten",   "detach",
                              "to",    "_to_copy",     "type_as",    "expand"};
  return kinds.contains(kind);
}

bool transposes(std::string_view kind) {
  return kind == "t" || kind == "transpose" || kind == "permute" || kind == "numpy_t";
}

/// Training the result of such a function is the same as training its argument.
bool only_moves(std::string_view kind) {
  static const Words kinds = {"slice", "select", "getitem", "narrow", "embedding", "cat", "val"};
  return keeps_elements(kind) || transposes(kind) || kinds.contains(kind);
}

/// These take at most a shape from their arguments.
bool creates(std::string_view kind) {
  constexpr std::array starts = {"zeros", "ones", "full", "new_", "empty", "eye", "scalar_tensor"};
  return std::ranges::any_of(starts, [&](const char* start) { return kind.starts_with(start); });
}

bool is_recurrent(const OnnxNode& node) {
  return node.op == "RNN" || node.op == "GRU" || node.op == "LSTM";
}

/// For each input of an op within a function, the place of its argument. -1 stands for a constant.
const Sizes* argument_places(const OnnxNode& node, const Call& call) {
  static const std::map<std::pair<std::string_view, std::string_view>, Sizes> places = {
      {{"linear", "Transpose"}, {1}},
      {{"linear", "Add"}, {-1, 2}},
      {{"addmm", "Gemm"}, {1, 2, 0}},
      {{"layer_norm", "LayerNormalization"}, {0, 2, 3}},
      {{"group_norm", "GroupNormalization"}, {0, 2, 3}},
      {{"group_norm", "InstanceNormalization"}, {0, -1, -1}},
      {{"group_norm", "Mul"}, {-1, 2}},
      {{"group_norm", "Add"}, {-1, 3}},
      {{"rms_norm", "RMSNormalization"}, {0, 2}}};
  std::string_view function = call.function;
  if (function.starts_with("native_")) function.remove_prefix(std::string_view("native_").size());
  const auto found = places.find({function, node.op});
  return found == places.end() ? nullptr : &found->second;
}

/// Whether the node's inputs are the first arguments of its call.
bool mirrors_call(const OnnxNode& node, const Call& call) {
  static const Words plain = {"linear", "embedding", "prelu",  "instance_norm", "matmul", "mm",
                              "bmm",    "cat",       "add",    "sub",           "mul",    "div",
                              "pow",    "where",     "expand", "maximum",       "minimum"};
  if (node.op == "BatchNormalization") return call.is("batch_norm");
  if (node.op.starts_with("Conv")) return call.is("conv");
  if (call.function == "linear") return node.op == "MatMul" || node.op == "Gemm";
  if (call.function == "mse_loss") return node.op == "Sub";
  // The last node of a call has its name, unless it gives an output of the model.
  const bool is_last = !node.outputs.empty() && !node.outputs[0].starts_with("val_");
  return is_last && plain.contains(call.function);
}

}  // namespace

std::string_view argument_at(const OnnxNode& node, const Call& call, size_t input) {
  if (const Sizes* places = argument_places(node, call); places && input < places->size()) {
    const std::string_view argument = call.argument((*places)[input]);
    return argument.empty() ? "None" : argument;
  }
  if (!mirrors_call(node, call)) return {};
  return input < call.arguments.size() ? call.arguments[input] : "None";
}

TorchTensors::TorchTensors(std::vector<State> signature, const std::vector<OnnxNode>& nodes,
                           GraphEditor& editor)
    : signature_(std::move(signature)), editor_(editor) {
  for (const State& state : signature_) states_[state.placeholder] = states_[state.path] = &state;
  for (const OnnxNode& node : nodes) {
    const Call call(node);
    results_.insert(call.result);
    for (const std::string_view argument : call.arguments) {
      if (argument.starts_with('%')) called_.insert(state_named(argument));
    }
  }
  for (const OnnxNode& node : nodes) survey(node);
  std::set<const State*> seen = called_;
  for (const auto& [state, first_name] : first_names_) seen.insert(first_name);
  for (OnnxTensor& tensor : editor.initializers()) {
    for (const State* state : states_behind(tensor)) seen.insert(state);
    assign_own_role(tensor);
  }
  for (const State& state : signature_) {
    if (!seen.contains(&state)) unseen_[std::string(state.module())].push_back(&state);
  }
}

/// Calls refer to a tied parameter by its last name, but weight files store it under its first, so
/// this finds that name.
void TorchTensors::survey(const OnnxNode& node) {
  static const Words arithmetic = {"add", "sub", "mul", "div", "linear", "layer_norm"};
  const Call call(node);
  for (const std::string_view argument : call.arguments) {
    // A folded norm has taken the place of the layer that it read.
    lacks_arithmetic_ |= is_folded(argument) && !editor_.has_value(argument.substr(1)) &&
                         arithmetic.contains(kind_of(argument)) && !call.is("batch_norm");
    const State* state = argument.starts_with('%') ? state_named(argument) : nullptr;
    const State* alias = state ? sibling_in(node.module, *state) : nullptr;
    if (alias && !node.module.empty() && !called_.contains(alias) &&
        !editor_.has_value(alias->path)) {
      first_names_.emplace(state, alias);
    }
  }
}

/// The default role, which applies unless a node's call gives a better one.
void TorchTensors::assign_own_role(OnnxTensor& tensor) {
  const States states = states_behind(tensor);
  const bool learns = std::ranges::count(states, Role::parameter, &State::role) > 0;
  tensor.role = learns && is_real(tensor.type) ? Role::parameter : Role::constant;
  const State* state = state_named(tensor.name);
  if (!state) return;
  tensor.path = stored_path(*state);
  tensor.is_original = true;
  if (editor_.reals(tensor.name) == &tensor) originals_[state] = &tensor;
}

const std::string& TorchTensors::stored_path(const State& state) const {
  const auto first = first_names_.find(&state);
  return (first == first_names_.end() ? &state : std::min(&state, first->second))->path;
}

const State* TorchTensors::state_named(std::string_view placeholder_or_path) const {
  const auto found = states_.find(placeholder_or_path);
  return found == states_.end() ? nullptr : found->second;
}

const State* TorchTensors::sibling_in(const std::string& module, const State& state) const {
  return state_named(fmt::format("{}{}{}", module, module.empty() ? "" : ".", state.leaf()));
}

/// Parameters come first.
TorchTensors::States TorchTensors::states_behind(const OnnxTensor& tensor) const {
  if (const State* state = state_named(tensor.name)) return {state};
  States states;
  for (const std::string& name : folded_from(tensor)) {
    if (const State* state = state_named(name)) states.push_back(state);
  }
  std::ranges::stable_partition(states,
                                [](const State* state) { return state->role == Role::parameter; });
  return states;
}

/// Whether it is a tensor that the optimizer has worked out or removed.
bool TorchTensors::is_folded(std::string_view argument) const {
  if (!argument.starts_with('%') || state_named(argument)) return false;
  const std::string_view name = argument.substr(1);
  return editor_.reals(name) || (!results_.contains(name) && !editor_.has_value(name));
}

void TorchTensors::identify_inputs(OnnxNode& node, const Call& call) {
  for (size_t index = 0; index < node.inputs.size(); ++index) {
    std::string& input = node.inputs[index];
    const OnnxTensor* stored = editor_.reals(input);
    input = stored ? identified(*stored, node, call, index)
                   : unmerged(input, argument_at(node, call, index), node);
  }
}

void TorchTensors::own_inputs(OnnxNode& node) {
  for (std::string& input : node.inputs | std::views::drop(1)) {
    const OnnxTensor* stored = editor_.reals(input);
    if (!stored) continue;
    OnnxTensor& own = editor_.add(*stored);
    own.role = Role::parameter;
    own.is_original = false;
    if (own.values->is_uniform()) own.path.clear();
    input = own.name;
  }
}

/// The argument that the tensor was made from, or else the one that its twin would have been.
std::string_view TorchTensors::argument_by_value(const OnnxTensor& stored, const Call& call) const {
  const States own = states_behind(stored);
  const std::vector<std::string> steps = folded_from(stored);
  std::string_view twin;
  std::string_view any;
  for (const std::string_view argument : call.arguments) {
    const State* state = argument.starts_with('%') ? state_named(argument) : nullptr;
    if (!state && !is_folded(argument)) continue;
    const std::string_view name = argument.substr(1);
    if (creates(kind_of(argument))) {
      if (stored.values->is_uniform() && any.empty()) any = argument;
      continue;
    }
    if (state ? std::ranges::count(own, state) > 0
              : name == stored.name || std::ranges::count(steps, name) > 0) {
      return argument;
    }
    if (own.empty()) continue;
    if (state && twin.empty() && state->leaf() == own[0]->leaf()) twin = argument;
    if (state && !state_named(any)) any = argument;
  }
  return twin.empty() ? any : twin;
}

std::string TorchTensors::identified(const OnnxTensor& stored, const OnnxNode& node,
                                     const Call& call, size_t input) {
  if (call.arguments.empty()) return stored.name;
  std::string_view argument = argument_at(node, call, input);
  if (call.function == "rms_norm" && node.op == "Mul") argument = call.argument(2);
  if (argument.empty()) argument = argument_by_value(stored, call);
  // Only a single number is likely to equal a parameter by chance.
  if (argument.empty() && stored.values->size() > 1) return stored.name;
  if (const State* state = argument.starts_with('%') ? state_named(argument) : nullptr) {
    const bool is_start = is_recurrent(node) && input > 3;
    return is_start ? as_constant(stored) : as_state(*state, stored, node, call);
  }
  if (!is_folded(argument) || creates(kind_of(argument))) return as_constant(stored);
  std::string& value = folded_values_[{argument, stored.shape}];
  if (value.empty()) value = as_folded(argument, stored, node);
  return value;
}

std::string TorchTensors::as_constant(const OnnxTensor& stored) {
  if (!stored.learns() && stored.path.empty()) return stored.name;
  return editor_
      .add({.type = stored.type,
            .shape = stored.shape,
            .values = stored.values,
            .role = Role::constant})
      .name;
}

/// The optimizer may have folded the way in which the call arranges its argument.
std::string TorchTensors::as_state(const State& state, const OnnxTensor& stored,
                                   const OnnxNode& node, const Call& call) {
  if (is_recurrent(node)) return as_form_of(state, "clone", stored, node);
  const bool is_product = node.op == "MatMul" || (node.op == "Gemm" && stored.shape.size() == 2 &&
                                                  node.attributes["transB"] != Json(1));
  if (call.function == "linear" && is_product && stored.shape.size() == 2 &&
      call.argument(1) == state.placeholder) {
    return editor_.transposed(original(state, transpose_of(stored)), node);
  }
  OnnxTensor values = stored;
  if (call.is("group_norm") || call.is("prelu")) values.shape = {stored.values->size()};
  const bool is_arranged = !stored.is_original && !folded_from(stored).empty() &&
                           !argument_places(node, call) && !mirrors_call(node, call);
  if (is_arranged) return as_form_of(state, "val", stored, node);
  const OnnxTensor& whole = original(state, std::move(values));
  if (has_same_values(whole, stored)) return editor_.reshaped(whole, stored.shape, node);
  return as_form_of(state, "val", stored, node);
}

const OnnxTensor& TorchTensors::original(const State& state, OnnxTensor values) {
  const OnnxTensor*& whole = originals_[&state];
  if (whole) return *whole;
  values.path = stored_path(state);
  values.role = state.role;
  values.is_original = true;
  whole = &editor_.add(std::move(values));
  return *whole;
}

/// For a value such as `scale.view(1, -1)`, which the optimizer has worked out.
std::string TorchTensors::as_folded(std::string_view argument, const OnnxTensor& stored,
                                    const OnnxNode& node) {
  const std::string_view name = argument.substr(1);
  const std::string_view kind = kind_of(argument);
  const std::vector<std::string> steps = folded_from(stored);
  const States own = states_behind(stored);
  const bool is_itself = name == stored.name || std::ranges::count(steps, name) > 0;
  const State* state = own.empty() ? nullptr : own[0];
  if (!is_itself) state = state_merged_into(stored, kind, node.module);
  if (!state || state->role == Role::constant) return as_constant(stored);
  if (!only_moves(kind)) computed_away_.insert(state->path);
  return as_form_of(*state, kind, stored, node);
}

/// The file no longer says what such a value was made from. Most likely it is a tensor of the
/// reader's module that shows nowhere else.
const State* TorchTensors::state_merged_into(const OnnxTensor& stored, std::string_view kind,
                                             const std::string& module) {
  const States twins = states_behind(stored);
  if (twins.empty() && !only_moves(kind)) return nullptr;
  const State* sibling = twins.empty() ? nullptr : sibling_in(module, *twins[0]);
  if (const State* state = claim(module, sibling)) return state;
  return sibling || twins.empty() ? sibling : twins[0];
}

/// Takes a state of the module that the file has shown no sign of. Null if there is none.
const State* TorchTensors::claim(const std::string& module, const State* preferred) {
  States& unseen = unseen_[module];
  if (unseen.empty()) return nullptr;
  const State* state = std::ranges::count(unseen, preferred) > 0 ? preferred : unseen.front();
  std::erase(unseen, state);
  return state;
}

/// Once two parameters are merged, so are the nodes that split or expand them alike. This repeats
/// those nodes for the parameter that the reader's call meant.
std::string TorchTensors::unmerged(const std::string& value, std::string_view argument,
                                   const OnnxNode& node) {
  if (!is_folded(argument)) return value;
  std::vector<std::string_view> chain = {value};
  while (const OnnxNode* maker = editor_.maker_of(chain.back())) {
    if (maker->inputs.empty() || chain.size() > longest_chain) return value;
    chain.emplace_back(maker->inputs[0]);
  }
  const OnnxTensor* root = editor_.reals(chain.back());
  const State* merged = root && root->is_original ? state_named(root->path) : nullptr;
  if (!merged) return value;
  const State* sibling = sibling_in(node.module, *merged);
  const bool is_repeat = kind_of(argument) == kind_of(value);
  const State*& state = twins_[{is_repeat ? std::string(argument) : node.module, merged}];
  if (!state && (is_repeat || std::ranges::count(unseen_[node.module], sibling) > 0))
    state = claim(node.module, sibling);
  if (!state) return value;
  std::string result = original(*state, *root).name;
  for (const std::string_view name : chain | std::views::reverse | std::views::drop(1)) {
    OnnxNode repeated = *editor_.maker_of(name);
    const size_t output = std::ranges::find(repeated.outputs, name) - repeated.outputs.begin();
    repeated.inputs[0] = result;
    result = editor_.insert(std::move(repeated), node, output);
  }
  return result;
}

/// A form that holds just the elements of the parameter, or of an earlier form, is tied to that.
std::string TorchTensors::as_form_of(const State& state, std::string_view kind,
                                     const OnnxTensor& stored, const OnnxNode& node) {
  std::vector<const OnnxTensor*> wholes;
  if (const auto found = originals_.find(&state); found != originals_.end())
    wholes.push_back(found->second);
  auto [form, end] = forms_.equal_range(&state);
  for (; form != end && wholes.size() < most_forms; ++form) wholes.push_back(form->second);
  // Parts of a tensor that is all zeros are equal without being the same.
  const bool can_tell = keeps_elements(kind) || transposes(kind) || !stored.values->is_uniform();
  for (const OnnxTensor* whole : can_tell ? wholes : std::vector<const OnnxTensor*>()) {
    if (!transposes(kind) && has_same_values(*whole, stored))
      return editor_.reshaped(*whole, stored.shape, node);
    if (is_transpose_of(stored, *whole)) return editor_.transposed(*whole, node);
    if (has_same_values(*whole, stored)) return editor_.reshaped(*whole, stored.shape, node);
  }
  OnnxTensor& added = editor_.add({.type = stored.type,
                                   .shape = stored.shape,
                                   .values = stored.values,
                                   .role = state.role,
                                   .path = fmt::format("{}.{}", state.path, kind)});
  forms_.emplace(&state, &added);
  return added.name;
}

std::vector<std::string> TorchTensors::computed_away() const {
  return {computed_away_.begin(), computed_away_.end()};
}

std::vector<std::string> TorchTensors::dropped() const {
  std::vector<std::string> paths;
  for (const State* state : unseen_ | std::views::values | std::views::join) {
    if (lacks_arithmetic_ && state->role == Role::parameter) paths.push_back(state->path);
  }
  return paths;
}

}  // namespace dagweft::importer

#pragma once

#include <set>

#include <dagweft/interop/import/source/graph_editor.hpp>
#include <dagweft/interop/import/source/torch_record.hpp>

namespace dagweft::importer {

/// The argument that a node's input stands for. Empty if only its value can tell.
std::string_view argument_at(const OnnxNode& node, const Call& call, size_t input);

/// Gives each tensor of a PyTorch model one initializer. The optimizer merges small initializers
/// that are equal, so the one that a node reads gives the values, and its call says whose they are.
class TorchTensors {
 public:
  TorchTensors(std::vector<State> signature, const std::vector<OnnxNode>& nodes,
               GraphEditor& editor);

  void identify_inputs(OnnxNode& node, const Call& call);
  /// For a layer whose weights the optimizer has made, so that no other layer shares them.
  void own_inputs(OnnxNode& node);

  /// The parameters of which the file holds only a function, such as `exp(scale)`.
  std::vector<std::string> computed_away() const;
  /// Those that it lacks, if it also lacks some arithmetic.
  std::vector<std::string> dropped() const;

 private:
  using States = std::vector<const State*>;

  void survey(const OnnxNode& node);
  void assign_own_role(OnnxTensor& tensor);
  /// Its path in weight files, which for a tied parameter is the first of its names.
  const std::string& stored_path(const State& state) const;
  const State* state_named(std::string_view placeholder_or_path) const;
  const State* sibling_in(const std::string& module, const State& state) const;
  States states_behind(const OnnxTensor& tensor) const;
  bool is_folded(std::string_view argument) const;

  std::string_view argument_by_value(const OnnxTensor& stored, const Call& call) const;
  std::string identified(const OnnxTensor& stored, const OnnxNode& node, const Call& call,
                         size_t input);
  std::string as_constant(const OnnxTensor& stored);
  std::string as_state(const State& state, const OnnxTensor& stored, const OnnxNode& node,
                       const Call& call);
  const OnnxTensor& original(const State& state, OnnxTensor values);
  std::string as_folded(std::string_view argument, const OnnxTensor& stored, const OnnxNode& node);
  const State* state_merged_into(const OnnxTensor& stored, std::string_view kind,
                                 const std::string& module);
  std::string as_form_of(const State& state, std::string_view kind, const OnnxTensor& stored,
                         const OnnxNode& node);

  std::string unmerged(const std::string& value, std::string_view argument, const OnnxNode& node);
  const State* claim(const std::string& module, const State* preferred);

  const std::vector<State> signature_;
  GraphEditor& editor_;
  std::map<std::string_view, const State*> states_;  ///< By placeholder and by path.
  /// Those that the file shows no sign of, by module.
  std::map<std::string, States> unseen_;
  std::map<const State*, const State*> first_names_;  ///< Of those that are tied.
  std::set<std::string_view> results_;                ///< Of the calls that still have nodes.
  std::set<const State*> called_;
  bool lacks_arithmetic_ = false;

  std::map<const State*, const OnnxTensor*> originals_;
  std::multimap<const State*, const OnnxTensor*> forms_;  ///< Such as views and slices.
  std::map<std::pair<std::string_view, Sizes>, std::string> folded_values_;
  std::map<std::pair<std::string, const State*>, const State*> twins_;
  std::set<std::string> computed_away_;
};

}  // namespace dagweft::importer

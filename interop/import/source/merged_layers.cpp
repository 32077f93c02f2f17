#include <dagweft/interop/import/source/merged_layers.hpp>

#include <algorithm>
#include <functional>
#include <ranges>

#include <dagweft/interop/import/source/torch_tensors.hpp>

namespace dagweft::importer {
namespace {

/// No layer is exported as more nodes than this.
constexpr size_t most_nodes = 32;
constexpr int64_t most_twins = 1024;

/// A module's own parameters, by the last part of their paths.
using Module = std::map<std::string_view, const State*>;

std::vector<std::string_view> leaves_of(const Module& module) {
  std::vector<std::string_view> leaves;
  for (const auto& [leaf, state] : module) leaves.push_back(leaf);
  return leaves;
}

/// Twins have the same values, so the choice decides only their names. The likeliest shares the
/// most of the path, and comes next in the model.
std::tuple<int64_t, bool, int64_t> closeness(const Module& own, const Module& twin) {
  const State* a = own.begin()->second;
  const State* b = twin.begin()->second;
  return {std::ranges::mismatch(a->path, b->path).in1 - a->path.begin(), b > a, -std::abs(b - a)};
}

class MergedLayers {
 public:
  MergedLayers(OnnxGraph& graph, const std::vector<State>& signature) : editor_(graph) {
    std::set<std::string_view> mentioned;
    for (const OnnxNode& node : graph.nodes) {
      const Call call(node);
      nodes_of_[call.result].push_back(&node);
      mentioned.insert(call.arguments.begin(), call.arguments.end());
    }
    std::map<std::string_view, Module> uncalled;
    for (const State& state : signature) {
      by_placeholder_[state.placeholder] = &state;
      if (!mentioned.contains(state.placeholder)) uncalled[state.module()][state.leaf()] = &state;
    }
    for (const auto& [path, module] : uncalled) uncalled_[leaves_of(module)].push_back(module);
  }

  void restore_inputs(OnnxNode& reader) {
    const Call call(reader);
    for (size_t index = 0; index < reader.inputs.size(); ++index) {
      std::string_view wanted = argument_at(reader, call, index);
      if (wanted.empty()) wanted = call.argument(index);
      const OnnxNode* maker = editor_.maker_of(reader.inputs[index]);
      if (!maker || !wanted.starts_with('%') || nodes_of_.contains(wanted.substr(1)) ||
          maker->call == reader.call || kind_of(wanted) != kind_of(Call(*maker).result)) {
        continue;
      }
      std::string& value = values_[wanted];
      if (value.empty()) value = repeated(Call(*maker), wanted, reader.inputs[index], reader);
      reader.inputs[index] = value;
    }
  }

  void finish() { editor_.finish(); }

 private:
  /// `output` itself, unless a module is left that has parameters of the names that the call reads.
  std::string repeated(const Call& call, std::string_view result, const std::string& output,
                       const OnnxNode& reader) {
    Module own;
    for (const std::string_view argument : call.arguments) {
      if (const auto found = by_placeholder_.find(argument); found != by_placeholder_.end())
        own[found->second->leaf()] = found->second;
    }
    std::deque<Module>& twins = uncalled_[leaves_of(own)];
    if (twins.empty() || nodes_of_[call.result].size() > most_nodes) return output;
    const auto nearest = std::ranges::max_element(twins | std::views::take(most_twins), {},
                                                  std::bind_front(closeness, std::cref(own)));
    const Module twin = std::move(*nearest);
    twins.erase(nearest);

    std::vector<std::string_view> arguments = call.arguments;
    for (const auto& [leaf, state] : own)
      std::ranges::replace(arguments, state->placeholder, twin.at(leaf)->placeholder);
    std::map<std::string, std::string> renamed = {{output, output}};
    for (const OnnxNode* node : nodes_of_[call.result]) {
      if (node->outputs.empty()) continue;
      OnnxNode copy = *node;
      copy.module = twin.begin()->second->module();
      copy.call = call_text(result, call.function, arguments);
      for (std::string& input : copy.inputs) {
        if (renamed.contains(input)) input = renamed[input];
      }
      renamed[node->outputs[0]] = editor_.insert(std::move(copy), reader);
    }
    return renamed[output];
  }

  GraphEditor editor_;
  std::map<std::string_view, std::vector<const OnnxNode*>> nodes_of_;  ///< By a call's result.
  std::map<std::string_view, const State*> by_placeholder_;
  std::map<std::vector<std::string_view>, std::deque<Module>> uncalled_;
  std::map<std::string_view, std::string> values_;
};

}  // namespace

void repeat_merged_layers(OnnxGraph& graph, const std::vector<State>& signature) {
  MergedLayers layers(graph, signature);
  for (OnnxNode& node : graph.nodes) layers.restore_inputs(node);
  layers.finish();
}

}  // namespace dagweft::importer

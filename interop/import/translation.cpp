#include <dagweft/interop/import/translation.hpp>

#include <algorithm>
#include <ranges>
#include <set>

#include <dagweft/data/text/unicode.hpp>
#include <dagweft/interop/import/dimensions.hpp>
#include <dagweft/interop/import/limits.hpp>
#include <dagweft/interop/import/naming.hpp>
#include <dagweft/interop/import/ops/rule.hpp>
#include <dagweft/interop/import/overflow.hpp>
#include <dagweft/interop/import/ownership.hpp>
#include <dagweft/ir/model/sections.hpp>
#include <dagweft/ir/op.hpp>
#include <dagweft/support/diagnostic.hpp>
#include <dagweft/support/vocabulary.hpp>

namespace dagweft::importer {
namespace {

/// A pass that finds two named dimensions to be one is repeated with that known. So is one that
/// finds parameters that no layer can own.
constexpr int most_passes = 8;

using NameSet = std::set<std::string_view>;

bool is_needed(const OnnxNode& node, const NameSet& needed) {
  return std::ranges::any_of(node.outputs, [&](const std::string& name) {
    return !name.empty() && needed.contains(name);
  });
}

/// Adds what the graph's outputs need, also of the graphs around it.
void add_needed_values(const OnnxGraph& graph, NameSet& needed) {
  needed.insert(graph.outputs.begin(), graph.outputs.end());
  for (const OnnxNode& node : graph.nodes | std::views::reverse) {
    if (!is_needed(node, needed)) continue;
    needed.insert(node.inputs.begin(), node.inputs.end());
    for (const auto& [name, branch] : node.graphs) add_needed_values(branch, needed);
  }
}

/// Safetensors keeps one name for itself, and in a model file `inf` is a number.
void require_usable_name(const std::string& name) {
  if (const std::string fault = name_fault(name, true); !fault.empty())
    refuse("cannot keep its name: {}", fault);
  if (name == "__metadata__" || with_infinity(name).is_number() ||
      tokenizers::valid_utf8_size(name) < name.size()) {
    refuse("cannot keep its name, which our files cannot hold");
  }
}

/// The same cause at many places is one message.
class Refusals {
 public:
  void add(const std::string& message, std::string place) {
    const auto [found, is_new] = index_.emplace(message, all_.size());
    if (is_new) all_.emplace_back(message, std::vector<std::string>());
    all_[found->second].second.push_back(std::move(place));
  }

  /// Whether `attempt` went through. `subject` is what a refusal's message starts with.
  bool pass(std::string_view subject, const std::string& place, const auto& attempt) {
    try {
      attempt();
      return true;
    } catch (const Refusal& refusal) {
      add(fmt::format("{} {}", subject, refusal.what()), place);
    } catch (const OpError& overflow) {
      add(fmt::format("{} {}", subject, overflow.what()), place);
    }
    return false;
  }

  void throw_if_any() const {
    Diagnostics diagnostics;
    for (const auto& [message, places] : all_) {
      const std::string count = places.size() > 1 ? fmt::format("{} places: ", places.size()) : "";
      diagnostics.push_back(
          {.message = message,
           .notes = {"at " + count + quoted_list({places.begin(), places.end()}, "and")}});
    }
    if (!diagnostics.empty()) throw Error(std::move(diagnostics));
  }

 private:
  std::map<std::string, size_t> index_;
  std::vector<std::pair<std::string, std::vector<std::string>>> all_;
};

/// One pass over a model.
class TranslationPass {
 public:
  TranslationPass(const OnnxModel& model, const NameSet& needed, const Parameters& unowned,
                  const Budget& budget)
      : result{std::make_unique<Builder>(budget)},
        builder_(*result.builder),
        opset_(model.opset),
        needed_(needed),
        unowned_(unowned) {
    builder_.constants_may_learn = model.constants_may_learn;
  }

  void add_input(const OnnxInput& input, const Lengths& shape) {
    ImportedTensor tensor;
    refusals.pass("an input", input.name, [&] {
      require_usable_name(input.name);
      if (input.type == ElementType::undefined) refuse("is no tensor, which is not supported");
      if (!is_held(input.type) && !is_real(input.type))
        refuse("is of type {}, which is not supported", to_string(input.type));
      if (input.shape.is_null())
        refuse("declares no shape; give it one with {}", vocabulary().shapes);
      if (std::ranges::count(shape, SymInt(0)) > 0)
        refuse("has no elements, which is not supported");
      tensor = builder_.input(input.name, input.type, shape);
      result.inputs.push_back({input.name, tensor});
    });
    define(input.name, tensor);
  }

  void add_graph(const OnnxGraph& graph) {
    for (const OnnxTensor& stored : graph.initializers) {
      if (needed_.contains(stored.name)) add_initializer(stored);
    }
    for (const OnnxNode& node : graph.nodes) {
      if (is_needed(node, needed_)) add_node(node);
    }
  }

  void add_output(const std::string& name) {
    refusals.pass("an output", name, [&] {
      require_usable_name(name);
      const ImportedTensor value = value_of(name);
      if (!value || !listed_.insert(name).second) return;
      if (!is_held(value.type))
        refuse("is of type {}, which is not supported", to_string(value.type));
      if (value.is_empty()) refuse("has no elements, which is not supported");
      static const OnnxNode port{.op = "Identity"};
      const bool is_input = value.step && !value.step->origin && !value.step->parameter &&
                            value.step->input_name == name;
      result.outputs.push_back(
          {name, is_input ? value : emit({OpId::identity, {value}, {}, {}, &port}, value.shape)});
    });
  }

  Translation result;
  Refusals refusals;

 private:
  /// An absent tensor stands for a value at or downstream of a refusal.
  void define(const std::string& name, ImportedTensor tensor) {
    if (name.empty()) return;
    if (!values_.emplace(name, std::move(tensor)).second)
      refusals.add("a value is defined twice", name);
  }

  const ImportedTensor& value_of(const std::string& name) const {
    const auto found = values_.find(name);
    if (found == values_.end()) refuse("needs `{}`, which nothing before it makes", name);
    return found->second;
  }

  void add_initializer(const OnnxTensor& stored) {
    ImportedTensor tensor;
    if (unowned_.contains(&stored)) {
      tensor = builder_.parameter(stored);
    } else if (stored.values) {
      tensor = tensor_of(builder_, stored);
      tensor.sources = {&stored};
    } else {
      refusals.add("an initializer " + stored.fault, stored.name);
    }
    define(stored.name, tensor);
  }

  void add_node(const OnnxNode& node) {
    const std::string subject = fmt::format("`{}`", node.op);
    ImportedTensors outputs;
    refusals.pass(subject, label_of(node), [&] {
      ImportedTensors made = node.op == "If" ? take_branch(node) : apply_rule(node, subject);
      for (size_t index = made.size(); !made.empty() && index < node.outputs.size(); ++index) {
        const std::string& name = node.outputs[index];
        if (!name.empty() && needed_.contains(name))
          refuse("is not supported with its output {} in use", index);
      }
      outputs = std::move(made);
    });
    outputs.resize(node.outputs.size());
    for (size_t index = 0; index < outputs.size(); ++index)
      define(node.outputs[index], outputs[index]);
  }

  /// Nothing if an attribute is refused, or an input is downstream of a refusal.
  ImportedTensors apply_rule(const OnnxNode& node, const std::string& subject) {
    const Rule* rule = find_rule(node.op);
    if (!rule) refuse("is not supported");
    bool can_go_on = true;
    for (const std::string& fault : attribute_faults(*rule, node)) {
      refusals.add(fmt::format("{} {}", subject, fault), label_of(node));
      can_go_on = false;
    }
    ImportedTensors inputs;
    for (const std::string& name : node.inputs) {
      inputs.push_back(name.empty() ? ImportedTensor() : value_of(name));
      can_go_on &= name.empty() || inputs.back();
    }
    require_types(*rule, inputs);
    if (!can_go_on) return {};
    for (const ImportedTensor& input : inputs) {
      if (input.known) builder_.budget.spend(input.known->size() / cost_of_computing);
    }
    builder_.origin = &node;
    const Use use(builder_, node, opset_, std::move(inputs));
    ImportedTensors outputs = rule->translate(use);
    use.require_all_read();
    if (!outputs.empty()) outputs[0] = checked_for_overflow(use, *rule, outputs[0]);
    return outputs;
  }

  ImportedTensors take_branch(const OnnxNode& node) {
    if (node.inputs.size() != 1) refuse("needs one input");
    const ImportedTensor condition = value_of(node.inputs[0]);
    if (!condition) return {};
    if (!condition.number()) refuse("is not supported with a condition that varies");
    const auto branch = node.graphs.find(condition.number() != 0 ? "then_branch" : "else_branch");
    if (branch == node.graphs.end()) refuse("lacks a branch");
    add_graph(branch->second);
    ImportedTensors outputs;
    for (const std::string& name : branch->second.outputs) outputs.push_back(value_of(name));
    if (outputs.size() != node.outputs.size()) refuse("has a branch with another count of outputs");
    // What a branch names is its own.
    for (const OnnxTensor& stored : branch->second.initializers) values_.erase(stored.name);
    for (const OnnxNode& inner : branch->second.nodes) {
      for (const std::string& name : inner.outputs) values_.erase(name);
    }
    return outputs;
  }

  Builder& builder_;
  int64_t opset_;
  const NameSet& needed_;
  const Parameters& unowned_;
  std::map<std::string_view, ImportedTensor> values_;
  NameSet listed_;
};

/// Old files list their initializers among their inputs.
std::vector<const OnnxInput*> fed_inputs(const OnnxGraph& graph) {
  NameSet stored;
  for (const OnnxTensor& tensor : graph.initializers) stored.insert(tensor.name);
  std::vector<const OnnxInput*> fed;
  for (const OnnxInput& input : graph.inputs) {
    if (!stored.contains(input.name)) fed.push_back(&input);
  }
  return fed;
}

}  // namespace

std::string label_of(const OnnxNode& node) {
  return node.name.empty() && !node.outputs.empty() ? node.outputs[0] : node.name;
}

std::vector<const Step*> Translation::needed_steps() const {
  std::vector<bool> is_needed(builder->steps().size());
  for (const Port& output : outputs) is_needed[output.tensor.step->index] = true;
  std::vector<const Step*> needed;
  for (const Step& step : builder->steps() | std::views::reverse) {
    if (!step.origin || !(is_needed[step.index] || step.checks_sizes)) continue;
    needed.push_back(&step);
    for (const ImportedTensor& input : step.inputs) {
      if (input.step) is_needed[input.step->index] = true;
    }
  }
  std::ranges::reverse(needed);
  return needed;
}

Translation translate(const OnnxModel& model, const Budget& budget) {
  if (model.graph.outputs.empty()) throw Error("the ONNX model has no outputs");
  NameSet needed;
  add_needed_values(model.graph, needed);
  const std::vector<const OnnxInput*> inputs = fed_inputs(model.graph);
  InputShapes shapes(inputs);
  Parameters unowned;
  for (int passes = 1; passes <= 2 * most_passes; ++passes) {
    TranslationPass pass(model, needed, unowned, budget);
    for (size_t index = 0; index < inputs.size(); ++index)
      pass.add_input(*inputs[index], shapes[index]);
    pass.add_graph(model.graph);
    for (const std::string& name : model.graph.outputs) pass.add_output(name);
    if (!pass.result.builder->settled.empty() && passes < most_passes) {
      shapes.settle(pass.result.builder->settled);
      continue;
    }
    pass.refusals.throw_if_any();
    Parameters more = parameters_without_owner(pass.result.needed_steps());
    if (more.empty()) return std::move(pass.result);
    unowned.merge(more);
  }
  refuse("ties its parameters in chains past the limit of {} links", most_passes);
}

}  // namespace dagweft::importer

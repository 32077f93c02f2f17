#include <dagweft/interop/import/writer.hpp>

#include <algorithm>
#include <utility>

#include <dagweft/interop/import/declarations.hpp>
#include <dagweft/ir/op.hpp>

namespace dagweft::importer {
namespace {

bool is_frozen(const Step& layer) {
  return !layer.weights.empty() &&
         std::ranges::count(layer.weights[0].values.sources, Role::frozen, &OnnxTensor::role) > 0;
}

class ModelWriter {
 public:
  explicit ModelWriter(const Translation& translation)
      : translation_(translation),
        steps_(translation.needed_steps()),
        owners_(owners_of_shared_weights(steps_)),
        name_of_(translation.builder->steps().size()),
        declarations_(names_, translation.builder->budget) {}

  WrittenModel write() {
    name_steps();
    WrittenModel model;
    Json::List nodes;
    for (size_t index = 0; index < steps_.size(); ++index) {
      nodes.push_back(node_of(*steps_[index], index > 0 ? steps_[index - 1] : nullptr));
      model.shapes[name_of_[steps_[index]->index]] = steps_[index]->shape;
    }
    // A model needs a node, even if it only passes its inputs on.
    if (nodes.empty())
      nodes.emplace_back(Object{{"name", names_.take("unused")}, {"op", "identity"}});

    const auto add_section = [&](std::string_view key, std::vector<Member> members) {
      if (!members.empty()) model.sections.set(key, Object(std::move(members)));
    };
    add_section("inputs", inputs());
    add_section("parameters", std::move(declarations_.parameters));
    add_section("constants", std::move(declarations_.constants));
    model.sections.set("nodes", std::move(nodes));
    Json::List& outputs = model.sections.set("outputs", Json::List()).list();
    for (const Port& output : translation_.outputs) outputs.emplace_back(output.name);
    model.weights = std::move(declarations_.weights);
    model.port_types = port_types();
    return model;
  }

 private:
  /// The model's inputs and outputs choose first, then the layers that own weights, then the
  /// parameters.
  void name_steps() {
    const std::vector<std::string> natural = natural_names(steps_, owners_);
    std::map<const Step*, std::string> wanted;
    for (size_t index = 0; index < steps_.size(); ++index) wanted[steps_[index]] = natural[index];
    for (const Port& input : translation_.inputs) name_exactly(*input.tensor.step, input.name);
    std::set<const Step*> needless;
    for (const Port& output : translation_.outputs) {
      const Step* step = output.tensor.step;
      const Step* maker =
          step->origin && step->inputs[0].output == 0 ? step->inputs[0].step : nullptr;
      if (maker && !maker->parameter && name_of_[maker->index].empty() &&
          (maker->weights.empty() || wanted[maker] == output.name)) {
        needless.insert(std::exchange(step, maker));
      }
      name_exactly(*step, output.name);
    }
    std::erase_if(steps_, [&](const Step* step) { return needless.contains(step); });
    const auto give_name = [&](const Step* step) -> const std::string& {
      std::string& name = name_of_[step->index];
      if (name.empty()) name = names_.take(wanted[step]);
      return name;
    };
    for (const Step* step : steps_) {
      if (owners_.contains(step)) continue;
      for (const Weight& weight : step->weights)
        names_.reserve(give_name(step) + "." + weight.name);
    }
    for (const Step* step : steps_) declare_parameters(*step, wanted[step]);
    std::ranges::for_each(steps_, give_name);
  }

  void declare_parameters(const Step& reader, const std::string& reader_name) {
    for (const ImportedTensor& input : reader.inputs) {
      if (!input.step || !input.step->parameter || !name_of_[input.step->index].empty()) continue;
      const std::string path = path_from(input.step->parameter->path);
      std::string& name = name_of_[input.step->index];
      name = names_.take(path.empty() ? reader_name + ".learned" : path);
      declarations_.add_parameter(name, *input.step->parameter);
    }
  }

  void name_exactly(const Step& step, const std::string& name) {
    name_of_[step.index] = name;
    names_.reserve(name);
  }

  std::vector<Member> inputs() const {
    std::vector<Member> members;
    for (const auto& [name, tensor] : translation_.inputs) {
      Object settings = {{"shape", written(tensor.shape)}};
      if (!is_real(tensor.type)) settings.set("dtype", to_string(dtype_of(tensor.type)));
      members.push_back({name, std::move(settings)});
    }
    return members;
  }

  std::map<std::string, std::string> port_types() const {
    std::map<std::string, std::string> types;
    for (const std::vector<Port>* ports : {&translation_.inputs, &translation_.outputs}) {
      for (const auto& [name, tensor] : *ports) {
        if (tensor.type == interop::element_type(dtype_of(tensor.type))) continue;
        types[std::string(interop::port_type_prefix) + name] = to_string(tensor.type);
      }
    }
    return types;
  }

  Json reference_to(const ImportedTensor& tensor) const {
    const std::string& name = name_of_[tensor.step->index];
    if (tensor.output == 0) return name;
    return fmt::format("{}:{}", name, find_op(name_of(tensor.step->op))->outputs[tensor.output]);
  }

  Json node_of(const Step& step, const Step* above) {
    const std::string& name = name_of_[step.index];
    Object node = {{"name", name}, {"op", name_of(step.op)}};
    const bool reads_above = above && step.inputs.size() == 1 && step.inputs[0].step == above &&
                             step.inputs[0].output == 0;
    Json::List inputs;
    for (size_t index = 0; index < step.inputs.size(); ++index) {
      inputs.push_back(step.inputs[index].step ? reference_to(step.inputs[index])
                                               : declarations_.operand(step, index, name));
    }
    if (!reads_above) node.set("inputs", std::move(inputs));
    for (const Member& attribute : step.attributes) node.set(attribute.key, attribute.value);
    if (const auto owner = owners_.find(&step); owner != owners_.end()) {
      node.set("share", name_of_[owner->second->index]);
    } else {
      declarations_.add_weights(step, name);
      if (is_frozen(step)) node.set("trainable", false);
    }

    Json placed = std::move(node);
    const std::string place =
        fmt::format("the `{}` at `{}`", step.origin->op, label_of(*step.origin));
    place_at(placed, {std::make_shared<const Source>(place, "", 0)});
    return placed;
  }

  const Translation& translation_;
  std::vector<const Step*> steps_;
  Owners owners_;
  std::vector<std::string> name_of_;  ///< By a step's index.
  UniqueNames names_;
  Declarations declarations_;
};

}  // namespace

WrittenModel write_model(const Translation& translation) {
  return ModelWriter(translation).write();
}

}  // namespace dagweft::importer

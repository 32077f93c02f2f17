#include <dagweft/runtime/loaded_model.hpp>

#include <fmt/format.h>
#include <malloc.h>

#include <algorithm>

#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/initializer.hpp>
#include <dagweft/ir/passes/lora.hpp>
#include <dagweft/runtime/calibration/calibration.hpp>
#include <dagweft/runtime/memory.hpp>

namespace dagweft {
namespace {

ArrayEntry variable_entry(const Graph& graph, const Node& variable) {
  const TensorType& type = graph.type(variable.outputs[0]);
  return {variable.name(), sizes_of(type.shape), type.dtype};
}

/// Adapters start fresh on weights that have none. Weights that have some are not whole without
/// them.
LoadOptions with_adapters_settled(LoadOptions options, const std::vector<ArrayEntry>& wanted,
                                  const std::vector<ArrayEntry>& offered) {
  std::set<std::string> wanted_adapters;
  for (const ArrayEntry& entry : wanted) {
    if (is_adapter_weight(entry.name)) wanted_adapters.insert(entry.name);
  }
  std::set<std::string> fresh = wanted_adapters;
  for (const ArrayEntry& entry : offered) {
    if (!is_adapter_weight(entry.name)) continue;
    fresh.erase(entry.name);
    if (wanted_adapters.contains(entry.name) || options.partial) continue;
    throw Error(Code::weights,
                fmt::format("{} has the LoRA adapter `{}`, which the model lacks",
                            options.source_name, entry.name),
                {}, "give the model the `train.lora` that those weights were trained with");
  }
  options.fresh.insert(options.fresh.end(), fresh.begin(), fresh.end());
  return options;
}

}  // namespace

BuildOptions build_options(const Fitted& fitted, Mode mode) {
  BuildOptions options{.mode = mode, .sizes = fitted.sizes};
  for (const auto& [name, input] : fitted.inputs) options.classes[name] = input.classes;
  return options;
}

LoadedModel::LoadedModel(Document document, std::unique_ptr<Backend> backend, Fitted fitted,
                         Ranks& ranks)
    : document_(std::move(document)),
      backend_(std::move(backend)),
      fitted_(std::move(fitted)),
      ranks_(&ranks),
      network_(build_network(document_, build_options(fitted_, Mode::inference))) {
  for (const Node* variable : network_.graph.nodes_of(OpId::variable)) {
    const Weight weight{variable, weight_entries_.size()};
    if (!weights_.emplace(variable->name(), weight).second) continue;
    weight_entries_.push_back(variable_entry(network_.graph, *variable));
  }
}

const Calibration& LoadedModel::calibration() const {
  static const Calibration none;
  return calibration_ ? *calibration_ : none;
}

Network LoadedModel::build(Mode mode, int64_t rows, const DimensionSizes& sizes,
                           const NodePaths& fed) const {
  BuildOptions options = build_options(fitted_, mode);
  options.fed = fed;
  for (const auto& [name, size] : sizes) options.sizes[name] = size;
  options.sizes[std::string(batch_name)] = rows;
  return build_network(document_, options);
}

KeepWhole LoadedModel::keeps() const {
  return [this](const Graph& graph, const Node& node) { return backend_->keeps(graph, node); };
}

std::unique_ptr<Program> LoadedModel::compile(const Graph& graph, Backend* sibling) {
  std::unique_ptr<Program> program = (sibling ? *sibling : *backend_).compile(graph);
  require_room_in_memory(program->report());
  const std::scoped_lock lock(*compiling_);
  const size_t used_before = in_use_.size();
  for (const Node* variable : graph.nodes_of(OpId::variable)) {
    const std::string& name = variable->name();
    if (is_in_use(name)) continue;
    if (weights_.contains(name)) {
      backend_->write(name, first_values(name));
      written_early_.erase(name);
    } else {
      optimizer_entries_.push_back(variable_entry(graph, *variable));
    }
    in_use_.insert(name);
  }
  // Loading the weights made large temporary copies, whose memory the allocator would keep.
  if (in_use_.size() > used_before) malloc_trim(0);
  return program;
}

const ArrayEntry& LoadedModel::weight_entry(const std::string& name) const {
  const auto found = weights_.find(name);
  if (found != weights_.end()) return weight_entries_[found->second.entry];
  std::vector<std::string_view> names;
  names.reserve(weight_entries_.size());
  for (const ArrayEntry& entry : weight_entries_) names.push_back(entry.name);
  throw Error(Code::weights, fmt::format("the model has no weight `{}`", name), {},
              suggest(name, names));
}

bool LoadedModel::has_values(const std::string& weight) const {
  const Weight& known = weights_.at(weight);
  return is_in_use(weight) || written_early_.contains(weight) || known.in_source ||
         !attr::Variable(*known.node).init().is_null();
}

Array LoadedModel::first_values(const std::string& weight) const try {
  const DType dtype = weight_entry(weight).dtype;
  if (written_early_.contains(weight)) return written_early_.at(weight);
  const Weight& known = weights_.at(weight);
  if (!known.in_source) return initial_values(*known.node, seed());
  return converted(source_.read(weight), dtype, fmt::format("weight `{}`", weight));
} catch (Error& error) {
  error.classify(Code::weights);
  throw;
}

Array LoadedModel::read(const std::string& variable) const {
  return is_in_use(variable) ? backend_->read(variable) : first_values(variable);
}

void LoadedModel::write(const std::string& variable, Array values) try {
  if (weights_.contains(variable) || !is_in_use(variable)) {
    const ArrayEntry& entry = weight_entry(variable);
    if (values.shape() != entry.shape)
      throw Error(Code::weights, shape_mismatch(entry, values.shape()));
    values = converted(std::move(values), entry.dtype, fmt::format("weight `{}`", variable));
  }
  if (is_in_use(variable)) return backend_->write(variable, values);
  written_early_[variable] = std::move(values);
} catch (Error& error) {
  error.classify(Code::weights);
  throw;
}

ArraySource LoadedModel::weights() const {
  return {weight_entries_, [this](const std::string& name) { return read(name); }};
}

void LoadedModel::reset() { restart_from({}); }

void LoadedModel::clear_optimizer_state() {
  for (const ArrayEntry& entry : optimizer_entries_) {
    backend_->write(entry.name, Array(entry.shape, entry.dtype));
  }
}

Diagnostics LoadedModel::load(ArraySource source, const LoadOptions& options) {
  const LoadOptions settled = with_adapters_settled(options, weight_entries_, source.entries);
  WeightMatch match = match_weights(weight_entries_, std::move(source), settled);
  if (has_errors(match.diagnostics)) throw Error(std::move(match.diagnostics));
  restart_from(std::move(match.usable));
  return match.diagnostics;
}

void LoadedModel::adopt(Arrays weights) {
  for (const ArrayEntry& entry : weight_entries_) {
    auto given = weights.extract(entry.name);
    if (given && given.mapped().shape() == entry.shape)
      write(entry.name, std::move(given.mapped()));
  }
}

void LoadedModel::close_source() {
  for (auto& [name, weight] : weights_) {
    if (weight.in_source && !is_in_use(name)) written_early_.emplace(name, first_values(name));
    weight.in_source = false;
  }
  source_ = {};
}

void LoadedModel::restart_from(ArraySource source) {
  source_ = std::move(source);
  written_early_.clear();
  for (auto& [name, weight] : weights_) weight.in_source = false;
  for (const ArrayEntry& entry : source_.entries) weights_.at(entry.name).in_source = true;
  for (const ArrayEntry& entry : weight_entries_) {
    if (is_in_use(entry.name)) backend_->write(entry.name, first_values(entry.name));
  }
}

}  // namespace dagweft

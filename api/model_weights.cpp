// A model's weights, and passes by hand.

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/api/model.hpp>
#include <dagweft/api/runtime.hpp>
#include <dagweft/ir/attributes.hpp>
#include <dagweft/runtime/weight_match.hpp>

namespace dagweft {
namespace {

std::vector<ArrayEntry> parameter_entries(const LoadedModel& loaded) {
  const Graph& graph = loaded.network().graph;
  std::vector<ArrayEntry> entries;
  for (const Node* variable : graph.nodes_of(OpId::variable)) {
    if (attr::Variable(*variable).role() != attr::Role::parameter) continue;
    entries.push_back({variable->name(), sizes_of(graph.type(variable->outputs[0]).shape)});
  }
  return entries;
}

}  // namespace

void Model::set_mode(Mode mode) {
  const std::scoped_lock lock(state().mutex);
  state().runtime.mode = mode;
}

Mode Model::mode() const {
  const std::scoped_lock lock(state().mutex);
  return state().runtime.mode;
}

Arrays Model::forward(const Arrays& feed) {
  const std::scoped_lock lock(state().mutex);
  return state().runtime.forward(feed);
}

Arrays Model::backward(const Arrays& upstream) {
  const std::scoped_lock lock(state().mutex);
  return state().runtime.manual_pass().backward(upstream);
}

Arrays Model::weights() const {
  const std::scoped_lock lock(state().mutex);
  return read_all(state().runtime.loaded().weights());
}

Array Model::weight(const std::string& name) const {
  const std::scoped_lock lock(state().mutex);
  return state().runtime.loaded().read(name);
}

void Model::set_weights(const Arrays& weights) {
  const std::scoped_lock lock(state().mutex);
  const LoadedModel& loaded = state().runtime.loaded();
  for (const auto& [name, values] : weights) {
    const ArrayEntry& wanted = loaded.weight_entry(name);
    if (values.shape() != wanted.shape)
      throw Error(Code::weights, shape_mismatch(wanted, values.shape()));
  }
  for (const auto& [name, values] : weights) state().runtime.loaded_to_write().write(name, values);
}

Diagnostics Model::load_weights(const std::filesystem::path& path,
                                const std::vector<std::string>& fresh) {
  const std::scoped_lock lock(state().mutex);
  return state().runtime.load_weights(path, fresh);
}

void Model::reset() {
  const std::scoped_lock lock(state().mutex);
  state().runtime.reset();
}

std::vector<std::string> Model::parameter_names() const {
  const std::scoped_lock lock(state().mutex);
  std::vector<std::string> names;
  for (const ArrayEntry& entry : parameter_entries(state().runtime.loaded()))
    names.push_back(entry.name);
  return names;
}

int64_t Model::parameter_count() const {
  const std::scoped_lock lock(state().mutex);
  int64_t count = 0;
  for (const ArrayEntry& entry : parameter_entries(state().runtime.loaded()))
    count += product(entry.shape);
  return count;
}

std::vector<float> Model::flat_parameters() const {
  const std::scoped_lock lock(state().mutex);
  std::vector<float> flat;
  for (const std::string& name : parameter_names()) {
    const Array values = weight(name);
    flat.insert(flat.end(), values.floats().begin(), values.floats().end());
  }
  return flat;
}

void Model::set_flat_parameters(std::span<const float> values) {
  const std::scoped_lock lock(state().mutex);
  if (const int64_t count = parameter_count(); std::ssize(values) != count) {
    throw Error(Code::weights, fmt::format("the model has {} parameters, but {} were given", count,
                                           values.size()));
  }
  LoadedModel& loaded = state().runtime.loaded_to_write();
  for (const ArrayEntry& entry : parameter_entries(loaded)) {
    const std::span<const float> part = values.first(product(entry.shape));
    loaded.write(entry.name, Array(entry.shape, std::vector(part.begin(), part.end())));
    values = values.subspan(part.size());
  }
}

std::vector<float> Model::flat_gradients() const {
  const std::scoped_lock lock(state().mutex);
  const Arrays& gradients = state().runtime.manual_pass().gradients();
  std::vector<float> flat;
  for (const ArrayEntry& entry : parameter_entries(state().runtime.loaded())) {
    const size_t start = flat.size();
    flat.resize(start + product(entry.shape));
    const auto found = gradients.find(entry.name);
    if (found != gradients.end()) std::ranges::copy(found->second.floats(), flat.data() + start);
  }
  return flat;
}

}  // namespace dagweft

#include <dagweft/data/input_spec.hpp>

#include <algorithm>
#include <ranges>
#include <set>

#include <fmt/format.h>

#include <dagweft/data/arrays/stored_array.hpp>
#include <dagweft/data/images/augment.hpp>
#include <dagweft/ir/op.hpp>

namespace dagweft {
namespace {

/// For each node, whether those values depend on it.
std::vector<bool> nodes_behind(const Graph& graph, const std::vector<Value>& values) {
  std::vector<bool> needed(graph.nodes().size());
  for (const Value value : values) needed[graph.position(value)] = true;
  for (size_t position = needed.size(); position-- > 0;) {
    if (!needed[position]) continue;
    const Node& node = graph.nodes()[position];
    for (const Value input : node.inputs) needed[graph.position(input)] = true;
    for (const Value earlier : node.after) needed[graph.position(earlier)] = true;
  }
  return needed;
}

/// A named dimension may have a stand-in size, and a limit that equals it may be no more real.
bool may_be_stand_in(const Graph& graph, const Node& node, int64_t count) {
  return std::ranges::any_of(node.inputs, [&](Value input) {
    return std::ranges::any_of(graph.type(input).shape, [&](const Dim& dim) {
      return dim.size == count && !dim.fixed() && dim.name != batch_name;
    });
  });
}

/// The N of `where(labels != N, labels, ...)`, which is how a loss passes over some labels.
std::optional<int64_t> ignored_label(const Graph& graph, const Node& node) {
  if (!node.is("where")) return std::nullopt;
  const Node& test = graph.producer(node.inputs[0]);
  if (!test.is("ne") || test.inputs[0] != node.inputs[1]) return std::nullopt;
  const Node& label = graph.producer(test.inputs[1]);
  if (!label.is("full")) return std::nullopt;
  return static_cast<int64_t>(label["value"].number());
}

/// Follows a limit back to the inputs whose elements it constrains. Where the way is unclear, the
/// limit is left to the backend, which knows no file or row.
void trace_limit(const Graph& graph, Value indices, IndexLimit limit,
                 std::map<size_t, InputSpec>& specs) {
  std::set<Value> seen;
  for (std::vector<Value> pending = {indices}; !pending.empty();) {
    const Value value = pending.back();
    pending.pop_back();
    if (!seen.insert(value).second) continue;
    const Node& node = graph.producer(value);
    if (node.is("input") && specs.contains(graph.position(value))) {
      specs[graph.position(value)].limits.push_back(limit);
    } else if (const auto ignored = ignored_label(graph, node)) {
      limit.ignored = ignored;
      pending.push_back(node.inputs[1]);
    } else if (node.is("slice")) {
      const auto input = specs.find(graph.position(node.inputs[0]));
      const TensorType& type = graph.type(node.inputs[0]);
      const bool on_last_axis = (node["dim"].integer() + 1) % type.rank() == 0;
      if (input == specs.end() || type.rank() < 2 || !on_last_axis) continue;
      if (!type.shape.back().fixed() || node["step"].integer() != 1) continue;
      input->second.limits.push_back(
          {limit.count, limit.ignored, node["start"].integer(), node["end"].integer()});
    } else if (node.op->traits.view && !node.op->indices) {
      for (const Value input : node.inputs) {
        if (graph.type(input).dtype == DType::int32) pending.push_back(input);
      }
    }
  }
}

void study_uses(const Graph& graph, const std::vector<bool>& running,
                std::map<size_t, InputSpec>& specs) {
  for (size_t position = 0; position < running.size(); ++position) {
    const Node& node = graph.nodes()[position];
    if (!running[position]) continue;
    if (node.is("convolution")) {
      const auto input = specs.find(graph.position(node.inputs[0]));
      if (input != specs.end()) input->second.is_convolved = true;
    }
    const auto range = node.op->indices ? node.op->indices({graph, node}) : std::nullopt;
    if (range && !may_be_stand_in(graph, node, range->count)) {
      trace_limit(graph, node.inputs[range->input], {range->count, range->ignored}, specs);
    }
  }
}

/// A mask must move as its image does.
void inherit_augmentation(InputSpec& target, const InputSpec& image) {
  if (!target.is_target || target["augment"].is_object() || !image["augment"].is_object()) return;
  if (target.shape.size() < 2 || image.shape.size() < 2) return;
  if (!std::equal(target.shape.end() - 2, target.shape.end(), image.shape.end() - 2)) return;
  target.settings.set("augment", geometry_of(image["augment"].object()));
}

/// Gives the named dimensions their sizes, if the fixed and the known ones agree.
bool bind_dimensions(const Shape& shape, const Sizes& given, DimensionSizes& sizes) {
  if (shape.size() != given.size()) return false;
  DimensionSizes bound = sizes;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Dim& dim = shape[axis];
    const int64_t size =
        dim.fixed() ? dim.size : bound.emplace(dim.name, given[axis]).first->second;
    if (size != given[axis] || size == 0) return false;
  }
  sizes = std::move(bound);
  return true;
}

}  // namespace

std::optional<int64_t> InputSpec::index_count(int64_t place) const {
  std::optional<int64_t> count;
  for (const IndexLimit& limit : limits) {
    if (!limit.covers(place)) continue;
    count = std::min(count.value_or(limit.count), limit.count);
  }
  return count;
}

std::string InputSpec::fault(double value, int64_t place) const {
  const std::string_view misfit = type_fault(value, dtype);
  for (const IndexLimit& limit : limits) {
    if (!limit.covers(place)) continue;
    const bool in_range = misfit.empty() && value >= 0 && value < static_cast<double>(limit.count);
    if (in_range || (limit.ignored && value == static_cast<double>(*limit.ignored))) continue;
    return fmt::format("is out of range: `{}` takes whole numbers from 0 to {}", name,
                       limit.count - 1);
  }
  if (misfit.empty()) return {};
  return fmt::format("{}, and `{}` is {}", misfit, name, to_string(dtype));
}

std::optional<Sizes> InputSpec::match(const Sizes& given, DimensionSizes& sizes) const {
  Shape wanted = shape;
  Sizes squeezed = given;
  std::erase_if(wanted, [](const Dim& dim) { return dim.is_one(); });
  std::erase(squeezed, 1);
  const bool matches = bind_dimensions(shape, given, sizes) ||
                       bind_dimensions(wanted, squeezed, sizes) ||
                       (wanted.size() == 1 && bind_dimensions(wanted, {product(given)}, sizes));
  Sizes result;
  for (const Dim& dim : shape) {
    if (!dim.fixed() && !sizes.contains(dim.name)) return std::nullopt;
    result.push_back(dim.fixed() ? dim.size : sizes.at(dim.name));
  }
  if (matches || (squeezed.size() == 1 && squeezed[0] == product(result))) return result;
  return std::nullopt;
}

Error InputSpec::mismatch(std::string_view found, const DimensionSizes& sizes,
                          std::string help) const {
  Diagnostic diagnostic{.message = fmt::format("input `{}` is {}, but {}", name, declared, found),
                        .span = span,
                        .help = std::move(help)};
  for (const Dim& dim : shape) {
    if (dim.fixed() || !sizes.contains(dim.name)) continue;
    diagnostic.notes.push_back(fmt::format("`{}` is {}", dim.name, sizes.at(dim.name)));
  }
  return Error(Diagnostics{diagnostic});
}

std::vector<InputSpec> input_specs(const Network& network, bool targets) {
  const Graph& graph = network.graph;
  std::vector<Value> results;
  results.reserve(graph.outputs.size() + 1);
  for (const Output& output : graph.outputs) results.push_back(output.value);
  std::vector<Value> predictions = results;
  if (network.loss && results.size() > 1) std::erase(predictions, network.loss->value);
  if (network.loss && targets) results.push_back(network.loss->value);
  const std::vector<bool> predicting = nodes_behind(graph, predictions);
  const std::vector<bool> running = nodes_behind(graph, results);

  std::map<size_t, InputSpec> by_position;
  for (const Node* node : graph.nodes_of("input")) {
    const std::string& name = (*node)["name"].text();
    const TensorType& type = graph.type(node->outputs[0]);
    const size_t position = graph.position(node->outputs[0]);
    const bool is_batched = type.rank() > 0 && type.shape[0].name == batch_name;
    if (name.starts_with(':') || (!is_batched && !running[position])) continue;
    const Span span = node->provenance.origin ? node->provenance.origin->span : Span{};
    if (!is_batched) {
      throw Error(
          fmt::format("input `{}` is {}, so it cannot be read from data", name, to_string(type)),
          span, "make \"batch\" the first item of its shape");
    }
    const Json& settings = network.data["inputs"][name];
    by_position[position] = {.name = name,
                             .shape = Shape(type.shape.begin() + 1, type.shape.end()),
                             .dtype = type.dtype,
                             .declared = to_string(type),
                             .span = span,
                             .settings = settings.is_object() ? settings.object() : Object(),
                             .is_target = !predicting[position],
                             .is_wanted = running[position]};
  }
  study_uses(graph, running, by_position);

  std::vector<InputSpec> specs;
  for (InputSpec& spec : std::views::values(by_position)) {
    // Only a loss has a label to ignore; this finds labels where the loss is itself the output.
    spec.is_target |= std::ranges::any_of(
        spec.limits, [](const IndexLimit& limit) { return limit.ignored.has_value(); });
    for (const InputSpec& other : std::views::values(by_position)) {
      inherit_augmentation(spec, other);
    }
    specs.push_back(spec);
  }
  return specs;
}

std::vector<std::string> setting_texts(const Json& setting) {
  if (setting.is_text()) return {setting.text()};
  std::vector<std::string> texts;
  if (setting.is_null()) return texts;
  for (const Json& item : setting.list()) texts.push_back(item.text());
  return texts;
}

std::string listed_names(const std::vector<std::string>& names) {
  return quoted_list({names.begin(), names.end()}, "and");
}

}  // namespace dagweft

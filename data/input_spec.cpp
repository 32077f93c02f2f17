#include <dagweft/data/input_spec.hpp>

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include <dagweft/data/arrays/stored_array.hpp>
#include <dagweft/data/augment.hpp>
#include <dagweft/data/input_uses.hpp>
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
        dim.fixed() ? dim.size : bound.emplace(dim.name(), given[axis]).first->second;
    if (size != given[axis] || size == 0) return false;
  }
  sizes = std::move(bound);
  return true;
}

}  // namespace

bool InputSpec::is_yes_or_no() const {
  return loss_of_shares && loss_of_shares->traits.loss == LossKind::binary;
}

std::string InputSpec::described_input() const {
  const Json& name = settings[settings["mask_of"].is_text() ? "mask_of" : "length_of"];
  return name.is_text() ? name.text() : "";
}

bool InputSpec::is_single() const { return std::ranges::all_of(shape, &Dim::is_one); }

std::vector<std::string> InputSpec::stated_categories() const {
  if (!settings["values"].is_object()) return setting_texts(settings["classes"]);
  std::vector<std::string> names;
  for (const Member& value : settings["values"].object()) names.push_back(value.key);
  return names;
}

bool InputSpec::takes_scaling_of(const FittedInput& inherited) const {
  return !inherited.scaling.empty() && settings["mean"].is_null() && settings["std"].is_null();
}

std::vector<std::string> InputSpec::embeddings_at(int64_t place) const {
  std::vector<std::string> weights;
  for (const IndexLimit& limit : limits) {
    if (!limit.covers(place)) continue;
    if (limit.embedding.empty()) return {};
    weights.push_back(limit.embedding);
  }
  return weights;
}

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
    if (!dim.fixed() && !sizes.contains(dim.name())) return std::nullopt;
    result.push_back(dim.fixed() ? dim.size : sizes.at(dim.name()));
  }
  if (matches || (squeezed.size() == 1 && squeezed[0] == product(result))) return result;
  return std::nullopt;
}

Error InputSpec::mismatch(std::string_view found, const DimensionSizes& sizes,
                          std::string help) const {
  Diagnostic diagnostic{.message = fmt::format("input `{}` is {}, but {}", name, declared, found),
                        .span = span,
                        .help = std::move(help),
                        .code = Code::data_mismatch};
  for (const Dim& dim : shape) {
    if (dim.fixed() || !sizes.contains(dim.name())) continue;
    diagnostic.notes.push_back(fmt::format("`{}` is {}", dim.name(), sizes.at(dim.name())));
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

  // Only a GAN's losses read its real samples, but those are no labels.
  const bool is_gan =
      !network.losses.empty() &&
      std::ranges::any_of(graph.nodes_of(OpId::row_draws), [&](const Node* draws) -> bool {
        return predicting[graph.position(draws->outputs[0])];
      });

  std::map<size_t, InputSpec> by_position;
  for (const Node* node : graph.nodes_of(OpId::input)) {
    const std::string& name = node->name();
    const TensorType& type = graph.type(node->outputs[0]);
    const size_t position = graph.position(node->outputs[0]);
    const bool is_batched = type.rank() > 0 && type.shape[0].name() == batch_name;
    if (name.starts_with(':') || (!is_batched && !running[position])) continue;
    const Span span = node->provenance.origin ? node->provenance.origin->span : Span{};
    if (!is_batched) {
      throw Error(
          fmt::format("input `{}` is {}, so it cannot be read from data", name, to_string(type)),
          span, "make \"batch\" the first item of its shape");
    }
    const Json& settings = network.data["inputs"][name];
    by_position[position] = {
        .name = name,
        .shape = Shape(type.shape.begin() + 1, type.shape.end()),
        .dtype = type.dtype,
        .declared = to_string(type),
        .span = span,
        .settings = settings.is_object() ? settings.object() : Object(),
        .is_target = !predicting[position] && (!is_gan || type.dtype != DType::float32),
        .is_wanted = running[position]};
  }
  study_uses(network, running, by_position);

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

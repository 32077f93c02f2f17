#include <dagweft/interop/import/declarations.hpp>

#include <algorithm>
#include <cmath>

#include <dagweft/ir/op.hpp>

namespace dagweft::importer {
namespace {

/// A longer constant goes into the weights file.
constexpr int64_t most_listed_elements = 16;

bool holds_nan(const Known& values) {
  return std::ranges::any_of(values.reals, [](float value) { return std::isnan(value); });
}

Json written_element(const Tensor& tensor, int64_t index) {
  if (is_real(tensor.type)) return written_real(tensor.known->reals[index]);
  const int64_t value = tensor.known->integers[index];
  return tensor.type == ElementType::boolean ? Json(value != 0) : Json(value);
}

/// A number takes its type from the tensors beside it, and adds no axes to the result.
bool can_be_number(const Step& step, const Tensor& operand) {
  if (!operand.number() || holds_nan(*operand.known) || operand.type == ElementType::boolean ||
      !find_op(step.op)->traits.elementwise || operand.number() == INT32_MIN) {
    return false;
  }
  return std::ranges::any_of(step.inputs, [&](const Tensor& other) {
    return !other.number() && other.rank() >= operand.rank() &&
           (is_real(operand.type) || dtype_of(other.type) == DType::int32);
  });
}

bool is_uniform(const auto& values) {
  return std::ranges::adjacent_find(values, std::not_equal_to()) == values.end();
}

bool has_weight(const Step& owner, const Weight& weight) {
  return std::ranges::any_of(owner.weights, [&](const Weight& own) {
    const Tensor& a = own.values;
    const Tensor& b = weight.values;
    return own.name == weight.name && a.source == b.source && a.shape == b.shape &&
           (a.known == b.known || *a.known == *b.known);
  });
}

}  // namespace

Json Declarations::operand(const Step& step, size_t index, const std::string& reader) {
  const Tensor& tensor = step.inputs[index];
  if (can_be_number(step, tensor)) return written_element(tensor, 0);
  std::string& name = declared_[{tensor.known.get(), values_of(tensor.shape)}];
  if (name.empty()) name = declare(tensor, reader);
  return name;
}

std::string Declarations::declare(const Tensor& tensor, const std::string& reader) {
  const std::string source = is_made_up(tensor.source) ? "" : path_from(tensor.source);
  // PyTorch's newer exporter stores its constants as initializers too, under such names.
  const bool is_learned = tensor.is_weight() && !tensor.source.starts_with("val_");
  std::string name = names_.take(
      source.empty() ? path_from(reader) + (is_learned ? ".learned" : ".constant") : source);
  Object settings = {{"shape", written(tensor.shape)}};
  if (!is_real(tensor.type)) settings.set("dtype", to_string(dtype_of(tensor.type)));
  const Known& values = *tensor.known;
  const bool is_one_value = is_uniform(values.reals) && is_uniform(values.integers);
  if (is_learned || holds_nan(values) || (!is_one_value && values.size() > most_listed_elements)) {
    keep(name, tensor);
  } else if (is_one_value) {
    settings.set("value", written_element(tensor, 0));
  } else {
    Json::List& listed = settings.set("value", Json::List()).list();
    for (int64_t index = 0; index < values.size(); ++index)
      listed.push_back(written_element(tensor, index));
  }
  (is_learned ? parameters : constants).push_back({name, std::move(settings)});
  return name;
}

std::string Declarations::share_or_keep(const Step& step, const std::string& layer) {
  if (step.weights.empty()) return "";
  const std::string& source = step.weights[0].values.source;
  const auto [found, is_new] = owners_.emplace(source, std::pair(&step, layer));
  const auto& [owner, owner_name] = found->second;
  const auto is_owners = [&](const Weight& weight) { return has_weight(*owner, weight); };
  if (!is_new && !source.empty() && std::ranges::all_of(step.weights, is_owners)) return owner_name;
  for (const auto& [name, values] : step.weights) keep(fmt::format("{}.{}", layer, name), values);
  return "";
}

void Declarations::keep(const std::string& name, const Tensor& tensor) {
  budget_.spend(tensor.known->size());
  weights[name] = {values_of(tensor.shape), dtype_of(tensor.type), tensor.known};
}

Array KnownWeight::to_array() const {
  if (dtype == DType::float32) return {shape, values->reals};
  return {shape, {values->integers.begin(), values->integers.end()}, dtype};
}

}  // namespace dagweft::importer

#include <dagweft/interop/import/declarations.hpp>

#include <algorithm>
#include <cmath>

namespace dagweft::importer {
namespace {

/// A longer constant goes into the weights file.
constexpr int64_t most_listed_elements = 16;

bool holds_nan(const ConstantValue& values) {
  return std::ranges::any_of(values.reals, [](float value) { return std::isnan(value); });
}

Json written_element(const ImportedTensor& tensor, int64_t index) {
  if (is_real(tensor.type)) return written_real(tensor.known->reals[index]);
  const int64_t value = tensor.known->integers[index];
  return tensor.type == ElementType::boolean ? Json(value != 0) : Json(value);
}

/// Whether the operand can be written as a literal, which takes its type from the other operands
/// and adds no axes to the result.
bool can_be_number(const Step& step, const ImportedTensor& operand) {
  if (!operand.number() || holds_nan(*operand.known) || operand.type == ElementType::boolean ||
      !traits_of(step.op).elementwise || operand.number() == INT32_MIN) {
    return false;
  }
  return std::ranges::any_of(step.inputs, [&](const ImportedTensor& other) {
    return !other.number() && other.rank() >= operand.rank() &&
           (is_real(operand.type) || dtype_of(other.type) == DType::int32);
  });
}

/// A buffer keeps its original name only if it also keeps its shape and order.
std::string own_name(const ImportedTensor& tensor) {
  const bool is_whole = !tensor.path().empty() && tensor.order == Order::same &&
                        tensor.shape == lengths_of(tensor.sources[0]->shape);
  return is_whole ? path_from(tensor.path()) : "";
}

}  // namespace

Json Declarations::operand(const Step& step, size_t index, const std::string& reader) {
  const ImportedTensor& tensor = step.inputs[index];
  if (can_be_number(step, tensor)) return written_element(tensor, 0);
  std::string& name = declared_[{tensor.known.get(), values_of(tensor.shape)}];
  if (name.empty()) name = add_constant(tensor, reader);
  return name;
}

std::string Declarations::add_constant(const ImportedTensor& tensor, const std::string& reader) {
  const std::string own = own_name(tensor);
  std::string name = names_.take(own.empty() ? path_from(reader) + ".constant" : own);
  // The model's own buffers stay with its weights, as they do in PyTorch.
  const bool is_buffer = !own.empty() && is_real(tensor.type) && tensor.sources[0]->is_original;
  Object settings = {{"shape", written(tensor.shape)}};
  if (!is_real(tensor.type)) settings.set("dtype", to_string(dtype_of(tensor.type)));
  const ConstantValue& values = *tensor.known;
  const bool is_one_value = values.is_uniform();
  if (is_buffer || holds_nan(values) || (!is_one_value && values.size() > most_listed_elements)) {
    keep(name, tensor);
  } else if (is_one_value) {
    settings.set("value", written_element(tensor, 0));
  } else {
    Json::List& listed = settings.set("value", Json::List()).list();
    for (int64_t index = 0; index < values.size(); ++index)
      listed.push_back(written_element(tensor, index));
  }
  constants.push_back({name, std::move(settings)});
  return name;
}

void Declarations::add_parameter(const std::string& name, const OnnxTensor& stored) {
  Object settings = {{"shape", stored.shape}};
  if (stored.role == Role::frozen) settings.set("trainable", false);
  parameters.push_back({name, std::move(settings)});
  budget_.spend(stored.values->size());
  weights[name] = {stored.shape, DType::float32, stored.values};
}

void Declarations::add_weights(const Step& layer, const std::string& name) {
  for (const Weight& weight : layer.weights) keep(name + "." + weight.name, weight.values);
}

void Declarations::keep(const std::string& name, const ImportedTensor& tensor) {
  budget_.spend(tensor.known->size());
  weights[name] = {values_of(tensor.shape), dtype_of(tensor.type), tensor.known};
}

Array KnownWeight::to_array() const {
  if (dtype == DType::float32) return {shape, values->reals};
  return {shape, {values->integers.begin(), values->integers.end()}, dtype};
}

}  // namespace dagweft::importer

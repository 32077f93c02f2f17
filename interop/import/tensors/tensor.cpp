#include <dagweft/interop/import/tensors/tensor.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include <dagweft/interop/import/limits.hpp>
#include <dagweft/interop/import/tensors/movement.hpp>
#include <dagweft/ir/model/limits.hpp>
#include <dagweft/ir/op.hpp>

namespace dagweft::importer {

void require_possible(const Lengths& shape) {
  if (std::ssize(shape) > max_rank) refuse("makes a tensor over the limit of {} axes", max_rank);
  Sizes fixed;
  for (const SymInt& length : shape) {
    if (length.fixed()) fixed.push_back(length.value());
  }
  const auto is_length = [](int64_t size) { return size >= 0 && size <= max_elements; };
  if (std::ranges::all_of(fixed, is_length) && product(fixed) <= max_elements) return;
  refuse("makes a tensor of {}, which is negative or over the limit of {} elements",
         to_string(shape), max_elements);
}

int64_t ImportedTensor::axis(int64_t index) const {
  if (index < -rank() || index >= rank()) refuse("finds no axis {} in {}", index, to_string(shape));
  return index < 0 ? index + rank() : index;
}

bool ImportedTensor::is_empty() const { return std::ranges::count(shape, SymInt(0)) > 0; }

bool ImportedTensor::learns() const { return std::ranges::any_of(sources, &OnnxTensor::learns); }

bool ImportedTensor::can_be_weight() const {
  if (!is_constant()) return false;
  if (sources.empty()) return builder->constants_may_learn;
  return learns() || std::ranges::count(sources, Role::constant, &OnnxTensor::role) == 0;
}

bool ImportedTensor::is_fixed_at(double value) const {
  return is_constant() && !can_be_weight() && known->number(0) == value && known->is_uniform();
}

std::string_view ImportedTensor::path() const {
  return sources.size() == 1 ? sources[0]->path : std::string_view();
}

std::optional<double> ImportedTensor::number() const {
  if (!is_constant() || known->size() != 1 || learns()) return std::nullopt;
  return known->number(0);
}

const Step* ImportedTensor::made_by(OpId op, size_t as_output) const {
  return step && step->origin && output == as_output && step->op == op ? step : nullptr;
}

Traits ImportedTensor::traits() const {
  return step && made_by(step->op) ? traits_of(step->op) : Traits();
}

const Traits& traits_of(OpId op) { return find_op(name_of(op))->traits; }

bool ImportedTensor::is(const ImportedTensor& other) const {
  return step == other.step && output == other.output && known == other.known &&
         sources == other.sources && shape == other.shape;
}

ImportedTensor Builder::input(std::string name, ElementType type, Lengths shape) {
  require_possible(shape);
  steps_.push_back(
      {.op = OpId::input, .shape = shape, .index = steps_.size(), .input_name = std::move(name)});
  return {.builder = this, .type = type, .shape = std::move(shape), .step = &steps_.back()};
}

ImportedTensor Builder::parameter(const OnnxTensor& stored) {
  ImportedTensor tensor = input(stored.name, stored.type, lengths_of(stored.shape));
  steps_.back().parameter = &stored;
  return tensor;
}

ImportedTensor Builder::emit(Step step, ElementType type, Lengths shape) {
  if (std::ranges::count(shape, SymInt(0)) > 0) return known(type, std::move(shape), {});
  require_possible(shape);
  size_ += 1 + step.inputs.size();
  if (size_ > max_steps) refuse("takes the model past the limit of {} nodes and links", max_steps);
  for (ImportedTensor& input : step.inputs) input = operand(input);
  for (const Weight& weight : step.weights) {
    if (!weight.values.is_constant()) refuse("needs its weights to be constants");
  }
  if (!step.origin) step.origin = origin;
  step.shape = shape;
  step.index = steps_.size();
  steps_.push_back(std::move(step));
  return {.builder = this, .type = type, .shape = std::move(shape), .step = &steps_.back()};
}

ImportedTensor Builder::operand(const ImportedTensor& tensor) {
  if (tensor.is_empty()) refuse("reads a tensor with no elements, {}", to_string(tensor.shape));
  if (tensor.type == ElementType::float64) refuse("is not supported on double");
  if (!tensor.known) return tensor;
  budget.spend(std::ssize(tensor.known->integers));
  for (const int64_t value : tensor.known->integers) {
    if (!std::in_range<int32_t>(value)) refuse("computes with {}, which does not fit int32", value);
  }
  if (tensor.is_constant()) return tensor;

  ImportedTensors elements;
  for (int64_t index = 0; index < tensor.known->size(); ++index) {
    ConstantValue one;
    one.append(*tensor.known, index);
    const Lengths shape(tensor.rank() == 0 ? 0 : 1, 1);
    elements.push_back(filled(shape, known(tensor.type, {}, std::move(one))));
  }
  return reshape(concat(elements, 0), tensor.shape);
}

ImportedTensor Builder::known(ElementType type, Lengths shape, ConstantValue values) {
  require_possible(shape);
  return {.builder = this,
          .type = type,
          .shape = std::move(shape),
          .known = std::make_shared<const ConstantValue>(std::move(values))};
}

ImportedTensor Builder::scalar(ElementType type, double value) {
  ConstantValue one;
  is_real(type) ? one.append_real(value, type) : one.integers.push_back(whole_number(value));
  return known(type, {}, std::move(one));
}

ImportedTensor Builder::whole(const SymInt& value) { return reshape(vector({value}), {}); }

ImportedTensor Builder::vector(const Lengths& values) {
  ConstantValue elements;
  for (const SymInt& value : values) elements.append(value, ElementType::int64);
  return known(ElementType::int64, {std::ssize(values)}, std::move(elements));
}

std::optional<SymInt> Builder::common(const SymInt& a, const SymInt& b) {
  const SymInt difference = a - b;
  if (difference.fixed()) return difference == 0 ? std::optional(a) : std::nullopt;
  if (a == 0 || b == 0) return std::nullopt;
  if (const auto root = root_of(difference)) settled.insert(*root);
  return b.fixed() ? b : a;
}

ImportedTensor emit(Step step, Lengths shape) {
  const ImportedTensor first = step.inputs.at(0);
  return first.builder->emit(std::move(step), first.type, std::move(shape));
}

Json written_real(double value) {
  if (std::isnan(value)) refuse("has NaN where a number is needed");
  const std::string digits = fmt::format("{}", static_cast<float>(value));
  double shortest = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), shortest);
  // Those digits must also survive being read as a double first, and not pass the largest float.
  const bool survives = static_cast<float>(shortest) == static_cast<float>(value) &&
                        std::abs(shortest) <= std::numeric_limits<float>::max();
  return survives ? shortest : double{static_cast<float>(value)};
}

}  // namespace dagweft::importer

#include <algorithm>
#include <utility>

#include <dagweft/interop/import/limits.hpp>
#include <dagweft/interop/import/ops/rule.hpp>

namespace dagweft::importer {
namespace {

/// More than any op needs: the parts of a split are the most.
constexpr int64_t longest_list = 10'000;

[[noreturn]] void refuse_attribute(std::string_view attribute, std::string_view kind) {
  refuse("needs its attribute `{}` to be {}", attribute, kind);
}

bool is_small_integer(const Json& value) {
  return value.is_integer() && std::in_range<int32_t>(value.integer());
}

bool is_list_of(const Json& value, auto is_item) {
  return value.is_list() && std::ranges::all_of(value.list(), is_item);
}

}  // namespace

Use::Use(Builder& target, const OnnxNode& written, int64_t version, ImportedTensors inputs)
    : builder(target),
      node(written),
      opset(version),
      inputs_(std::move(inputs)),
      was_read_(inputs_.size()) {}

const ImportedTensor& Use::input(size_t index) const {
  if (!has(index)) refuse("lacks its input {}", index);
  was_read_[index] = true;
  return inputs_[index];
}

ImportedTensors Use::all_inputs() const {
  ImportedTensors all = {x()};
  for (size_t index = 1; index < size(); ++index) all.push_back(input(index));
  return all;
}

const ImportedTensor& Use::known(size_t index, std::string_view role) const {
  if (input(index).known) return input(index);
  refuse("needs its input `{}` to be a constant, or to follow from shapes", role);
}

Lengths Use::lengths(size_t index, std::string_view role) const {
  const ConstantValue& values = *known(index, role).known;
  if (values.size() > longest_list) refuse("has over {} numbers in `{}`", longest_list, role);
  builder.budget.spend(values.size() * cost_of_computing);
  Lengths result;
  for (int64_t at = 0; at < values.size(); ++at) result.push_back(values.length(at));
  return result;
}

SymInt Use::length(size_t index, std::string_view role) const {
  const Lengths all = lengths(index, role);
  if (all.size() != 1) refuse("needs its input `{}` to be one number", role);
  return all[0];
}

void Use::require_all_read() const {
  for (size_t index = 0; index < size(); ++index) {
    if (has(index) && !was_read_[index]) refuse("is not supported with an input {}", index);
  }
}

int64_t Use::integer(std::string_view attribute, std::optional<int64_t> fallback) const {
  if (!has(attribute) && fallback) return *fallback;
  if (!is_small_integer(node.attributes[attribute])) refuse_attribute(attribute, "an int32");
  return node.attributes[attribute].integer();
}

bool Use::flag(std::string_view attribute, bool fallback) const {
  return integer(attribute, int64_t{fallback}) != 0;
}

double Use::number(std::string_view attribute, double fallback) const {
  if (!has(attribute)) return fallback;
  if (!node.attributes[attribute].is_number()) refuse_attribute(attribute, "a number");
  return node.attributes[attribute].number();
}

std::string Use::text(std::string_view attribute, std::string_view fallback) const {
  if (!has(attribute)) return std::string(fallback);
  if (!node.attributes[attribute].is_text()) refuse_attribute(attribute, "text");
  return node.attributes[attribute].text();
}

Sizes Use::integers(std::string_view attribute, Sizes fallback) const {
  if (!has(attribute)) return fallback;
  if (!is_list_of(node.attributes[attribute], &Json::is_integer)) {
    refuse_attribute(attribute, "a list of integers");
  }
  return node.attributes[attribute].integers();
}

std::vector<double> Use::numbers(std::string_view attribute) const {
  if (!is_list_of(node.attributes[attribute], &Json::is_number)) {
    refuse_attribute(attribute, "a list of numbers");
  }
  return node.attributes[attribute].numbers();
}

Lengths Use::listed(std::string_view name, size_t index) const {
  if (!has(name) && has(index)) return lengths(index, name);
  const Sizes values = integers(name);
  if (std::ssize(values) > longest_list) refuse("has over {} numbers in `{}`", longest_list, name);
  return lengths_of(values);
}

Sizes sorted_axes(const ImportedTensor& x, Sizes axes) {
  for (int64_t& axis : axes) axis = x.axis(axis);
  std::ranges::sort(axes);
  if (std::ranges::adjacent_find(axes) != axes.end()) refuse("is given an axis twice");
  return axes;
}

ImportedTensor tensor_of(Builder& builder, const OnnxTensor& stored) {
  if (!stored.values) refuse("has a tensor that {}", stored.fault);
  return {.builder = &builder,
          .type = stored.type,
          .shape = lengths_of(stored.shape),
          .known = stored.values};
}

}  // namespace dagweft::importer

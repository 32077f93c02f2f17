#include <dagweft/interop/import/ops/rule.hpp>

#include <algorithm>
#include <ranges>

#include <dagweft/support/field.hpp>

namespace dagweft::importer {
namespace {

std::vector<std::string_view> parts_between(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (const auto part : std::views::split(text, separator))
    parts.emplace_back(part.begin(), part.end());
  return parts;
}

bool is_among(const Json& value, std::string_view choices) {
  const std::vector<std::string_view> allowed = parts_between(choices, '|');
  const auto is_allowed = [&](const Json& item) {
    return std::ranges::count(allowed, item.is_text() ? item.text() : to_string(item)) > 0;
  };
  return value.is_list() ? std::ranges::all_of(value.list(), is_allowed) : is_allowed(value);
}

bool takes_type(Takes takes, ElementType type) {
  switch (takes) {
    case Takes::floats: return type == ElementType::float32;
    case Takes::numbers: return is_computed(type) && type != ElementType::boolean;
    case Takes::truths: return type == ElementType::boolean;
    case Takes::held: return is_held(type);
    case Takes::any: return true;
  }
  return false;
}

}  // namespace

const Rule* find_rule(std::string_view op) {
  static const std::map<std::string_view, Rule> rules = [] {
    std::map<std::string_view, Rule> all;
    for (const auto family :
         {activation_rules, arithmetic_rules, attention_rules, convolution_rules, creation_rules,
          indexing_rules, loss_rules, normalization_rules, padding_rules, pooling_rules,
          product_rules, recurrent_rules, reduction_rules, resizing_rules, shape_rules}) {
      for (const Rule& rule : family()) all.emplace(rule.op, rule);
    }
    return all;
  }();
  const auto found = rules.find(op);
  return found == rules.end() ? nullptr : &found->second;
}

std::vector<std::string> attribute_faults(const Rule& rule, const OnnxNode& node) {
  std::map<std::string_view, std::string_view> honoured;
  honoured["consumed_inputs"];  // The first opset's hint for reusing memory.
  for (const std::string_view entry : parts_between(rule.attributes, ' ')) {
    const size_t equals = entry.find('=');
    honoured[entry.substr(0, equals)] =
        equals == std::string_view::npos ? "" : entry.substr(equals + 1);
  }
  std::vector<std::string> faults;
  for (const Member& attribute : node.attributes) {
    const auto found = honoured.find(attribute.key);
    if (found == honoured.end()) {
      faults.push_back(fmt::format("is not supported with the attribute `{}`", attribute.key));
    } else if (!found->second.empty() && !is_among(attribute.value, found->second)) {
      faults.push_back(fmt::format("is not supported with `{}` set to {}", attribute.key,
                                   describe(attribute.value)));
    }
  }
  return faults;
}

void require_types(const Rule& rule, const ImportedTensors& inputs) {
  const bool computes = rule.takes != Takes::held && rule.takes != Takes::any;
  for (const ImportedTensor& input : inputs) {
    // Constant doubles are worked out at once. A step that reads one is refused.
    if (input.type == ElementType::float64 && input.is_constant()) continue;
    const bool is_later = &input != inputs.data();
    if (!input ||
        (is_later && computes ? is_computed(input.type) : takes_type(rule.takes, input.type)))
      continue;
    refuse("is not supported on {}", to_string(input.type));
  }
}

}  // namespace dagweft::importer

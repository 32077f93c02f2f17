#include <dagweft/interop/import/dimensions.hpp>

#include <algorithm>

#include <dagweft/interop/import/naming.hpp>
#include <dagweft/ir/formula.hpp>
#include <dagweft/ir/model/sections.hpp>
#include <dagweft/support/text.hpp>

namespace dagweft::importer {
namespace {

constexpr size_t longest_word = 64;

/// Placeholders such as `?` and `None` do not name a dimension.
bool is_named(const Json& dim) {
  return dim.is_text() && dim.text() != "?" && dim.text() != "None" && dim.text() != "-1";
}

bool mentions_batch(const std::string& name) {
  return lower_case(name).find(batch_name) != std::string::npos;
}

std::string word_from(std::string name) {
  name.resize(std::min(name.size(), longest_word));
  std::ranges::replace_if(name, [](unsigned char c) { return !std::isalnum(c); }, '_');
  return is_word(name) ? name : "_" + name;
}

/// A dimension that varies. Those without a name are told apart by their place.
struct Variable {
  std::string name;
  const Json* unnamed = nullptr;
  auto operator<=>(const Variable& other) const = default;
};

Variable variable_of(const Json& dim) {
  return is_named(dim) ? Variable{dim.text()} : Variable{"", &dim};
}

std::optional<Variable> batch_among(const std::vector<const OnnxInput*>& inputs) {
  std::optional<Variable> best;
  int best_claim = 0;
  for (const OnnxInput* input : inputs) {
    for (const Json& dim : items_of(input->shape)) {
      if (dim.is_integer()) continue;
      const Variable variable = variable_of(dim);
      const int claim = (variable.name == batch_name ? 4 : 0) +
                        (mentions_batch(variable.name) ? 2 : 0) +
                        (&dim == input->shape.list().data() ? 1 : 0);
      if (claim > best_claim) best = variable;
      best_claim = std::max(best_claim, claim);
    }
  }
  return best;
}

}  // namespace

InputShapes::InputShapes(const std::vector<const OnnxInput*>& inputs) {
  UniqueNames names;
  std::map<Variable, std::string> words;
  if (const auto batch = batch_among(inputs)) words[*batch] = names.take(std::string(batch_name));
  for (const OnnxInput* input : inputs) {
    Lengths& shape = shapes_.emplace_back();
    for (const Json& dim : items_of(input->shape)) {
      if (dim.is_integer()) {
        shape.emplace_back(dim.integer());
        continue;
      }
      std::string& word = words[variable_of(dim)];
      if (word.empty()) {
        word = names.take(word_from(
            is_named(dim) ? dim.text() : input->name + "_" + std::to_string(shape.size())));
      }
      shape.push_back(SymInt::named(word));
    }
  }
}

void InputShapes::settle(const std::map<std::string, SymInt>& settled) {
  for (Lengths& shape : shapes_) {
    for (SymInt& length : shape) {
      while (settled.contains(length.word())) length = settled.at(length.word());
    }
  }
}

}  // namespace dagweft::importer

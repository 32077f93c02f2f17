#include <dagweft/interop/import/lengths.hpp>

#include <fmt/ranges.h>

#include <algorithm>

namespace dagweft::importer {

std::optional<std::pair<std::string, SymInt>> root_of(const SymInt& value) {
  const SymInt reduced = value.without_common_factors();
  const std::vector<SymInt::Term>& terms = reduced.terms();
  const auto is_name = [](const SymInt::Term& term) {
    return std::abs(term.coefficient) == 1 && term.factors.size() == 1 &&
           term.factors[0]->kind == SymInt::Atom::Kind::name;
  };
  if (terms.empty() || !std::ranges::all_of(terms, is_name)) return std::nullopt;
  const std::string& first = terms.front().factors[0]->text;
  const std::string& last = terms.back().factors[0]->text;
  if (terms.size() == 2 && reduced.offset() == 0 && terms[0].coefficient != terms[1].coefficient) {
    if (last == batch_name) return std::pair(first, SymInt::named(last));
    return std::pair(last, SymInt::named(first));
  }
  const int64_t size = -reduced.offset() * terms[0].coefficient;
  if (terms.size() > 1 || size < 1) return std::nullopt;
  return std::pair(first, SymInt(size));
}

SymInt product_of(std::span<const SymInt> lengths) {
  SymInt result = 1;
  for (const SymInt& length : lengths) result = result * length;
  return result;
}

Lengths lengths_of(const Sizes& sizes) { return {sizes.begin(), sizes.end()}; }

bool all_fixed(const Lengths& lengths) { return std::ranges::all_of(lengths, &SymInt::fixed); }

Sizes values_of(const Lengths& lengths) {
  Sizes sizes;
  for (const SymInt& length : lengths) sizes.push_back(length.value());
  return sizes;
}

std::string to_string(const Lengths& lengths) {
  std::vector<std::string> texts;
  for (const SymInt& length : lengths) texts.push_back(to_string(length));
  return fmt::format("[{}]", fmt::join(texts, ", "));
}

Json written(const SymInt& length) {
  return length.fixed() ? Json(length.value()) : Json(to_string(length));
}

Json written(const Lengths& lengths) {
  Json::List items;
  for (const SymInt& length : lengths) items.push_back(written(length));
  return items;
}

}  // namespace dagweft::importer

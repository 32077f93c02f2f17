// A table of predictions as Python's values.

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "binding.hpp"

namespace dagweft::python {
namespace {

using Kind = PredictedColumn::Kind;

/// Only if it is written as that number is, so that a code such as `007` stays a text.
template <class Number>
std::optional<Number> number_spelt(const std::string& text) {
  Number number{};
  std::from_chars(text.data(), text.data() + text.size(), number);
  return fmt::to_string(number) == text && std::isfinite(number) ? std::optional(number)
                                                                 : std::nullopt;
}

bool is_true(const std::string& text) { return text == "true" || text == "True" || text == "TRUE"; }

bool is_truth_value(const std::string& text) {
  return is_true(text) || text == "false" || text == "False" || text == "FALSE";
}

using Conversion = nb::object (*)(const std::string& text);

/// Classes and ids are names. Where they all are numbers or truth values, they go back to being
/// those, so that they compare equal to the user's own column.
Conversion conversion_for(const std::vector<std::string>& texts) {
  const auto are_all = [&](auto test) {
    return std::ranges::all_of(texts, [&](const auto& text) { return bool(test(text)); });
  };
  if (are_all(number_spelt<int64_t>))
    return [](const std::string& text) { return nb::cast(*number_spelt<int64_t>(text)); };
  if (are_all(number_spelt<double>))
    return [](const std::string& text) { return nb::cast(*number_spelt<double>(text)); };
  if (are_all(is_truth_value))
    return [](const std::string& text) { return nb::cast(is_true(text)); };
  return [](const std::string& text) { return to_python(std::string_view(text)); };
}

nb::object first_cell(const PredictedColumn& column) {
  const double value = column.values.at(0);
  if (column.kind == Kind::number) return nb::float_(value);
  if (std::isnan(value)) return nb::none();
  if (column.kind == Kind::integer) return nb::int_(static_cast<int64_t>(value));
  return conversion_for(column.texts)(column.texts[static_cast<size_t>(value)]);
}

nb::object doubles_to_python(std::vector<double> values) {
  using Doubles = std::vector<double>;
  auto* const kept = new Doubles(std::move(values));
  const nb::capsule owner(kept, [](void* own) noexcept { delete static_cast<Doubles*>(own); });
  return nb::ndarray<nb::numpy, double>(kept->data(), {kept->size()}, owner).cast();
}

}  // namespace

nb::list columns_to_python(PredictedTable table) {
  nb::list columns;
  for (PredictedColumn& column : table.columns) {
    nb::list meanings;
    const Conversion convert = conversion_for(column.texts);
    for (const std::string& text : column.texts) meanings.append(convert(text));
    columns.append(nb::make_tuple(to_python(std::string_view(column.name)),
                                  column.kind == Kind::number,
                                  doubles_to_python(std::move(column.values)), meanings));
  }
  return columns;
}

nb::dict row_to_python(const PredictedTable& table) {
  nb::dict row;
  for (const PredictedColumn& column : table.columns) {
    if (column.values.size() != 1) {
      throw Error(Code::usage, "this model predicts several rows from one", {},
                  "pass a list of rows, or a data frame");
    }
    row[to_python(std::string_view(column.name))] = first_cell(column);
  }
  return row;
}

}  // namespace dagweft::python

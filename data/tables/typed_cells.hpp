#pragma once

#include <cmath>
#include <concepts>

#include <fmt/format.h>

#include <dagweft/data/tables/table.hpp>

// From values in memory to cells.

namespace dagweft {

template <class T>
inline constexpr CellType cell_type_of =
    std::same_as<T, float> ? CellType::float32 : CellType::number;

/// NaN is missing. An infinity, or an integer that a double would round, is kept as its text.
template <class T>
void add_typed(T value, ColumnBuilder& cells) {
  const auto number = static_cast<double>(value);
  if (std::abs(number) < (std::integral<T> ? 0x1p53 : INFINITY)) {
    cells.add(TableCell::of_number(number));
  } else {
    std::isnan(number) ? cells.add({}) : cells.add_text(fmt::to_string(value));
  }
}

inline void add_spelt(std::string_view text, bool as_text, ColumnBuilder& cells) {
  as_text ? void(cells.add_text(text)) : cells.add_written(text);
}

}  // namespace dagweft

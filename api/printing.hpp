#pragma once

#include <ostream>

#include <dagweft/api/module.hpp>

namespace dagweft {

template <class T, class... Types>
concept AnyOf = (std::same_as<T, Types> || ...);

/// As `to_string` gives it.
template <class T>
  requires AnyOf<T, Array, DType, Dim, Shape, TensorType, Json, Object> ||
           std::derived_from<T, Module>
std::ostream& operator<<(std::ostream& out, const T& value) {
  return out << to_string(value);
}

inline std::ostream& operator<<(std::ostream& out, const Diagnostics& diagnostics) {
  return out << render(diagnostics);
}

}  // namespace dagweft

#pragma once

#include <concepts>

#include <dagweft/ir/expr.hpp>

// What the structs in `prims.hpp` are made of. A member takes a C++ value, and holds it as a node
// does.

namespace dagweft::prim {

template <class T>
Json stored(const T& value) {
  if constexpr (std::same_as<T, Dim> || std::same_as<T, Shape>) {
    return to_json(value);
  } else if constexpr (std::is_enum_v<T>) {
    return to_string(value);
  } else {
    return value;
  }
}

/// Leaving one out does not compile.
template <class T>
struct Required {
  template <std::convertible_to<T> Given = T>
  Required(const Given& value) : json(stored<T>(value)) {}

  Json json;
};

/// One that is left out gets the op's default.
template <class T>
struct Optional {
  Optional() = default;
  template <std::convertible_to<T> Given = T>
  Optional(const Given& value) : json(stored<T>(value)) {}

  Json json;
};

}  // namespace dagweft::prim

namespace dagweft {

template <class Prim>
  requires std::same_as<decltype(Prim::id), const OpId>
Expr emit(const Prim& op, const Exprs& inputs) {
  return emit(Prim::id, inputs, op);
}

template <class Prim>
  requires std::same_as<decltype(Prim::id), const OpId>
Exprs emit_all(Graph& graph, const Prim& op, const Exprs& inputs = {}) {
  return emit_all(graph, Prim::id, inputs, op);
}

}  // namespace dagweft

#pragma once

#include <deque>

#include <dagweft/lsp/analysis/var_flow.hpp>

namespace dagweft::lsp {

/// Something that a model gives a name.
struct Symbol {
  enum class Kind { tensor, var, block, dimension };

  Kind kind;
  std::string_view name;
  /// Its name without the quotes. Where the name is not written, the node or the block instead.
  Span definition;
  const Scope* scope = nullptr;  ///< In which it is defined.
  const Entry* entry = nullptr;  ///< Of a tensor.
  const Member* var = nullptr;
  const Scope* block = nullptr;
  bool is_named = true;  ///< False for `relu_0`, and for a block's `input`.
};

/// A name, or a part of a text, that stands for a symbol.
struct Mention {
  Span span;
  size_t symbol;
};

/// Of a model with all the blocks that it takes from other files.
struct SymbolTable {
  std::deque<Symbol> symbols;         ///< In the order written.
  std::vector<Mention> mentions;      ///< Without the definitions.
  std::vector<std::string> patterns;  ///< Those of `train`.
};

/// `scopes` are a model's and all within it, each before those that it holds.
SymbolTable find_symbols(const std::vector<const Scope*>& scopes, const VarFlow& flow);

}  // namespace dagweft::lsp

#pragma once

#include <dagweft/runtime/array_source.hpp>
#include <dagweft/support/diagnostic.hpp>

namespace dagweft {

struct LoadOptions {
  std::string source_name = "the weights";  ///< For messages.
  /// Nodes, blocks or single weights, by path or pattern, that keep their initial values, whatever
  /// the source holds.
  std::vector<std::string> fresh;
  /// Takes whatever fits and reports nothing, for weights that outlast an edit of their model.
  bool partial = false;
};

struct WeightMatch {
  ArraySource usable;
  Diagnostics diagnostics;
};

/// Compares the arrays that a source offers with the weights that a model wants. An unused array is
/// a warning, and a missing or misshapen one an error. Throws an Error for an unknown fresh name.
WeightMatch match_weights(const std::vector<ArrayEntry>& wanted, ArraySource offered,
                          const LoadOptions& options);

/// Whether the weight is the one of that path, or belongs to the node or block of that path.
bool is_under(std::string_view weight, std::string_view path);
/// Likewise, for paths and for patterns such as `*.bias`.
bool matches_any(const std::string& weight, const std::vector<std::string>& patterns);

std::string shape_mismatch(const ArrayEntry& wanted, const Sizes& given);

}  // namespace dagweft

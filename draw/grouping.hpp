#pragma once

#include <dagweft/ir/model/network.hpp>

// Arranges a network's layers in a tree in which no level is too long to draw.

namespace dagweft {

enum class BranchKind {
  leaf,
  block,    ///< The user's, or nodes whose names start alike.
  repeat,   ///< The user's, or such groups that are numbered and equal.
  section,  ///< A stretch of a long level.
};

struct Branch {
  BranchKind kind = BranchKind::block;
  std::optional<size_t> part;  ///< Empty for what the user did not declare.
  /// What it is grouped by: its path, or that of a parameter's or a constant's first reader.
  std::string_view name;
  size_t first_part = 0;   ///< Where it stands among the parts.
  size_t last_reader = 0;  ///< The last part to read anything in it.
  std::vector<Branch> children;
};

/// Between the levels of a name.
inline constexpr std::string_view name_separators = "./";

/// The whole model, as a block. Refers to the network.
Branch group_parts(const Network& network);

}  // namespace dagweft

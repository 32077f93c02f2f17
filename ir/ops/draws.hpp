#pragma once

#include <array>
#include <bit>
#include <string_view>

#include <dagweft/support/random.hpp>

// The inputs behind draws that stay random in inference. Each row of them is a 64-bit key, as two
// int32.

namespace dagweft {

/// A key for each sample, so that its draws do not depend on the batch that it is in.
inline constexpr std::string_view row_keys_input = ":row_keys";
/// One key, for draws that have no batch axis.
inline constexpr std::string_view call_key_input = ":call_key";

/// The key of one row of a `row_draws`, from the node's key and that row of its input.
constexpr uint64_t key_of_row(uint64_t node_key, int32_t first, int32_t second) {
  return derive_key(node_key, std::bit_cast<uint64_t>(std::array{first, second}));
}

}  // namespace dagweft

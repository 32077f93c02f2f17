#pragma once

#include <string_view>

// The inputs behind draws that stay random in inference. Each row of them is a 64-bit key, as two
// int32.

namespace dagweft {

/// A key for each sample, so that its draws do not depend on the batch that it is in.
inline constexpr std::string_view row_keys_input = ":row_keys";
/// One key, for draws that have no batch axis.
inline constexpr std::string_view call_key_input = ":call_key";

}  // namespace dagweft

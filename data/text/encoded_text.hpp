#pragma once

#include <cstdint>
#include <vector>

namespace dagweft {

/// A text or a pair of texts, as a model reads it.
struct EncodedText {
  std::vector<int32_t> ids;
  std::vector<int32_t> type_ids;  ///< Which text of a pair each token counts to.
  bool is_truncated = false;
};

}  // namespace dagweft

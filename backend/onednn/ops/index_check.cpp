#include <dagweft/backend/onednn/ops/index_check.hpp>

#include <fmt/format.h>

#include <dagweft/backend/onednn/kernels/copies.hpp>

namespace dagweft::onednn {

void IndexCheck::operator()(const int32_t* indices, int64_t count) const {
  if (all_below(std::span(indices, count), range_.count)) return;
  for (const int32_t index : std::span(indices, count)) {
    if ((index >= 0 && index < range_.count) || index == range_.ignored) continue;
    const Origin origin = origin_ ? *origin_ : Origin{.path = "a node"};
    throw Error(Code::execution,
                fmt::format("`{}` got the index {}, but takes only 0 to {}", origin.path, index,
                            range_.count - 1),
                origin.span);
  }
}

}  // namespace dagweft::onednn

#pragma once

#include <dagweft/ir/types.hpp>

namespace dagweft {

/// Fills some rows of a program's input by calling `read(place)`, which writes them as a dataset
/// does.
template <class Read>
void fill_rows(const TensorType& /*type*/, int64_t /*rows*/, void* destination, const Read& read) {
  read(destination);
}

}  // namespace dagweft

#pragma once

#include <algorithm>
#include <vector>

#include <dagweft/ir/types.hpp>

namespace dagweft {

/// Fills some rows of a program's input by calling `read(place)`, which writes them as a dataset
/// does. A dataset gives a bool as an int32, and a program takes it as one byte.
template <class Read>
void fill_rows(const TensorType& type, int64_t rows, void* destination, const Read& read) {
  if (type.dtype != DType::boolean) return read(destination);
  thread_local std::vector<int32_t> wide;
  int64_t count = rows;
  for (const Dim& dim : std::span(type.shape).subspan(1)) count *= dim.size;
  wide.resize(count);
  read(wide.data());
  std::ranges::transform(wide, static_cast<uint8_t*>(destination),
                         [](int32_t value) { return value != 0; });
}

}  // namespace dagweft

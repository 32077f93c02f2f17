#pragma once

#include <dagweft/data/arrays/formats.hpp>

namespace dagweft {

inline Array read_npy(const std::filesystem::path& file) {
  const StoredArray stored = open_array(file);
  return stored.to_array(stored.element().dtype());
}

inline void write_npy(std::ostream& out, const Array& array) {
  write_npy_header(out, {"", array.shape(), array.dtype()});
  write_elements(out, array);
}

}  // namespace dagweft

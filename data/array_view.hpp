#pragma once

#include <dagweft/ir/array.hpp>

namespace dagweft {

/// How one element is stored.
struct Element {
  enum class Kind { boolean, unsigned_integer, signed_integer, floating, bfloat };

  Kind kind = Kind::floating;
  int bytes = 4;
  bool big_endian = false;

  /// The type that it becomes unless another is asked for.
  DType dtype() const;
  bool is_byte() const { return kind == Kind::unsigned_integer && bytes == 1; }
};

/// A dense array that the caller holds. Its elements are converted only as they are read.
struct ArrayView {
  const void* elements = nullptr;
  Sizes shape;
  Element element = {};
  bool is_column_major = false;

  /// A copy. Throws an Error that starts with `name` if an integer does not fit.
  Array to_array(const std::string& name) const;
};

using ArrayViews = std::map<std::string, ArrayView, std::less<>>;

}  // namespace dagweft

#pragma once

#include <string>

namespace dagweft::interop {

/// The types of ONNX's elements, under the numbers that its files give them.
enum class ElementType {
  undefined = 0,
  float32 = 1,
  uint8 = 2,
  int8 = 3,
  uint16 = 4,
  int16 = 5,
  int32 = 6,
  int64 = 7,
  boolean = 9,
  float16 = 10,
  float64 = 11,
  uint32 = 12,
  uint64 = 13,
  bfloat16 = 16,
};

/// ONNX's own name for it, such as `float16`. It may be a type that is not listed above.
std::string to_string(ElementType type);

}  // namespace dagweft::interop

#pragma once

#include <string>

#include <dagweft/ir/types.hpp>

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
  string = 8,
  boolean = 9,
  float16 = 10,
  float64 = 11,
  uint32 = 12,
  uint64 = 13,
  bfloat16 = 16,
};

/// ONNX's own name for it, such as `float16`. It may be a type that is not listed above.
std::string to_string(ElementType type);
/// `undefined` if there is none of that name.
ElementType element_type_named(std::string_view name);

bool is_real(ElementType type);
/// Whether dagweft computes in it. For int64 it uses int32.
bool is_computed(ElementType type);
/// Whether one of our types holds its values exactly, so that they can be moved, compared and cast.
bool is_held(ElementType type);
DType dtype_of(ElementType type);
ElementType element_type(DType dtype);

/// The prefix of the keys in a model's `metadata` that give an input's or output's type in ONNX
/// files. The port's name follows it.
inline constexpr std::string_view port_type_prefix = "dagweft.type.";
/// In a file's metadata, what `export` records so that an import trains as the model did.
inline constexpr std::string_view training_key = "dagweft.training";
/// In the metadata of a file that takes a table's raw columns, the kind of each.
inline constexpr std::string_view columns_key = "dagweft.columns";

}  // namespace dagweft::interop

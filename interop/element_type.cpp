#include <dagweft/interop/element_type.hpp>

#include <onnx/onnx_pb.h>

#include <dagweft/support/text.hpp>

namespace dagweft::interop {

std::string to_string(ElementType type) {
  const std::string name = lower_case(onnx::TensorProto::DataType_Name(static_cast<int>(type)));
  return name.empty() ? "unknown" : name;
}

ElementType element_type_named(std::string_view name) {
  for (int number = 1; number <= onnx::TensorProto::DataType_MAX; ++number) {
    if (const auto type = static_cast<ElementType>(number); to_string(type) == name) return type;
  }
  return ElementType::undefined;
}

bool is_real(ElementType type) {
  using enum ElementType;
  return type == float32 || type == float16 || type == bfloat16 || type == float64;
}

bool is_computed(ElementType type) {
  using enum ElementType;
  return type == float32 || type == int32 || type == int64 || type == boolean;
}

bool is_held(ElementType type) {
  using enum ElementType;
  return is_computed(type) || type == float16 || type == bfloat16 || type == int8 ||
         type == uint8 || type == int16 || type == uint16 || type == uint32;
}

DType dtype_of(ElementType type) {
  if (is_real(type)) return DType::float32;
  return type == ElementType::boolean ? DType::boolean : DType::int32;
}

ElementType element_type(DType dtype) {
  if (dtype == DType::float32) return ElementType::float32;
  return dtype == DType::int32 ? ElementType::int32 : ElementType::boolean;
}

}  // namespace dagweft::interop

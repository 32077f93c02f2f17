#include <dagweft/interop/element_type.hpp>

#include <onnx/onnx_pb.h>

namespace dagweft::interop {

std::string to_string(ElementType type) {
  std::string name = onnx::TensorProto::DataType_Name(static_cast<int>(type));
  for (char& letter : name) letter = static_cast<char>(std::tolower(letter));
  return name.empty() ? "unknown" : name;
}

}  // namespace dagweft::interop

find_package(ONNX REQUIRED)

dagweft_library(dagweft_interop)
target_link_libraries(dagweft_interop
  PUBLIC dagweft_train
  PRIVATE ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)

find_package(ONNX REQUIRED)

dagweft_library(dagweft_interop)
dagweft_embed(dagweft_interop pretrained_table pretrained/architectures.json)
target_link_libraries(dagweft_interop
  PUBLIC dagweft_runtime
  PRIVATE ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)
# Under ThreadSanitizer, protobuf's headers add a member to each message, which libonnx lacks.
target_compile_options(dagweft_interop PRIVATE -fno-sanitize=thread)

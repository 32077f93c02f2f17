# Any build compiles the fuzzers, so that they keep up with the code. Only Clang can link them.
dagweft_folder(unused)

function(dagweft_fuzz_objects target source)
  add_library(${target} OBJECT ${source})
  dagweft_configure(${target})
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF)
  target_compile_options(${target} PRIVATE -O0)
  target_compile_definitions(${target} PRIVATE DAGWEFT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
endfunction()

dagweft_fuzz_objects(dagweft_fuzz_harness support/harness.cpp)
dagweft_fuzz_objects(dagweft_fuzz_json support/json_mutator.cpp)
dagweft_fuzz_objects(dagweft_fuzz_protobuf support/onnx_mutator.cpp)
find_package(ONNX REQUIRED)
target_link_libraries(dagweft_fuzz_protobuf PUBLIC ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)

add_custom_target(fuzzers)

# The fuzzer in `name`.cpp, which links the libraries that follow.
function(dagweft_fuzzer name)
  dagweft_fuzz_objects(dagweft_fuzz_${name} ${name}.cpp)
  if(NOT DAGWEFT_FUZZ)
    return()
  endif()
  add_executable(fuzz_${name})
  add_dependencies(fuzzers fuzz_${name})
  dagweft_configure(fuzz_${name})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  target_link_libraries(fuzz_${name} PRIVATE dagweft_fuzz_${name} dagweft_fuzz_harness dagweft_data_readers ${ARGN})
endfunction()

dagweft_fuzzer(checkpoint dagweft_train dagweft_fuzz_json)
dagweft_fuzzer(expression)
dagweft_fuzzer(idx)
dagweft_fuzzer(lsp dagweft_lsp dagweft_fuzz_json)
dagweft_fuzzer(model dagweft_train dagweft_fuzz_json)
dagweft_fuzzer(numpy)
dagweft_fuzzer(onnx dagweft_interop dagweft_fuzz_protobuf)
dagweft_fuzzer(safetensors dagweft_fuzz_json)
dagweft_fuzzer(table)
dagweft_fuzzer(tokenizer dagweft_fuzz_json)
find_package(ZLIB REQUIRED)
dagweft_fuzzer(workbook ZLIB::ZLIB)

if(DAGWEFT_FUZZ)
  # Only these read users' files. Tracing the backend too would slow its tests for nothing.
  foreach(library dagweft_support dagweft_ir dagweft_data dagweft_data_readers dagweft_runtime
      dagweft_interop dagweft_lsp dagweft_train)
    target_compile_options(${library} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
  target_compile_options(dagweft_data PRIVATE -fsanitize=alignment,pointer-overflow)
endif()

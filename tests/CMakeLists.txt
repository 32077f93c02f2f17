find_package(Arrow REQUIRED)
find_package(doctest REQUIRED)
find_package(ONNX REQUIRED)
find_package(OpenMP REQUIRED)
find_package(Parquet REQUIRED)
find_package(ZLIB REQUIRED)

dagweft_folder(sources)
add_executable(dagweft_tests ${sources})
dagweft_configure(dagweft_tests)
target_link_libraries(dagweft_tests PRIVATE dagweft_api dagweft_backend dagweft_c dagweft_data dagweft_draw
  Arrow::arrow_shared doctest::doctest Parquet::parquet_shared ONNX::onnx ONNX::onnx_proto OpenMP::OpenMP_CXX protobuf::libprotobuf ZLIB::ZLIB)
# Tests spend their time in the libraries; optimizing them would only slow the build.
target_compile_options(dagweft_tests PRIVATE -O0)
set_property(SOURCE paths.cpp PROPERTY COMPILE_DEFINITIONS
  DAGWEFT_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  DAGWEFT_BIN_DIR="${PROJECT_BINARY_DIR}/bin"
  DAGWEFT_MPIEXEC="$<$<TARGET_EXISTS:dagweft_mpi>:${MPIEXEC_EXECUTABLE}>")
# Under Clang, doctest would name tests by their lines, which clash in a unity file.
target_compile_definitions(dagweft_tests PRIVATE $<$<CXX_COMPILER_ID:Clang>:DOCTEST_COUNTER=__COUNTER__>)
set_source_files_properties(main.cpp paths.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_dependencies(dagweft_tests dagweft_cli example_predict example_ranks)

# The tests of the pool, the executor and serving once more, with no more than they need. This is all
# that CI builds under ThreadSanitizer.
add_executable(dagweft_thread_tests EXCLUDE_FROM_ALL main.cpp
  backend/onednn/bands_test.cpp backend/onednn/dispatcher_test.cpp backend/onednn/executor_test.cpp
  backend/onednn/schedule_test.cpp backend/onednn/schedules.cpp
  ops/trial.cpp paths.cpp runtime/c_threads_test.cpp support/thread_pool_test.cpp)
dagweft_configure(dagweft_thread_tests)
target_link_libraries(dagweft_thread_tests PRIVATE dagweft_backend dagweft_c doctest::doctest
  OpenMP::OpenMP_CXX)
target_compile_options(dagweft_thread_tests PRIVATE -O0)
target_compile_definitions(dagweft_thread_tests PRIVATE $<$<CXX_COMPILER_ID:Clang>:DOCTEST_COUNTER=__COUNTER__>)
set_target_properties(dagweft_thread_tests PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

add_test(NAME all COMMAND dagweft_tests)
# The folders that are left out do not test the kernels.
add_test(NAME all_on_avx2 COMMAND dagweft_tests --test-case-exclude=mpi:*
  --source-file-exclude=*/tests/data/*,*/tests/draw/*,*/tests/ir/*,*/tests/limits/*,*/tests/support/*)
set_tests_properties(all_on_avx2 PROPERTIES ENVIRONMENT ONEDNN_MAX_CPU_ISA=AVX2)

# For the reason that interop/CMakeLists.txt gives.
set_source_files_properties(interop/import/onnx_text.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)

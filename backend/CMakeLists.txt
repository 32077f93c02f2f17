find_package(dnnl 3 REQUIRED)
find_package(hwy REQUIRED)
find_package(OpenMP REQUIRED)
find_package(xbyak REQUIRED)

dagweft_library(dagweft_backend)
target_link_libraries(dagweft_backend
  PUBLIC dagweft_ir dagweft_support
  PRIVATE DNNL::dnnl hwy::hwy OpenMP::OpenMP_CXX $<BUILD_INTERFACE:xbyak::xbyak>)

# Kernels are built for AVX2, AVX-512 and the baseline. Each further target would add to the build's
# time, and none to the speed of f32 code.
target_compile_definitions(dagweft_backend PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL|HWY_AVX3_ZEN4|HWY_AVX3_SPR|HWY_AVX10_2|HWY_ALL_SVE)")
file(GLOB kernels CONFIGURE_DEPENDS onednn/kernels/*.cpp)
set_source_files_properties(${kernels} onednn/loop/loop.cpp
  onednn/executor/dispatcher.cpp onednn/executor/executor.cpp onednn/executor/runners.cpp
  onednn/primitives/blocked_gemm.cpp onednn/primitives/descriptors.cpp onednn/primitives/gemm.cpp
  PROPERTIES
  COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O2>
  SKIP_UNITY_BUILD_INCLUSION ON)
# The formulas bring names such as `exp` into scope, and Xbyak is a large header.
set_source_files_properties(onednn/loop/formulas.cpp onednn/loop/machine_code.cpp
  onednn/primitives/gemm_panel.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

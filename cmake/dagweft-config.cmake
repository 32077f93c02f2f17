# The libraries are static, so a program links all that they use. oneDNN's package needs C.
include(CMakeFindDependencyMacro)
enable_language(C)
foreach(package fmt nlohmann_json dnnl hwy OpenMP Arrow Parquet ONNX PNG Threads ZLIB)
  find_dependency(${package})
endforeach()

include("${CMAKE_CURRENT_LIST_DIR}/dagweft-targets.cmake")

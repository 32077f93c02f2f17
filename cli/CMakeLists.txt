find_package(CLI11 REQUIRED)

dagweft_folder(sources)
add_executable(dagweft_cli ${sources})
dagweft_configure(dagweft_cli)
set_target_properties(dagweft_cli PROPERTIES OUTPUT_NAME dagweft)
target_link_libraries(dagweft_cli PRIVATE dagweft_api dagweft_lsp CLI11::CLI11)
# Parsing arguments and printing take no time, and optimizing CLI11 takes long.
target_compile_options(dagweft_cli PRIVATE -O0)

include(../cmake/lazy_loading.cmake)
if(DAGWEFT_LAZY_LOADING)
  foreach(package IN ITEMS Arrow dnnl JPEG ONNX Parquet PNG TIFF)
    find_package(${package} REQUIRED)
  endforeach()
  dagweft_load_lazily(dagweft_cli kernels LIBRARIES DNNL::dnnl)
  dagweft_load_lazily(dagweft_cli topology LIBRARIES ${HWLOC_LIBRARY})
  dagweft_load_lazily(dagweft_cli media LIBRARIES JPEG::JPEG PNG::PNG TIFF::TIFF
    ${SNDFILE_LIBRARY} ${SOXR_LIBRARY} ${WEBP_DEMUX_LIBRARY} ${WEBP_LIBRARY})
  dagweft_load_lazily(dagweft_cli interop CODE dagweft_interop)
  dagweft_load_lazily(dagweft_cli parquet CODE dagweft_parquet)

  # The program holds and exports all our other code, for the modules to call.
  get_property(folders GLOBAL PROPERTY DAGWEFT_FOLDER_TARGETS)
  list(REMOVE_ITEM folders dagweft_interop dagweft_parquet)
  list(TRANSFORM folders REPLACE ".+" "$<TARGET_OBJECTS:\\0>")
  target_link_libraries(dagweft_cli PRIVATE ${folders})
  target_link_options(dagweft_cli PRIVATE LINKER:--export-dynamic-symbol=*7dagweft*)
  target_compile_definitions(dagweft_cli PRIVATE DAGWEFT_LAZY_LOADING)
  set_target_properties(dagweft_cli PROPERTIES
    BUILD_RPATH "$ORIGIN" INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
endif()

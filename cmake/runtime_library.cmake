# `dagweft::runtime`: libdagweft_runtime, which exports the C API and holds only what that reaches.
set(symbols "${CMAKE_CURRENT_LIST_DIR}/runtime_symbols.map")
add_library(dagweft_runtime_shared SHARED)
add_library(dagweft::runtime ALIAS dagweft_runtime_shared)
target_link_libraries(dagweft_runtime_shared PRIVATE dagweft_c)
target_include_directories(dagweft_runtime_shared INTERFACE
  "$<BUILD_INTERFACE:${DAGWEFT_INCLUDE_DIR}>")
# The pool's threads last as long as the process, so their code must never be unloaded.
target_link_options(dagweft_runtime_shared PRIVATE
  "LINKER:--version-script=${symbols}" LINKER:--as-needed LINKER:-z,nodelete)
set_target_properties(dagweft_runtime_shared PROPERTIES
  OUTPUT_NAME dagweft_runtime
  EXPORT_NAME runtime
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LINK_DEPENDS "${symbols}"
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin"
  INSTALL_RPATH_USE_LINK_PATH ON)

install(TARGETS dagweft_runtime_shared EXPORT dagweft
  INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(FILES runtime/c/dagweft.h DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/dagweft")

# Its paths start from its own folder, so that the install can be moved.
file(RELATIVE_PATH to_headers "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file("${CMAKE_CURRENT_LIST_DIR}/dagweft.pc" dagweft.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/dagweft.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

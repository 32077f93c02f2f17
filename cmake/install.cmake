# `cmake --install`: the program, the schema, and the libraries for `find_package(dagweft)`.
include(CMakePackageConfigHelpers)

set(folders ir backend data train draw interop api)
list(TRANSFORM folders PREPEND dagweft_ OUTPUT_VARIABLE libraries)
set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/dagweft")

set_target_properties(dagweft_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS dagweft_cli)
install(TARGETS ${libraries} EXPORT dagweft-targets
  INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(EXPORT dagweft-targets DESTINATION "${package_dir}")
install(DIRECTORY ${folders} DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/dagweft"
  FILES_MATCHING PATTERN "*.hpp")
install(FILES api/dagweft.hpp DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/dagweft")
install(FILES schemas/model.schema.json DESTINATION "${CMAKE_INSTALL_DATADIR}/dagweft")

write_basic_package_version_file(dagweft-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/dagweft-config.cmake "${PROJECT_BINARY_DIR}/dagweft-config-version.cmake"
  DESTINATION "${package_dir}")

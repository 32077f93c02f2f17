# `cmake --install`: the program with its completions and the schema, and the library with its
# headers and its CMake package. The result can be moved.
include(CMakePackageConfigHelpers)

function(dagweft_install_completions shell folder name)
  set(script "${PROJECT_BINARY_DIR}/completions.${shell}")
  add_custom_command(OUTPUT "${script}"
    COMMAND dagweft_cli completions ${shell} > "${script}"
    DEPENDS dagweft_cli)
  add_custom_target(dagweft_completions_${shell} ALL DEPENDS "${script}")
  install(FILES "${script}" DESTINATION "${CMAKE_INSTALL_DATADIR}/${folder}" RENAME ${name})
endfunction()

if(TARGET dagweft_cli)
  set_target_properties(dagweft_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS dagweft_cli)
  install(FILES schemas/model.schema.json DESTINATION "${CMAKE_INSTALL_DATADIR}/dagweft")
  if(NOT CMAKE_CROSSCOMPILING)
    dagweft_install_completions(bash bash-completion/completions dagweft)
    dagweft_install_completions(zsh zsh/site-functions _dagweft)
    dagweft_install_completions(fish fish/vendor_completions.d dagweft.fish)
  endif()
endif()

foreach(header IN LISTS DAGWEFT_PUBLIC_HEADERS)
  file(REAL_PATH "${DAGWEFT_INCLUDE_DIR}/dagweft/${header}" file)
  cmake_path(GET header PARENT_PATH folder)
  install(FILES "${file}" DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/dagweft/${folder}")
endforeach()

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/dagweft")
set_target_properties(dagweft PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS dagweft EXPORT dagweft INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(EXPORT dagweft NAMESPACE dagweft:: FILE dagweftConfig.cmake DESTINATION "${package_dir}")
write_basic_package_version_file(dagweftConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/dagweftConfigVersion.cmake" DESTINATION "${package_dir}")

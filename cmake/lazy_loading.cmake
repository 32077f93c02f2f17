# Loading every library that some command needs would take most of a short command's time. So the
# program calls the heavy ones through stubs, which load them on the first call. The stubs are
# x86-64 assembly; elsewhere, and under the sanitizers, the program links those libraries as usual.
include(CMakeDependentOption)
cmake_dependent_option(DAGWEFT_LAZY_LOADING "Let the program load heavy libraries on first use" ON
  "CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64;NOT CMAKE_CXX_FLAGS MATCHES -fsanitize" OFF)

# Adds the module `libdagweft_lazy_NAME.so`, and gives `program` a stub for each of its functions.
# It holds either the CODE of one of our targets, which may call back into the program, or nothing
# but its need for some C LIBRARIES. Even those get a module, because packagers follow what a file
# links and not what it opens.
function(dagweft_load_lazily program name)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" CODE LIBRARIES)
  set(module dagweft_lazy_${name})
  if(arg_CODE)
    add_library(${module} MODULE $<TARGET_OBJECTS:${arg_CODE}>)
    get_target_property(needed ${arg_CODE} LINK_LIBRARIES)
    list(FILTER needed EXCLUDE REGEX "^dagweft_")
    target_link_libraries(${module} PRIVATE ${needed})
    target_link_options(${module} PRIVATE LINKER:--as-needed)
    set(providers $<TARGET_FILE:${module}>)
  else()
    file(CONFIGURE OUTPUT empty.c CONTENT "")
    add_library(${module} MODULE empty.c)
    target_link_libraries(${module} PRIVATE ${arg_LIBRARIES})
    target_link_options(${module} PRIVATE LINKER:--no-as-needed)
    list(TRANSFORM arg_LIBRARIES REPLACE ".*::.*" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE providers)
  endif()
  set_target_properties(${module} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin"
    INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ${module} LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}")

  set(script "${PROJECT_SOURCE_DIR}/cmake/lazy_stubs.cmake")
  add_custom_command(OUTPUT ${module}.cpp
    COMMAND "${CMAKE_COMMAND}" "-DNM=${CMAKE_NM}" "-DPROVIDERS=${providers}"
      -DMODULE=$<TARGET_FILE_NAME:${module}> -DOUTPUT=${module}.cpp -P "${script}"
    DEPENDS ${module} "${script}"
    COMMENT "Writing the stubs of ${module}"
    VERBATIM)
  target_sources(${program} PRIVATE ${module}.cpp)
endfunction()

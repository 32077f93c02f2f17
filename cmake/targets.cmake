# Sources include <dagweft/ir/...>, as installed programs do, so no bare `ir/` is ever on an include
# path. Links in the build tree give the folders that prefix.
set(DAGWEFT_INCLUDE_DIR "${PROJECT_BINARY_DIR}/include")
file(MAKE_DIRECTORY "${DAGWEFT_INCLUDE_DIR}/dagweft")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# The language level, warnings and include path that all of the project's code shares.
function(dagweft_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF
    CXX_SCAN_FOR_MODULES OFF
    UNITY_BUILD_MODE GROUP
    POSITION_INDEPENDENT_CODE ON
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${DAGWEFT_INCLUDE_DIR}>")
  # Designated initializers leave out the members whose defaults serve.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers
    -fno-semantic-interposition $<$<BOOL:${DAGWEFT_WERROR}>:-Werror>)
  # Packages list far more libraries than are called, and each slows every lookup of a symbol.
  target_link_options(${target} PRIVATE LINKER:--as-needed)
  target_link_libraries(${target} PRIVATE fmt::fmt)
endfunction()

# Makes the current folder includable as <dagweft/FOLDER/...> and lists its sources in `result`.
function(dagweft_folder result)
  get_filename_component(folder "${CMAKE_CURRENT_SOURCE_DIR}" NAME)
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}" "${DAGWEFT_INCLUDE_DIR}/dagweft/${folder}" SYMBOLIC)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  # That folder is a module of its own.
  list(FILTER sources EXCLUDE REGEX "/backend/mpi/[^/]*$")
  # A unity build compiles each folder as one file. Most of a small file's time goes to its headers,
  # and with fixed groups a clash of local names shows at once, to whoever causes it.
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH group)
    cmake_path(RELATIVE_PATH group BASE_DIRECTORY "${PROJECT_SOURCE_DIR}")
    string(MAKE_C_IDENTIFIER "${group}" group)
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP "${group}")
  endforeach()
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# A static library that is a part of the shared one. Its sources follow its name.
function(dagweft_library_of target)
  add_library(${target} STATIC ${ARGN})
  dagweft_configure(${target})
  set_property(GLOBAL APPEND PROPERTY DAGWEFT_FOLDER_TARGETS ${target})
endfunction()

# The same, of every source under the current folder.
function(dagweft_library target)
  dagweft_folder(sources)
  dagweft_library_of(${target} ${sources})
endfunction()

# Compiles the files that match the patterns into the target, so that it needs none at run time.
# They are what `const EmbeddedFiles& dagweft::NAME()` returns.
function(dagweft_embed target name)
  file(GLOB files CONFIGURE_DEPENDS ${ARGN})
  set(script "${PROJECT_SOURCE_DIR}/cmake/embed.cmake")
  add_custom_command(OUTPUT ${name}.cpp
    COMMAND "${CMAKE_COMMAND}" "-DFILES=${files}" -DFUNCTION=${name} -DOUTPUT=${name}.cpp
      -P "${script}"
    DEPENDS ${files} "${script}"
    COMMENT "Embedding ${name}"
    VERBATIM)
  target_sources(${target} PRIVATE ${name}.cpp)
endfunction()

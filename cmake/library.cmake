# `dagweft::dagweft`: every folder's code as one shared library. What it depends on stays inside, so
# a program that links it needs no other package, and may use its own versions of header libraries.
get_property(folders GLOBAL PROPERTY DAGWEFT_FOLDER_TARGETS)
list(TRANSFORM folders REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)

include(cmake/public_headers.cmake)
dagweft_public_headers(DAGWEFT_PUBLIC_HEADERS)
set(symbols "${PROJECT_BINARY_DIR}/symbols.map")
dagweft_write_symbols("${symbols}" "${DAGWEFT_PUBLIC_HEADERS}")

add_library(dagweft SHARED ${objects})
add_library(dagweft::dagweft ALIAS dagweft)
dagweft_configure(dagweft)
target_link_libraries(dagweft PRIVATE ${folders})
target_link_options(dagweft PRIVATE
  "LINKER:--version-script=${symbols}" LINKER:-Bsymbolic-functions)
# The pool's threads last as long as the process, so their code must never be unloaded.
target_link_options(dagweft PRIVATE LINKER:-z,nodelete)
# Where the dependencies bring their own C++ library, as conda's do, an older compiler's lacks some
# of its symbols. A program from such a compiler must load theirs instead.
target_link_options(dagweft INTERFACE "$<INSTALL_INTERFACE:LINKER:--allow-shlib-undefined>")
cmake_path(SET dependencies NORMALIZE "${fmt_DIR}/../..")
if(EXISTS "${dependencies}/libstdc++.so.6" AND NOT dependencies MATCHES "^/(usr/)?lib")
  set(is_as_new "$<AND:$<CXX_COMPILER_ID:GNU>,\
$<VERSION_GREATER_EQUAL:$<CXX_COMPILER_VERSION>,${CMAKE_CXX_COMPILER_VERSION}>>")
  target_link_options(dagweft INTERFACE
    "$<INSTALL_INTERFACE:$<$<NOT:${is_as_new}>:LINKER:-rpath$<COMMA>${dependencies}>>")
endif()
# The headers hold inline code and layouts, so a program is built anew for each minor release.
set_target_properties(dagweft PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LINK_DEPENDS "${symbols}"
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

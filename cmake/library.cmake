# `dagweft::dagweft`: every folder's code as one shared library. What it depends on stays inside, so
# a program that links it needs no other package, and may use its own versions of header libraries.
get_property(folders GLOBAL PROPERTY DAGWEFT_FOLDER_TARGETS)
list(TRANSFORM folders REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
set(symbols "${CMAKE_CURRENT_LIST_DIR}/symbols.map")

add_library(dagweft SHARED ${objects})
add_library(dagweft::dagweft ALIAS dagweft)
dagweft_configure(dagweft)
target_link_libraries(dagweft PRIVATE ${folders})
target_link_options(dagweft PRIVATE
  "LINKER:--version-script=${symbols}" LINKER:-Bsymbolic-functions)
# An older compiler's C++ library lacks symbols that the one in a conda environment has at run time.
target_link_options(dagweft INTERFACE "$<INSTALL_INTERFACE:LINKER:--allow-shlib-undefined>")
# The headers hold inline code and layouts, so a program is built anew for each minor release.
set_target_properties(dagweft PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LINK_DEPENDS "${symbols}"
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

dagweft_library(dagweft_draw)
target_link_libraries(dagweft_draw PUBLIC dagweft_ir PRIVATE dagweft_support)

# Graphviz runs as a program, so commands that draw nothing do not pay for loading it. The one
# found here needs no PATH; without one, or once it is gone, the PATH is searched.
find_program(DAGWEFT_DOT_PROGRAM dot)
set_source_files_properties(graphviz.cpp PROPERTIES
  COMPILE_DEFINITIONS DAGWEFT_DOT_PROGRAM="${DAGWEFT_DOT_PROGRAM}")

# The pages' markup, styles and scripts are part of the library, so it needs no file at run time.
file(GLOB assets CONFIGURE_DEPENDS pages/*.html pages/*.css pages/*.js)
add_custom_command(OUTPUT page_assets.cpp
  COMMAND "${CMAKE_COMMAND}" "-DFILES=${assets}" -DOUTPUT=page_assets.cpp
    -P "${CMAKE_CURRENT_SOURCE_DIR}/pages/embed.cmake"
  DEPENDS ${assets} pages/embed.cmake
  COMMENT "Embedding the pages' files"
  VERBATIM)
target_sources(dagweft_draw PRIVATE page_assets.cpp)

dagweft_library(dagweft_draw)
target_link_libraries(dagweft_draw PUBLIC dagweft_ir PRIVATE dagweft_support)

# Graphviz runs as a program, so commands that draw nothing do not pay for loading it. The one
# found here needs no PATH; without one, or once it is gone, the PATH is searched.
find_program(DAGWEFT_DOT_PROGRAM dot)
set_source_files_properties(dot_program.cpp PROPERTIES
  COMPILE_DEFINITIONS DAGWEFT_DOT_PROGRAM="${DAGWEFT_DOT_PROGRAM}")

dagweft_embed(dagweft_draw page_assets pages/*.html pages/*.css pages/*.js)

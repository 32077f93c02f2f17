find_package(CLI11 REQUIRED)

dagweft_folder(sources)
add_executable(dagweft_cli ${sources})
dagweft_configure(dagweft_cli)
set_target_properties(dagweft_cli PROPERTIES OUTPUT_NAME dagweft)
target_link_libraries(dagweft_cli PRIVATE dagweft_api CLI11::CLI11)
# Parsing arguments and printing take no time, and optimizing CLI11 takes long.
target_compile_options(dagweft_cli PRIVATE -O0)

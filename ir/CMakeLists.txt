find_package(nlohmann_json 3.11 REQUIRED)

dagweft_library(dagweft_ir)
target_link_libraries(dagweft_ir PRIVATE nlohmann_json::nlohmann_json)
set_source_files_properties(version.cpp PROPERTIES
  COMPILE_DEFINITIONS DAGWEFT_VERSION="${PROJECT_VERSION}")

find_package(nlohmann_json 3.11 REQUIRED)
find_package(OpenMP REQUIRED)
find_package(Threads REQUIRED)
find_library(HWLOC_LIBRARY hwloc REQUIRED)

dagweft_library(dagweft_support)
target_link_libraries(dagweft_support PRIVATE nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX Threads::Threads
  ${HWLOC_LIBRARY})

# Threads poll in these between the stages of a step.
set_source_files_properties(teammate.cpp thread_pool.cpp PROPERTIES
  COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O2>)
set_source_files_properties(version.cpp PROPERTIES
  COMPILE_DEFINITIONS DAGWEFT_VERSION="${PROJECT_VERSION}")

find_library(XXHASH_LIBRARY xxhash REQUIRED)

dagweft_library(dagweft_train)
target_link_libraries(dagweft_train
  PUBLIC dagweft_data_readers dagweft_runtime
  PRIVATE dagweft_draw ${XXHASH_LIBRARY} ${CMAKE_DL_LIBS})

# These run for every element of a batch or of a model, so they are vectorized in every build.
set_source_files_properties(metrics/class_accumulator.cpp metrics/regression_accumulator.cpp stepper.cpp
  PROPERTIES COMPILE_OPTIONS -O3)

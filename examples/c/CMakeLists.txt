# This builds as a part of dagweft, and as a project of its own against an installed one.
cmake_minimum_required(VERSION 3.25)
project(predict LANGUAGES C)

if(PROJECT_IS_TOP_LEVEL)
  find_package(dagweft 0.1 REQUIRED)
endif()

add_executable(example_predict predict.c)
target_link_libraries(example_predict PRIVATE dagweft::runtime)
set_target_properties(example_predict PROPERTIES
  C_STANDARD 99
  C_EXTENSIONS OFF
  RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/bin")

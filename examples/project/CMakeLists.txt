# A project of its own that uses dagweft: an installed one, or with -DDAGWEFT_GIT=URL its source.
cmake_minimum_required(VERSION 3.25)
project(train_model LANGUAGES CXX)

if(DAGWEFT_GIT)
  include(FetchContent)
  FetchContent_Declare(dagweft GIT_REPOSITORY "${DAGWEFT_GIT}" GIT_TAG origin/HEAD)
  FetchContent_MakeAvailable(dagweft)
else()
  find_package(dagweft 0.1 REQUIRED)
endif()

foreach(program IN ITEMS train_model custom_op)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE dagweft::dagweft)
endforeach()

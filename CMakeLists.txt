cmake_minimum_required(VERSION 3.25)
project(dagweft VERSION 0.1.0 LANGUAGES C CXX)

option(DAGWEFT_BUILD_TESTS "Build the tests and the C++ examples" ${PROJECT_IS_TOP_LEVEL})
option(DAGWEFT_WERROR "Treat warnings as errors" OFF)
option(DAGWEFT_FUZZ "Link the fuzzers, which needs Clang" OFF)

include(GNUInstallDirs)
include(cmake/targets.cmake)

find_package(fmt REQUIRED)

add_subdirectory(ir)
add_subdirectory(backend)
add_subdirectory(data)
add_subdirectory(draw)
add_subdirectory(interop)
add_subdirectory(train)
add_subdirectory(mpi)
add_subdirectory(api)
add_subdirectory(cli)

include(cmake/install.cmake)

if(DAGWEFT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
  add_subdirectory(examples/cpp)
  add_subdirectory(tools/fuzz)
  add_subdirectory(tools/generate)
endif()

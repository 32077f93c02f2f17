# Linking MPI costs 400 ms at each start, so it is a module that only a launched rank loads.
option(DAGWEFT_MPI "Build the module for training across ranks, if MPI is found" ON)
if(DAGWEFT_MPI)
  find_package(MPI 3 COMPONENTS C)
endif()
if(NOT DAGWEFT_MPI OR NOT MPI_FOUND)
  return()
endif()

add_library(dagweft_mpi MODULE module.cpp)
dagweft_configure(dagweft_mpi)
target_link_libraries(dagweft_mpi PRIVATE MPI::MPI_C)
target_compile_definitions(dagweft_mpi PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
set_target_properties(dagweft_mpi PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin"
  INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS dagweft_mpi LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}")

add_dependencies(dagweft_train dagweft_mpi)

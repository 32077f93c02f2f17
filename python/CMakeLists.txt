# The Python package. `pyproject.toml` installs the component `python` into a wheel.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module Development.SABIModule)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_DIR OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind 3.1 CONFIG REQUIRED)

# In nanobind's split mode, one module serves every Python from 3.11 on.
dagweft_folder(sources)
nanobind_add_module(dagweft_python ${sources}
  BACKEND_MODULE nanobind_backend STABLE_ABI_VERSION 3.11 NB_SUPPRESS_WARNINGS NOMINSIZE)
dagweft_configure(dagweft_python)
target_link_libraries(dagweft_python PRIVATE dagweft_api)
# It exports nothing but its entry point. The pool's threads last as long as the process, so their
# code must never be unloaded.
target_link_options(dagweft_python PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,nodelete)
set_target_properties(dagweft_python PROPERTIES OUTPUT_NAME _core INSTALL_RPATH_USE_LINK_PATH ON)

add_executable(dagweft_python_ops ../tools/generate/python/ops.cpp)
dagweft_configure(dagweft_python_ops)
target_link_libraries(dagweft_python_ops PRIVATE dagweft_ir)
target_compile_options(dagweft_python_ops PRIVATE -O0)
set(generated "${CMAKE_CURRENT_BINARY_DIR}/ops.py" "${CMAKE_CURRENT_BINARY_DIR}/ops.pyi")
add_custom_command(OUTPUT ${generated} COMMAND dagweft_python_ops ${generated}
  DEPENDS dagweft_python_ops COMMENT "Writing the Python functions of the ops" VERBATIM)
add_custom_target(dagweft_wheel_files ALL DEPENDS ${generated} dagweft_python dagweft_cli)

set(for_wheel COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS dagweft_python LIBRARY DESTINATION dagweft ${for_wheel})
install(FILES ${generated} DESTINATION dagweft ${for_wheel})
if(NOT SKBUILD)
  return()
endif()

install(TARGETS dagweft_cli RUNTIME DESTINATION "${SKBUILD_SCRIPTS_DIR}" ${for_wheel})
get_property(modules DIRECTORY ../cli PROPERTY BUILDSYSTEM_TARGETS)
list(FILTER modules INCLUDE REGEX "^dagweft_lazy_")
install(TARGETS ${modules} LIBRARY DESTINATION dagweft/lib ${for_wheel})
# The command finds its modules among this Python's packages, or beside it after `pip --target`.
execute_process(COMMAND "${Python_EXECUTABLE}" -c "from os.path import relpath; \
from sysconfig import get_path; print(relpath(get_path('platlib'), get_path('scripts')), end='')"
  OUTPUT_VARIABLE packages COMMAND_ERROR_IS_FATAL ANY)
set_target_properties(dagweft_cli PROPERTIES
  INSTALL_RPATH "$ORIGIN/../dagweft/lib;$ORIGIN/${packages}/dagweft/lib")

execute_process(COMMAND "${Python_EXECUTABLE}" -c "from importlib.metadata import files; \
print(next(file for file in files('nanobind') if file.name == 'LICENSE').locate(), end='')"
  OUTPUT_VARIABLE licence COMMAND_ERROR_IS_FATAL ANY)
install(FILES "${licence}" DESTINATION "${SKBUILD_METADATA_DIR}/licenses/nanobind" ${for_wheel})

dagweft_folder(sources)
set(c_sources ${sources})
list(FILTER c_sources INCLUDE REGEX "/runtime/c/[^/]*$")
list(REMOVE_ITEM sources ${c_sources})

# Inference links this alone, so it must not come to need Arrow, ONNX or the trainer.
dagweft_library_of(dagweft_runtime ${sources})
target_link_libraries(dagweft_runtime PUBLIC dagweft_backend dagweft_data)

# The C API. cmake/runtime_library.cmake makes a shared library of it.
add_library(dagweft_c OBJECT ${c_sources})
dagweft_configure(dagweft_c)
target_link_libraries(dagweft_c PUBLIC dagweft_runtime)
file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/c/dagweft.h"
  "${DAGWEFT_INCLUDE_DIR}/dagweft/dagweft.h" SYMBOLIC)

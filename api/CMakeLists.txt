dagweft_library(dagweft_api)
target_link_libraries(dagweft_api PUBLIC dagweft_draw dagweft_interop dagweft_train)
file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/dagweft.hpp"
  "${DAGWEFT_INCLUDE_DIR}/dagweft/dagweft.hpp" SYMBOLIC)

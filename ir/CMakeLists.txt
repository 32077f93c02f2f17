dagweft_library(dagweft_ir)
target_link_libraries(dagweft_ir PUBLIC dagweft_support)
dagweft_embed(dagweft_ir standard_blocks "${PROJECT_SOURCE_DIR}/blocks/*.json")

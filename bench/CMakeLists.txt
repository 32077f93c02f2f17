add_executable(dagweft_validate_chain validate_chain.cpp)
dagweft_configure(dagweft_validate_chain)
target_link_libraries(dagweft_validate_chain PRIVATE dagweft_ir)

add_executable(dagweft_loading loading.cpp)
dagweft_configure(dagweft_loading)
target_link_libraries(dagweft_loading PRIVATE dagweft_data)

add_executable(dagweft_one_op one_op.cpp ../tests/ops/trial.cpp)
dagweft_configure(dagweft_one_op)
target_link_libraries(dagweft_one_op PRIVATE dagweft_backend)

add_executable(dagweft_drawing drawing.cpp)
dagweft_configure(dagweft_drawing)
target_link_libraries(dagweft_drawing PRIVATE dagweft_draw)

add_executable(dagweft_endurance endurance.cpp)
dagweft_configure(dagweft_endurance)
target_link_libraries(dagweft_endurance PRIVATE dagweft_api)

# Each example is a test too: it fails unless its network learns. Given a folder, it saves its run.
add_custom_target(examples)
foreach(name IN ITEMS regression residual_blocks own_training_loop ranks training_step)
  add_executable(example_${name} ${name}.cpp)
  dagweft_configure(example_${name})
  target_link_libraries(example_${name} PRIVATE dagweft::dagweft)
  add_dependencies(examples example_${name})
  add_test(NAME example_${name} COMMAND example_${name})
endforeach()

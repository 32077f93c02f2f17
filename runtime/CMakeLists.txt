# Inference links this alone, so it must not come to need Arrow, ONNX or the trainer.
dagweft_library(dagweft_runtime)
target_link_libraries(dagweft_runtime PUBLIC dagweft_backend dagweft_data)

// Predicts with a stored run, and links `runtime/` alone. That it links at all shows that inference
// needs neither Arrow, ONNX nor the trainer.

#include <iostream>

#include <dagweft/data/open_source.hpp>
#include <dagweft/runtime/predict/predictor.hpp>
#include <dagweft/runtime/stored/load.hpp>

int main(int count, char** words) try {
  using namespace dagweft;
  if (count != 4) {
    std::cerr << "usage: predict_alone RUN INPUTS.safetensors OUTPUTS.safetensors\n";
    return 2;
  }
  const StoredModel run = open_model(words[1]);
  LoadedModel loaded = load_model(run, run.weights());
  const Arrays inputs = read_safetensors(words[2]).arrays;
  const Dataset rows =
      open_arrays({.network = loaded.network(), .targets = false}, inputs, loaded.fitted());
  write_arrays(words[3], source_of(Predictor(loaded).predict(rows)));
  return 0;
} catch (const dagweft::Error& error) {
  std::cerr << error.what();
  return 1;
}

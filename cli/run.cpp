#include <dagweft/cli/common.hpp>
#include <dagweft/cli/print.hpp>
#include <dagweft/train/single_pass.hpp>

namespace dagweft::cli {
namespace {

int run_pass(const Arguments& arguments) {
  const JobOptions job = job_from(arguments);
  StoredModel model = model_from(arguments);
  require_safe_output(arguments.text("output"), ".safetensors", model,
                      {arguments.text("feed"), arguments.text("weights")});
  Arrays feed = read_safetensors(arguments.text("feed")).arrays;
  for (const auto& [name, size] : sizes_from_feed(model.document, feed)) {
    model.facts.fitted.sizes[name] = size;
  }
  std::filesystem::path weights = arguments.text("weights");
  if (weights.empty() && !model.run.empty()) weights = model.weights();

  LoadedModel loaded = load_model(model, weights, job);
  if (weights.empty() && !loaded.weight_entries().empty()) {
    print_note("no weights were given, so the model has its initial ones");
  }
  Arrays results = run_once(loaded, std::move(feed), arguments.has("gradients"), print_debug);
  write_arrays(arguments.text("output"), source_of(std::move(results)));
  return 0;
}

}  // namespace

Command run_command() {
  return {
      "run",
      "Make one pass over arrays, and write each output by name.",
      {model_option(),
       required_option("--feed", "FILE", "Safetensors with an array for each input."),
       required_option("-o,--output", "FILE", "The safetensors file to write."),
       {"--weights", "FILE", "Safetensors, or a run."},
       flag_option("--gradients", "Run in training mode, and add the loss and grad.<parameter>."),
       set_option(),
       threads_option()},
      run_pass};
}

}  // namespace dagweft::cli

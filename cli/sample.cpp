#include <iostream>

#include <dagweft/cli/common.hpp>
#include <dagweft/runtime/predict/text_sampling.hpp>

namespace dagweft::cli {
namespace {

int run_sample(const Arguments& arguments) {
  const StoredModel run = model_from(arguments);
  LoadedModel loaded = load_model(run, run.weights(), job_from(arguments));
  const TextSampling sampling{.prompt = arguments.text("prompt"),
                              .length = arguments.count("length", 400),
                              .temperature = arguments.number("temperature", 0.8),
                              .seed = static_cast<uint64_t>(arguments.count("seed", 0))};
  const std::string text = sample_text(loaded, sampling);
  std::cout << sampling.prompt << text << '\n';
  return 0;
}

}  // namespace

Command sample_command() {
  return {"sample",
          "Write text with a run that was trained on a text file.",
          {run_option(),
           {"--prompt", "TEXT", "What to go on from."},
           {"--length", "N", "The bytes to add; by default 400.", Option::Kind::count},
           {"--temperature", "T", "Less is more cautious; by default 0.8.", Option::Kind::number},
           {"--seed", "N", "Another seed gives another text.", Option::Kind::level},
           set_option(),
           threads_option()},
          run_sample};
}

}  // namespace dagweft::cli

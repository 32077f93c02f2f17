#include <iostream>

#include <dagweft/api/jobs/inference.hpp>
#include <dagweft/cli/common.hpp>

namespace dagweft::cli {
namespace {

void draw_samples(const Arguments& arguments) {
  const PredictRequest request{.seed = static_cast<uint64_t>(arguments.count("seed", 0)),
                               .draws = arguments.count("count", 10)};
  if (arguments.has("output")) {
    predict_run(model_from(arguments), request, arguments.text("output"), job_from(arguments));
  } else {
    predict_run(model_from(arguments), request, std::cout, job_from(arguments));
  }
}

void write_text(const Arguments& arguments) {
  SampleRequest request{.prompt = arguments.text("prompt")};
  request.length = arguments.count("length", request.length);
  request.temperature = arguments.number("temperature", request.temperature);
  request.seed = arguments.count("seed", 0);
  const std::string text = sample_run(model_from(arguments), request, job_from(arguments));
  std::cout << request.prompt << text << '\n';
}

int run_sample(const Arguments& arguments) {
  const bool asks_for_draws = arguments.has("count") || arguments.has("output");
  const bool asks_for_text =
      arguments.has("prompt") || arguments.has("length") || arguments.has("temperature");
  if (asks_for_draws && asks_for_text)
    throw UsageError(
        "--count and --output are for draws, and --prompt, --length and --temperature for text");
  const bool draws = asks_for_draws || (!asks_for_text && has_drawn_outputs(model_from(arguments)));
  draws ? draw_samples(arguments) : write_text(arguments);
  return 0;
}

}  // namespace

Command sample_command() {
  return {"sample",
          "Draw samples from a GAN or a VAE, or write text with a language model.",
          {run_option(),
           {"--count", "N", "How many samples to draw; by default 10.", Option::Kind::count},
           {"-o,--output", "FILE", "CSV, .npy or .safetensors; by default CSV on standard output."},
           {"--prompt", "TEXT", "What to go on from."},
           {"--length", "N", "The most tokens to add; by default 100, or 400 bytes.",
            Option::Kind::count},
           {"--temperature", "T", "Less is more cautious; by default 0.8.", Option::Kind::number},
           {"--seed", "N", "Another seed gives other samples.", Option::Kind::level},
           set_option(),
           threads_option()},
          run_sample};
}

}  // namespace dagweft::cli

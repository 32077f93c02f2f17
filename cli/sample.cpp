#include <iostream>

#include <dagweft/api/jobs/inference.hpp>
#include <dagweft/cli/common.hpp>

namespace dagweft::cli {
namespace {

int run_sample(const Arguments& arguments) {
  SampleRequest request{.prompt = arguments.text("prompt")};
  request.length = arguments.count("length", request.length);
  request.temperature = arguments.number("temperature", request.temperature);
  request.seed = arguments.count("seed", 0);
  const std::string text = sample_run(model_from(arguments), request, job_from(arguments));
  std::cout << request.prompt << text << '\n';
  return 0;
}

}  // namespace

Command sample_command() {
  return {"sample",
          "Write text with a run that predicts the next token.",
          {run_option(),
           {"--prompt", "TEXT", "What to go on from."},
           {"--length", "N", "The most tokens to add; by default 100, or 400 bytes.",
            Option::Kind::count},
           {"--temperature", "T", "Less is more cautious; by default 0.8.", Option::Kind::number},
           {"--seed", "N", "Another seed gives another text.", Option::Kind::level},
           set_option(),
           threads_option()},
          run_sample};
}

}  // namespace dagweft::cli

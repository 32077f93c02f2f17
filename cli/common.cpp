#include <dagweft/cli/common.hpp>

#include <fmt/format.h>

#include <charconv>

#include <dagweft/cli/print.hpp>
#include <dagweft/train/ranks/replicas.hpp>

namespace dagweft::cli {
namespace {

constexpr int max_threads = 1024;

void apply_size(StoredModel& model, const std::string& assignment) {
  const size_t equals = assignment.find('=');
  const std::string name = assignment.substr(0, equals);
  const char* const end = assignment.data() + assignment.size();
  int32_t size = 0;
  if (std::from_chars(assignment.data() + equals + 1, end, size).ptr != end || size < 1) {
    throw UsageError(fmt::format("--size: `{}` needs a whole number from 1", name));
  }
  if (name == batch_name) {
    return apply_override(model.document, fmt::format("train.batch_size={}", size));
  }
  const Network network = validate(model.document);
  if (!network.sizes.contains(name) && !has_errors(network.diagnostics)) {
    throw UsageError(fmt::format("--size: no input has a dimension `{}`", name));
  }
  model.facts.fitted.sizes[name] = size;
}

}  // namespace

Option model_option() { return required_option("model", "MODEL", "A model file, or a run."); }

Option run_option() { return required_option("model", "RUN", "A run's folder."); }

Option set_option() {
  return {"--set", "PATH=VALUE", "Change a value of the model, such as train.epochs=5.",
          Option::Kind::assignments};
}

Option size_option() {
  return {"--size", "NAME=N", "The size of a named dimension, such as time=64.",
          Option::Kind::assignments};
}

Option threads_option() {
  return {"--threads", "N", "Threads to compute on; by default one a core.", Option::Kind::count};
}

Option tune_option() {
  return flag_option("--tune",
                     "First time the backend's candidate schedules, and use the fastest.");
}

Option json_option() { return flag_option("--json", "Print JSON."); }

StoredModel model_from(const Arguments& arguments) {
  StoredModel model = open_model(arguments.text("model"), arguments.all("set"));
  for (const std::string& assignment : arguments.all("size")) apply_size(model, assignment);
  return model;
}

JobOptions job_from(const Arguments& arguments) {
  const int threads = arguments.count("threads", 0);
  if (threads > max_threads) throw UsageError(fmt::format("--threads: at most {}", max_threads));
  return {.backend = {.threads = threads},
          .tune = arguments.has("tune"),
          .on_note = print_note,
          .on_warning = print_diagnostics};
}

LoadedModel instance_from(const Arguments& arguments, const JobOptions& job) {
  StoredModel model = model_from(arguments);
  require_same_model(*job.ranks, model.document);
  choose_for_training(model, job);
  LoadedModel loaded = load_model(model, model.has_weights() ? model.weights() : "", job);
  print_diagnostics(loaded.network().diagnostics);
  return loaded;
}

}  // namespace dagweft::cli

#include <iostream>

#include <dagweft/cli/common.hpp>
#include <dagweft/cli/print.hpp>
#include <dagweft/draw/drawing_file.hpp>
#include <dagweft/ir/passes/step.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/train/sizing/benchmark.hpp>
#include <dagweft/train/stepper.hpp>

namespace dagweft::cli {
namespace {

/// Of the training step, or for a model without a loss, of the forward pass.
std::vector<DrawnKernel> kernels_to_draw(LoadedModel& loaded, bool timed) {
  const Network& network = loaded.network();
  ProgramReport report;
  if (timed) {
    report = benchmark(loaded, {.seconds = 1, .profile = true, .inference = !network.loss}).report;
  } else {
    report = loaded.plan(network.loss ? Stepper(loaded).graph(loaded.batch_size())
                                      : forward_step(network.graph, network.graph.outputs));
  }
  std::vector<DrawnKernel> kernels;
  kernels.reserve(report.kernels.size());
  for (const KernelReport& kernel : report.kernels) {
    kernels.push_back(
        {kernel.name, kernel.implementation, kernel.origins, kernel.layout, kernel.seconds});
  }
  return kernels;
}

Overlay overlay_from(const Arguments& arguments, StoredModel model, const Network& network) {
  const std::string stage = arguments.text("stage", "model");
  const bool timed = arguments.has("profile");
  if (stage == "model" && !timed) return {};
  const JobOptions job = job_from(arguments);
  choose_for_training(model, job);
  LoadedModel loaded = load_model(model, model.has_weights() ? model.weights() : "", job);
  Overlay overlay;
  if (stage == "training") {
    overlay = training_overlay(network, Stepper(loaded).graph(loaded.batch_size()));
    if (!timed) return overlay;
  }
  const std::vector<DrawnKernel> kernels = kernels_to_draw(loaded, timed);
  if (stage == "fused") overlay = fused_overlay(network, kernels);
  if (timed) add_times(overlay, network, kernels);
  return overlay;
}

int run_draw(const Arguments& arguments) {
  const std::string file = arguments.text("output");
  const std::string ending = file.empty() ? ".dot" : drawing_ending(file);
  if (const std::string fault = drawing_ending_fault(ending); !fault.empty()) {
    throw UsageError("-o: `" + file + "` " + fault);
  }
  DrawOptions options{.focus = arguments.text("focus"),
                      .left_to_right = arguments.has("left-to-right")};
  if (arguments.has("depth")) options.depth = arguments.count("depth", 0);

  const StoredModel model = model_from(arguments);
  if (!file.empty()) require_safe_output(file, ending, model);
  const Network network =
      validate(model.document, build_options(model.facts.fitted, Mode::inference));
  print_diagnostics(network.diagnostics);
  const bool is_broken = has_errors(network.diagnostics);
  const std::string drawing = drawing_in(
      ending, network, options, is_broken ? Overlay() : overlay_from(arguments, model, network));
  if (file.empty()) {
    std::cout << drawing;
  } else {
    write_file(file, drawing);
  }
  return is_broken ? 1 : 0;
}

}  // namespace

Command draw_command() {
  return {"draw",
          "Draw a model, even a broken one.",
          {model_option(),
           {"-o,--output", "FILE",
            "A .dot, .svg, .png, .pdf or .html file; by default DOT is printed."},
           {.names = "--stage",
            .value_name = "STAGE",
            .help = "The model as written, its training step, or the kernels that it becomes.",
            .choices = {"model", "training", "fused"}},
           {"--depth", "N", "Levels of blocks and repeats to open.", Option::Kind::level},
           {"--focus", "PATH", "A block or repeat to open, such as stage.2."},
           flag_option("--profile", "Time the step, and shade each node by its share."),
           flag_option("--left-to-right", "Lay it out sideways."),
           size_option(),
           set_option(),
           threads_option()},
          run_draw};
}

}  // namespace dagweft::cli

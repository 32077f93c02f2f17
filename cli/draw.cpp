#include <iostream>

#include <dagweft/api/jobs/watch.hpp>
#include <dagweft/cli/common.hpp>
#include <dagweft/cli/signals.hpp>

namespace dagweft::cli {
namespace {

DrawRequest::Stage stage_from(const Arguments& arguments) {
  const std::string stage = arguments.text("stage");
  if (stage == "training") return DrawRequest::Stage::training;
  return stage == "fused" ? DrawRequest::Stage::fused : DrawRequest::Stage::model;
}

int run_draw(const Arguments& arguments) {
  DrawRequest request{.file = drawing_file_from(arguments),
                      .stage = stage_from(arguments),
                      .profile = arguments.has("profile"),
                      .focus = arguments.text("focus"),
                      .left_to_right = arguments.has("left-to-right")};
  if (arguments.has("depth")) request.depth = arguments.count("depth", 0);
  if (arguments.has("watch")) {
    if (request.file.empty())
      throw UsageError("--watch needs a file to draw into", "add `-o model.html`");
    catch_stop_signals();
    watch_model(model_from(arguments), request, job_from(arguments), has_stop_signal);
    return end_as_signalled();
  }
  const DrawResult result = draw_model(model_from(arguments), request, job_from(arguments));
  std::cout << result.dot;
  return result.has_faults ? 1 : 0;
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
           flag_option("--watch", "Draw again whenever the model is saved. An open page follows."),
           size_option(),
           set_option(),
           threads_option()},
          run_draw};
}

}  // namespace dagweft::cli

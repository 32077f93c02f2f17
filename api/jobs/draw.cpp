#include <dagweft/api/jobs/draw.hpp>

#include <fmt/format.h>

#include <dagweft/api/jobs/loading.hpp>
#include <dagweft/draw/drawing_file.hpp>
#include <dagweft/ir/passes/step.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/train/run/output_file.hpp>
#include <dagweft/train/sizing/benchmark.hpp>
#include <dagweft/train/stepper.hpp>

namespace dagweft {
namespace {

/// Those of the training step, or of the forward pass if the model has no loss.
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

Overlay overlay_for(const StoredModel& model, const Network& network, const DrawRequest& request,
                    const JobOptions& job) {
  if (request.stage == DrawRequest::Stage::model && !request.profile) return {};
  LoadedModel loaded = load_for_training(model, session_of(job));
  Overlay overlay;
  if (request.stage == DrawRequest::Stage::training) {
    overlay = training_overlay(network, Stepper(loaded).graph(loaded.batch_size()));
    if (!request.profile) return overlay;
  }
  const std::vector<DrawnKernel> kernels = kernels_to_draw(loaded, request.profile);
  if (request.stage == DrawRequest::Stage::fused) overlay = fused_overlay(network, kernels);
  if (request.profile) add_times(overlay, network, kernels);
  return overlay;
}

}  // namespace

std::string drawing_file_fault(const std::filesystem::path& file) {
  const std::string fault = drawing_ending_fault(drawing_ending(file));
  return fault.empty() ? fault : fmt::format("`{}` {}", file.string(), fault);
}

std::string drawing_of(const StoredModel& model, const Network& network, const DrawRequest& request,
                       const JobOptions& job, int64_t revision) {
  return drawing_in(
      request.file.empty() ? ".dot" : drawing_ending(request.file), network,
      {request.depth, request.focus, request.left_to_right, revision},
      has_errors(network.diagnostics) ? Overlay() : overlay_for(model, network, request, job));
}

DrawResult draw_model(const ModelSource& source, const DrawRequest& request,
                      const JobOptions& job) {
  return draw_model(open_requested(source), request, job);
}

DrawResult draw_model(const StoredModel& model, const DrawRequest& request, const JobOptions& job) {
  const std::filesystem::path& file = request.file;
  if (!file.empty()) require_safe_output(file, drawing_ending(file), model);
  const Network network =
      validate(model.document, build_options(model.facts.fitted, Mode::inference));
  job.listener.warn(network.diagnostics);
  const bool has_faults = has_errors(network.diagnostics);
  std::string drawing = drawing_of(model, network, request, job);
  if (file.empty()) return {std::move(drawing), has_faults};
  write_file(file, drawing);
  return {.has_faults = has_faults};
}

}  // namespace dagweft

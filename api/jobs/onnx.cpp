#include <dagweft/api/jobs/onnx.hpp>

#include <algorithm>

#include <dagweft/api/jobs/loading.hpp>
#include <dagweft/api/jobs/storing.hpp>
#include <dagweft/interop/export/export.hpp>
#include <dagweft/interop/pretrained/pretrained.hpp>
#include <dagweft/train/run/output_file.hpp>

namespace dagweft {
namespace {

template <class Imported>
ImportResult result_of(const Imported& imported) {
  const Network network = build_network(imported.document);
  ImportResult result{
      .nodes = std::ranges::count(network.parts, LayerInstance::Kind::op, &LayerInstance::kind),
      .warnings = imported.warnings};
  for (const ArrayEntry& entry : imported.weights.entries)
    result.weight_values += product(entry.shape);
  const Graph& graph = network.graph;
  for (const Node* input : graph.nodes_of(OpId::input))
    result.inputs.emplace_back(input->name(), graph.type(input->outputs[0]));
  for (const Output& output : graph.outputs)
    result.outputs.emplace_back(output.name, graph.type(output.value));
  return result;
}

ImportResult import_folder(const ImportRequest& request, IfRunExists policy) {
  if (!request.shapes.empty())
    throw UsageError("only the inputs of an ONNX file can be given shapes");
  if (std::error_code absent; equivalent(request.file, request.folder, absent)) {
    throw Error(Code::unsafe_output,
                "the run needs a folder of its own, not the one that is imported");
  }
  const interop::Pretrained imported = interop::import_pretrained(request.file);
  RunFolder(request.folder, policy)
      .replace_by(self_contained(imported.document).root, {imported.fitted}, imported.weights);
  return result_of(imported);
}

}  // namespace

ImportResult import_run(const ImportRequest& request) {
  const IfRunExists policy = policy_for_storing(request.folder, request.overwrite);
  if (is_directory(request.file)) return import_folder(request, policy);
  const interop::Imported imported = interop::import_onnx(request.file, request.shapes);
  const RunFacts facts = facts_of(imported, request.file);
  RunFolder(request.folder, policy).replace_by(imported.document.root, facts, imported.weights);
  return result_of(imported);
}

Diagnostics export_run(const ModelSource& source, const std::filesystem::path& file,
                       const std::filesystem::path& weights, const ExportOptions& options,
                       const JobOptions& job) {
  StoredModel model = open_requested(source);
  const std::filesystem::path chosen = weights.empty() ? model.weights() : weights;
  require_safe_output(file, ".onnx", model, {chosen});
  if (!weights.empty()) {
    const RunFacts theirs = facts_of_weights(weights).value_or(RunFacts{model.facts.fitted});
    model.facts.fitted = theirs.fitted;
    model.facts.calibration = theirs.calibration;
  }
  const LoadedModel loaded = load_model(model, chosen, session_of(job));
  Diagnostics warnings = interop::export_onnx(loaded, file, options);
  if (!options.form && interop::can_export_columns(loaded)) {
    job.listener.note(
        "the file takes encoded tensors; in the form `columns` it takes the table's own columns");
  }
  return warnings;
}

}  // namespace dagweft

// A model's text to its graph, and on to the graph of a training step.

#include <dagweft/fuzz/support/harness.hpp>
#include <dagweft/fuzz/support/models.hpp>
#include <dagweft/ir/graph_json.hpp>
#include <dagweft/ir/model/format.hpp>
#include <dagweft/ir/passes/step.hpp>
#include <dagweft/ir/passes/verify.hpp>
#include <dagweft/support/diagnostic_json.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/train/settings_check.hpp>

namespace dagweft::fuzz {
namespace {

/// Blocks may come from the scratch folder alone.
bool names_other_folder(const Json& model) {
  return to_string(model["blocks"]).find("\"/") != std::string::npos ||
         to_string(model["blocks"]).find("..") != std::string::npos;
}

void build_steps(const Network& network) {
  require(find_graph_fault(network.graph).empty(), "a sound model has a sound graph");
  require_no_refusal("a graph reads back", [&] {
    const Json stored = to_json(network.graph);
    require(to_string(to_json(graph_from_json(stored))) == to_string(stored), "it is the same");
  });
  if (!network.loss || has_errors(check_training(network))) return;
  const auto keep_all = [](const Graph&, const Node&) { return true; };
  training_step(network.graph, *network.loss, {}, network.train, keep_all);  // Verifies each pass.
}

}  // namespace

void try_input(std::string_view input) {
  static const std::filesystem::path library = scratch_file(
      "library.json", read_file(DAGWEFT_SOURCE_DIR "/tests/ir/model/sound/library.json"));
  const Document document{parse_json({"input", std::string(input)}), library.parent_path()};
  const std::string written = to_string(document.root);
  require(to_string(parse_json({"written", format_model(document.root)})) == written,
          "JSON reads back");
  if (names_other_folder(document.root) || is_long(document.root)) return;

  const Mode mode = input.size() % 2 == 0 ? Mode::training : Mode::inference;
  const Network network = validate(document, {.mode = mode});
  render(network.diagnostics);
  to_json(network.diagnostics);
  if (!has_errors(network.diagnostics)) build_steps(network);
}

}  // namespace dagweft::fuzz

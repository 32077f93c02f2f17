#include <dagweft/ir/model/network.hpp>

#include <fmt/format.h>

#include <dagweft/ir/model/block_files.hpp>
#include <dagweft/ir/model/data_settings.hpp>
#include <dagweft/ir/model/sections.hpp>
#include <dagweft/ir/model/size_solver.hpp>
#include <dagweft/ir/model/train_settings.hpp>
#include <dagweft/ir/model/validator/outline.hpp>
#include <dagweft/support/version.hpp>

namespace dagweft {
namespace {

using namespace validator;

void require_readable_model(const Json& root, Reporter& reporter) {
  if (!root.is_object()) {
    reporter.error(fmt::format("a model must be an object, not {}", describe(root)), root.span);
    throw Reporter::Abandoned();
  }
  try {
    require_readable_version("this model", root["version"], model_version);
  } catch (const Error& error) {
    reporter.add(error.diagnostics());
    throw Reporter::Abandoned();
  }
}

std::string name_of_model(const Json& root) {
  if (root["name"].is_text()) return root["name"].text();
  const bool is_file = root.span && !root.span.source->text.empty();
  return is_file ? std::filesystem::path(root.span.source->name).stem().string() : "model";
}

void check_metadata(const Json& metadata, Reporter& reporter) {
  reporter.require_object(metadata, "metadata", R"({"author": "..."})");
  for (const Member& entry : members_of(metadata)) {
    if (entry.value.is_text()) continue;
    reporter.error(fmt::format("metadata must be text, not {}", describe(entry.value)),
                   entry.value.span);
  }
}

void read_settings(const Scope& model, Vars& vars, Network& network, Reporter& reporter) {
  static const Fields train = train_fields();
  static const Fields data = data_fields();
  const auto read = [&](std::string_view key, const Fields& fields, std::string_view example) {
    const Json written = vars.substitute(model.section(key));
    reporter.require_object(written, key, example);
    Object checked =
        reporter.read(written.is_object() ? written : Json(), fields, fmt::format("`{}`", key));
    if (key == "train") settle_losses(written, checked, reporter);
    return checked;
  };
  network.train = read("train", train, R"({"loss": NODE})");
  network.data = read("data", data, R"({"train": FILE})");
  if (model.faulty) return;
  std::vector<std::string_view> inputs;
  for (const Entry& input : std::span(model.entries).first(model.input_count)) {
    inputs.push_back(input.name);
  }
  Diagnostics faults;
  check_data_settings(network.data, inputs, faults);
  reporter.add(std::move(faults));
}

void run_validator(const Document& document, const BuildOptions& options, Network& network,
                   Outline& outline, Reporter& reporter) {
  const Json& root = document.root;
  require_readable_model(root, reporter);
  reporter.read(root, model_fields(), "a model");
  network.name = name_of_model(root);
  check_metadata(root["metadata"], reporter);

  Diagnostics faults;
  const Json blocks = inline_block_files(section_of(root, "blocks", model_fields()),
                                         document.directory, faults, document.load_blocks);
  reporter.add(std::move(faults));
  const Scope model(root, blocks, reporter);
  Vars vars(members_of(model.section("vars")), {}, nullptr, reporter);
  read_settings(model, vars, network, reporter);
  locate_tokenizers(network.data, document.directory);

  expand(model, vars, network.train, options.mode == Mode::training || options.custom_gradients,
         outline, reporter);
  resolve_sharing(outline, reporter);
  assemble(outline, options, network, reporter);
  // Not the count of faults, which grows for an unused block whose vars have no values.
  if (!has_errors(reporter.sorted())) apply_fine_tuning(outline, options.mode, network, reporter);
  if (has_errors(reporter.sorted())) return;
  check_custom_gradients(outline, network, reporter);
  if (shows_gradients(outline, network)) check_losses(network, reporter);
  check_weights_of(outline, network, reporter);
  if (!has_errors(reporter.sorted())) warn(outline, network, reporter);
}

Network validate_once(const Document& document, const BuildOptions& options) {
  Network network;
  Outline outline;
  Reporter reporter(outline.parts);
  try {
    run_validator(document, options, network, outline, reporter);
  } catch (const Reporter::Abandoned&) {
    outline.parts.clear();
  }
  network.diagnostics = reporter.sorted();
  network.parts = std::move(outline.parts);
  return network;
}

/// Until data gives a named dimension its size, another stands in, and the model may refuse that
/// one. Each round solves the constraints seen so far, and so reaches nodes further on.
Network with_sizes_that_fit(Network network, const Document& document, BuildOptions options) {
  constexpr int most_rounds = 32;
  std::set<std::string> free;
  for (const auto& [name, size] : network.sizes) {
    if (name != batch_name && !options.sizes.contains(name)) free.insert(name);
  }
  SizeSolver solver(network.sizes, std::move(free));
  for (int round = 0; round < most_rounds && !network.unmet.empty(); ++round) {
    for (const Constraint& constraint : network.graph.constraints.met) solver.keep(constraint);
    for (const Constraint& constraint : network.unmet) solver.meet(constraint);
    if (solver.sizes() == network.sizes) break;
    options.sizes = solver.sizes();
    network = validate_once(document, options);
  }
  return network;
}

}  // namespace

std::string_view to_string(LayerInstance::Kind kind) {
  constexpr std::string_view names[] = {"input", "parameter", "constant", "op", "block", "repeat"};
  return names[static_cast<size_t>(kind)];
}

Network validate(const Document& document, const BuildOptions& options) {
  return with_sizes_that_fit(validate_once(document, options), document, options);
}

Network build_network(const Document& document, const BuildOptions& options) {
  Network network = validate(document, options);
  if (has_errors(network.diagnostics)) throw Error(std::move(network.diagnostics));
  return network;
}

}  // namespace dagweft

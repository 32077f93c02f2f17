#include <dagweft/api/jobs/node_weights.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/runtime/stored/stored_model.hpp>
#include <dagweft/train/inheritance.hpp>

namespace dagweft {
namespace {

/// What decides the numbers that a model gets for an input.
Json encoding_of(FittedInput input) {
  input.class_counts.clear();
  return to_json(Fitted{.inputs = {{"input", std::move(input)}}});
}

Diagnostics load_node(LoadedModel& loaded, const std::string& node,
                      const std::filesystem::path& source) {
  std::vector<ArrayEntry> wanted;
  for (ArrayEntry entry : loaded.weight_entries()) {
    if (!entry.name.starts_with(node + ".")) continue;
    entry.name.erase(0, node.size() + 1);
    wanted.push_back(std::move(entry));
  }
  WeightMatch match = match_weights(wanted, open_weights(source),
                                    {.source_name = fmt::format("`{}`", source.string())});
  for (Diagnostic& found : match.diagnostics) {
    if (found.severity == Severity::error)
      found.help = fmt::format("`{}` must be the network that those weights are of", node);
  }
  if (has_errors(match.diagnostics)) throw Error(std::move(match.diagnostics));
  for (const ArrayEntry& entry : match.usable.entries)
    loaded.write(node + "." + entry.name, match.usable.read(entry.name));
  return match.diagnostics;
}

}  // namespace

bool has_own_source(const NodeWeights& sources, const std::string& weight) {
  return std::ranges::any_of(sources,
                             [&](const auto& source) { return is_under(weight, source.first); });
}

Diagnostics load_node_weights(LoadedModel& loaded, const NodeWeights& sources) {
  Diagnostics warnings;
  for (const auto& [node, source] : sources) {
    try {
      std::ranges::move(load_node(loaded, node, source), std::back_inserter(warnings));
    } catch (const Error& error) {
      Diagnostics faults = error.diagnostics();
      for (Diagnostic& fault : faults) {
        if (!fault.span) fault.span = loaded.settings()["weights_of"][node].span;
      }
      throw Error(classified(std::move(faults), Code::weights));
    }
  }
  return warnings;
}

Diagnostics inherit_preprocessing(const Network& network, const NodeWeights& sources,
                                  Fitted& inherited) {
  Diagnostics warnings;
  for (const auto& [node, source] : sources) {
    const Fitted all = preprocessing_of(source).value_or(Fitted());
    Fitted own = inherited_preprocessing(network, all, [](const std::string&) { return true; });
    const auto warn = [&](const std::string& input, std::string_view cause) {
      warnings.push_back(
          {.message = fmt::format("`{}` may not get `{}` as it did in training, since {}", node,
                                  input, cause),
           .span = network.train["weights_of"][node].span,
           .severity = Severity::warning,
           .code = Code::suspicious});
    };
    for (const auto& [name, input] : all.inputs) {
      if (!own.inputs.contains(name)) {
        if (!input.scaling.empty()) warn(name, "this model has no input of that name");
      } else if (const auto [kept, is_new] = inherited.inputs.try_emplace(name, input);
                 !is_new && encoding_of(kept->second) != encoding_of(input)) {
        warn(name, "other weights bring their own preprocessing for it");
      }
    }
    inherited.tokenizers.merge(own.tokenizers);
    if (!inherited.series) inherited.series = own.series;
  }
  return warnings;
}

}  // namespace dagweft

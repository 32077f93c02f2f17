#pragma once

#include <algorithm>

#include <dagweft/ir/model/network.hpp>
#include <dagweft/tests/paths.hpp>

namespace dagweft::testing {

inline std::filesystem::path model_folder() { return paths::checkout() + "/tests/ir/model"; }

inline Document document_from(std::string text) {
  return {parse_json({"model.json", std::move(text)})};
}

/// A model of the input `x`, which is [batch, 4], and the other keys given.
inline Document model_with(const std::string& keys) {
  return document_from(R"({"inputs": {"x": {"shape": ["batch", 4]}}, )" + keys + "}");
}

inline Document model_of_everything() {
  return load_document(model_folder() / "sound/everything.json");
}

inline const LayerInstance& part_at(const Network& network, std::string_view path) {
  const auto found = std::ranges::find(network.parts, path,
                                       [](const LayerInstance& part) { return part.origin->path; });
  return network.parts.at(found - network.parts.begin());
}

inline std::string type_at(const Network& network, std::string_view path) {
  return to_string(network.graph.type(part_at(network, path).outputs.at(0)));
}

/// Sorted, with a space between them.
inline std::string variable_names(const Network& network) {
  std::vector<std::string> names;
  for (const Node* node : network.graph.nodes_of(OpId::variable)) names.push_back(node->name());
  std::ranges::sort(names);
  std::string text;
  for (const std::string& name : names) text += (text.empty() ? "" : " ") + name;
  return text;
}

/// Each on a line.
inline std::string messages_of(const Document& document) {
  std::string text;
  for (const Diagnostic& found : validate(document).diagnostics)
    text += (text.empty() ? "" : "\n") + found.message;
  return text;
}

}  // namespace dagweft::testing

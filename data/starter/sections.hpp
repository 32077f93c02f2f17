#pragma once

#include <dagweft/ir/model/escaping.hpp>
#include <dagweft/support/json.hpp>

namespace dagweft {

/// The sections of a starter's model, as they are built up.
struct StarterSections {
  Object vars;
  Object inputs;
  Object blocks;
  Json::List nodes;
  Json::List outputs;
  Object sources;  ///< As `data.inputs`.

  /// `shape` is that of one sample.
  void add_input(const std::string& name, Json::List shape, bool is_index, Object source) {
    shape.insert(shape.begin(), "batch");
    Object input = {{"shape", shape}};
    if (is_index) input.set("dtype", "int32");
    inputs.set(name, input);
    escape_dollars(sources.set(name, std::move(source)));
  }

  void add_node(Object node) { nodes.emplace_back(std::move(node)); }
};

}  // namespace dagweft

#include <dagweft/ir/model/sections.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/ir/formula.hpp>
#include <dagweft/ir/initializer.hpp>
#include <dagweft/ir/model/data_settings.hpp>
#include <dagweft/ir/model/limits.hpp>
#include <dagweft/ir/model/train_settings.hpp>

namespace dagweft {
namespace {

Field description_field() { return Field::text("description", "Free text."); }

Field element_type_field(std::string_view doc) {
  return Field::text("dtype", doc).one_of({"float32", "int32", "bool"});
}

Field sizes_field(std::string_view doc) { return Field::shape("shape", doc); }

Field parameters_section() {
  return Field::any("parameters", "Learned tensors that belong to no layer, by name.");
}

/// Its keys are checked only once vars are replaced. Here they tell where a stray key belongs.
Field settings_section(std::string_view name, std::string_view doc, Fields keys) {
  Field section = Field::any(name, doc);
  section.members = std::move(keys);
  return section;
}

Field constants_section() { return Field::any("constants", "Fixed tensors, by name."); }
Field blocks_section() { return Field::any("blocks", "Networks that serve as ops, by name."); }
Field nodes_section() { return Field::any("nodes", "What is computed, in any order.").required(); }

}  // namespace

const Fields& model_fields() {
  static const Fields fields = {
      Field::text("$schema", "Where an editor finds the schema of model files."),
      Field::integer("version", "Of the file's format.").at_least(1).defaults_to(model_version),
      Field::text("name", "The title of summaries and drawings."),
      description_field(),
      Field::any("vars", "Named values: `$width` stands for one, and `4 * $width` computes."),
      Field::any("inputs", "Tensors fed from outside, by name."),
      parameters_section(),
      constants_section(),
      blocks_section(),
      nodes_section(),
      Field::texts("outputs", "What the model produces: by default, its last node but the loss."),
      settings_section("train", "How the model is trained.", train_fields()),
      settings_section("data", "What the model is trained on.", data_fields()),
      Field::any("metadata", "Texts by name, for other tools. ONNX files carry them."),
  };
  return fields;
}

const Fields& block_fields() {
  static const Fields fields = {
      description_field(),
      Field::any("vars", "The block's attributes, with their defaults."),
      Field::texts("inputs", "The names of its inputs: by default, one named `input`."),
      Field::texts("optional_inputs", "Further inputs, which a use may leave out."),
      parameters_section(),
      constants_section(),
      blocks_section(),
      nodes_section(),
      Field::texts("outputs", "What the block produces: by default, its last node."),
      Field::any("backward",
                 "A block or an op that gives the gradients of the inputs: its name, or a node "
                 "without inputs. A block reads the gradients of the outputs, then the inputs, "
                 "then the outputs, as far as it has inputs."),
  };
  return fields;
}

const Fields& block_file_fields() {
  static const Fields fields = {
      Field::text("file",
                  "A file relative to this one, or one of the standard library: `std:bert`.")
          .required(),
      Field::text("block", "Its name there, if that differs."),
  };
  return fields;
}

const Fields& input_fields() {
  static const Fields fields = {
      sizes_field("Sizes and named dimensions. Training slices the one named `batch`.").required(),
      element_type_field("The type of its elements.").defaults_to("float32"),
      Field::boolean("requires_grad", "In C++, `backward` also computes this input's gradient."),
      description_field(),
  };
  return fields;
}

const Fields& parameter_fields() {
  static const Fields fields = {
      sizes_field("Its sizes.").required(),
      initializer_field().defaults_to(Object{{"type", "normal"}, {"std", 0.02}}),
      Field::boolean("trainable", "`false` freezes it.").defaults_to(true),
      description_field(),
  };
  return fields;
}

const Fields& constant_fields() {
  static const Fields fields = {
      Field::any("value", "A number or nested lists. Without it, the weights file has the values."),
      sizes_field("Its sizes, where `value` is absent, one number or a flat list."),
      element_type_field("By default, `bool` for `true` and `false`, and otherwise `float32`."),
      description_field(),
  };
  return fields;
}

const Fields& node_fields() {
  static const Fields fields = {
      Field::text("name", "Any text without a colon. By default, `<op>_<n>`."),
      Field::text("op", "An op or a block.").required(),
      Field::any("inputs",
                 "Names or numbers; `name:output` picks one of several outputs. By default, the "
                 "node above."),
      Field::integer("repeat", "Chains this many copies, each with its own weights.").at_least(1),
      Field::integer("repeat_from", "The number of the first copy, if it is not 0.")
          .at_least(0)
          .at_most(max_nodes),
      Field::any("if", "With `false` or 0 the node is left out, and stands for its first input."),
      Field::text("share", "Uses the parameters of this node."),
      Field::boolean("trainable", "`false` freezes its parameters and running statistics."),
      Field::boolean("eval", "Keeps it in inference mode during training, as for a teacher."),
      Field::texts("after", "Nodes that must run first."),
      Field::boolean("recompute", "Computes its inner activations again in backward."),
      Field::boolean("debug", "Logs the range, mean and NaN count of its value and gradient."),
      Field::any("init", "Initializers, by the name of the parameter."),
      description_field(),
  };
  return fields;
}

const Json& section_of(const Json& written, std::string_view key, const Fields& fields) {
  if (!written[key].is_null()) return written[key];
  for (const Member& member : members_of(written)) {
    const bool is_known = std::ranges::count(fields, member.key, &Field::name) > 0;
    if (!is_known && !nearest(member.key, {key}).empty()) return member.value;
  }
  return written[key];
}

const Object& members_of(const Json& json) {
  static const Object none;
  return json.is_object() ? json.object() : none;
}

std::span<const Json> items_of(const Json& json) {
  if (json.is_list()) return json.list();
  return {&json, json.is_null() ? 0U : 1U};
}

size_t weight_of(const Json& json, size_t depth) {
  if (depth > max_expression_depth) return max_values_in_var + 1;
  size_t count = json.is_text() ? 1 + json.text().size() / 64 : 1;
  if (json.is_list()) {
    for (const Json& item : json.list()) count += weight_of(item, depth + 1);
  }
  for (const Member& member : members_of(json)) {
    count += member.key.size() / 64 + weight_of(member.value, depth + 1);
  }
  return count;
}

std::string DefaultNames::name_of(const Json& node) {
  if (node["name"].is_text()) return node["name"].text();
  std::string op = node["op"].is_text() ? node["op"].text() : "node";
  if (op.starts_with('$')) op.erase(0, 1);
  op = std::string(without_namespace(op));
  return fmt::format("{}_{}", op, counts_[op]++);
}

std::string_view without_namespace(std::string_view op) { return op.substr(op.rfind(':') + 1); }

std::string name_fault(std::string_view name, bool may_hold_colon) {
  if (name.empty()) return "a name cannot be empty";
  if (name.size() > max_name_bytes) {
    return fmt::format("this name is over the limit of {} bytes", max_name_bytes);
  }
  if (may_hold_colon) return name.starts_with(':') ? "a name cannot start with a colon" : "";
  return name.find(':') == std::string_view::npos ? "" : "a name cannot hold a colon";
}

}  // namespace dagweft

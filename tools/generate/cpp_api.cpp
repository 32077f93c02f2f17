// api/ops.hpp, api/ops.cpp and api/train_settings.hpp

#include <fmt/ranges.h>

#include <algorithm>

#include <dagweft/ir/model/op_reference.hpp>
#include <dagweft/ir/model/train_settings.hpp>

#include "cpp_text.hpp"
#include "generators.hpp"

namespace dagweft {
namespace {

std::string_view option_type(Field::Kind kind) {
  using enum Field::Kind;
  switch (kind) {
    case boolean: return "Boolean";
    case integer: return "Integer";
    case number: return "Number";
    case text: return "Text";
    case integers: return "Integers";
    case numbers: return "Numbers";
    case texts: return "Texts";
    case shape: return "Dims";
    default: return "Any";
  }
}

std::string option_members(const Fields& fields) {
  std::string text;
  for (const Field& field : fields) {
    const bool has_default = !field.fallback.is_null() && !field.fallback.is_object();
    text += comment(
        fmt::format("{}{}", field.doc, has_default ? " Default: " + default_of(field) + "." : ""),
        "  ");
    const std::string type = fmt::format("option::{}", option_type(field.kind));
    text += field.is_required ? fmt::format("  option::Required<{}> {};\n", type, field.name)
                              : fmt::format("  {} {} = {{}};\n", type, field.name);
  }
  return text;
}

std::string given_members(const Fields& fields, std::string_view indent) {
  if (fields.empty()) return "{}";
  std::string text = "option::given({";
  for (const Field& field : fields)
    text += fmt::format("\n{0}{{\"{1}\", {1}.json}},", indent, field.name);
  return text + "})";
}

/// One function of an op. There is one for each count of inputs that it takes.
struct Overload {
  const OpDef& op;
  size_t input_count;

  bool is_variadic() const { return op.inputs.back().ends_with("..."); }
  bool has_any_outputs() const { return op.outputs.back().ends_with("..."); }

  std::vector<std::string_view> input_names() const {
    std::vector<std::string_view> names(op.inputs.begin(), op.inputs.begin() + input_count);
    for (std::string_view& name : names) name = name.substr(0, name.find_first_of("?."));
    return names;
  }

  std::string signature(bool with_defaults) const {
    std::string result =
        op.outputs.size() > 1 ? fmt::format("std::array<Tensor, {}>", op.outputs.size()) : "Tensor";
    if (has_any_outputs()) result = "Tensors";
    std::vector<std::string> parameters;
    for (const std::string_view name : input_names()) {
      parameters.push_back(
          fmt::format("const {}& {}", is_variadic() ? "Tensors" : "Argument", name));
    }
    if (!op.attributes.empty()) {
      const bool may_omit =
          with_defaults && std::ranges::none_of(op.attributes, &Field::is_required);
      parameters.push_back(
          fmt::format("const op::{}& options{}", struct_name(op.name), may_omit ? " = {}" : ""));
    }
    parameters.emplace_back(with_defaults ? "CallSite site = CallSite::current()"
                                          : "CallSite site");
    return fmt::format("{} {}({})", result, op.name, fmt::join(parameters, ", "));
  }

  std::string body() const {
    const std::string inputs = is_variadic()
                                   ? fmt::format("{0}.begin(), {0}.end()", input_names()[0])
                                   : fmt::format("{}", fmt::join(input_names(), ", "));
    const std::string options =
        op.attributes.empty() ? fmt::format("op::{}()", struct_name(op.name)) : "options";
    const std::string outputs = fmt::format("call({}, {{{}}}, site)", options, inputs);
    if (op.outputs.size() == 1)
      return fmt::format("  return {}{};\n", outputs, has_any_outputs() ? "" : "[0]");
    std::vector<std::string> items(op.outputs.size());
    for (size_t at = 0; at < items.size(); ++at) items[at] = fmt::format("outputs[{}]", at);
    return fmt::format("  const Tensors outputs = {};\n  return {{{}}};\n", outputs,
                       fmt::join(items, ", "));
  }
};

std::vector<Overload> overloads_of(const OpDef& op) {
  std::vector<Overload> overloads;
  for (size_t count = 1; count <= op.inputs.size(); ++count) {
    if (count == op.inputs.size() || op.inputs[count].ends_with('?'))
      overloads.push_back({op, count});
  }
  return overloads;
}

}  // namespace

std::string ops_header() {
  std::string structs;
  std::string functions;
  for (const OpDef* op : public_ops()) {
    structs += fmt::format("struct {} {{\n{}  operator Op() const;\n}};\n\n", struct_name(op->name),
                           option_members(op->attributes));
    if (op->inputs.empty()) continue;  // No input would tell the function its module.
    functions += comment(op->doc, "");
    if (op->outputs.size() > 1)
      functions += comment(fmt::format("Returns {}.", quoted_list(op->outputs, "and")), "");
    for (const Overload& overload : overloads_of(*op))
      functions += overload.signature(true) + ";\n";
    functions += "\n";
  }
  return fmt::format(R"({}#pragma once

#include <array>

#include <dagweft/api/tensor.hpp>

namespace dagweft {{

// The options of each op. Each also stands for its op, as in `model.add(op::Relu())`.
namespace op {{

{}}}  // namespace op

{}}}  // namespace dagweft
)",
                     generated_notice, structs, functions);
}

std::string ops_source() {
  std::string definitions;
  for (const OpDef* op : public_ops()) {
    definitions +=
        fmt::format("op::{}::operator Op() const {{\n  return {{\"{}\", {}}};\n}}\n",
                    struct_name(op->name), op->name, given_members(op->attributes, "      "));
    for (const Overload& overload : overloads_of(*op)) {
      definitions += fmt::format("{} {{\n{}}}\n", overload.signature(false), overload.body());
    }
    definitions += "\n";
  }
  return fmt::format(
      "{}#include <dagweft/api/ops.hpp>\n\nnamespace dagweft {{\n\n{}}}  // namespace dagweft\n",
      generated_notice, definitions);
}

std::string train_settings_header() {
  const Fields fields = train_fields();
  return fmt::format(R"({}#pragma once

#include <dagweft/api/options.hpp>

namespace dagweft {{

/// The keys of a model's `train` section.
struct TrainSettings {{
{}
  explicit operator Object() const {{
    return {};
  }}
}};

}}  // namespace dagweft
)",
                     generated_notice, option_members(fields), given_members(fields, "        "));
}

}  // namespace dagweft

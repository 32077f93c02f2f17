// ir/attributes.hpp, which reads the attributes of nodes, and ir/prims.hpp, which writes them.

#include <fmt/ranges.h>

#include <map>
#include <stdexcept>

#include <dagweft/ir/op.hpp>

#include "cpp_text.hpp"
#include "generators.hpp"

namespace dagweft {
namespace {

/// An attribute's type in C++, and the expression that reads it.
struct Reading {
  std::string type;
  std::string expression;
};

bool is_dtype(const Field& field) { return field.name == "dtype"; }

bool is_enum(const Field& field) {
  return field.kind == Field::Kind::text && !field.choices.empty() && !is_dtype(field);
}

Reading reading_of(const Field& field, const std::string& json) {
  if (is_dtype(field)) return {"DType", fmt::format("parse_dtype({}.text())", json)};
  if (field.may_be_formula) return {"Dim", fmt::format("dim_from_json({})", json)};
  if (is_enum(field)) {
    const std::string type = struct_name(field.name);
    return {type, fmt::format(R"({}(index_among({}, {{"{}"}})))", type, json,
                              fmt::join(field.choices, R"(", ")"))};
  }
  using enum Field::Kind;
  switch (field.kind) {
    case boolean: return {"bool", json + ".boolean()"};
    case integer: return {"int64_t", json + ".integer()"};
    case number: return {"double", json + ".number()"};
    case text: return {"const std::string&", json + ".text()"};
    case integers: return {"Sizes", json + ".integers()"};
    case numbers: return {"std::vector<double>", json + ".numbers()"};
    case shape: return {"Shape", fmt::format("shape_from_json({})", json)};
    default: return {"const Json&", json};
  }
}

std::string getter(const Field& field) {
  const std::string json = fmt::format(R"(get("{}"))", field.name);
  auto [type, expression] = reading_of(field, json);
  const bool may_be_absent = !field.is_required && field.fallback.is_null();
  if (may_be_absent && field.kind != Field::Kind::any) {
    type = fmt::format("std::optional<{}>", type.ends_with('&') ? "std::string" : type);
    expression = fmt::format("{}.is_null() ? std::nullopt : std::optional({})", json, expression);
  }
  return fmt::format("{}  {} {}() const {{ return {}; }}\n", comment(field.doc, "  "), type,
                     field.name, expression);
}

std::string struct_of(const OpDef& op) {
  std::string text = fmt::format("struct {} : AttributeView {{\n", struct_name(op.name));
  text += "  using AttributeView::AttributeView;\n";
  for (const Field& field : op.attributes) text += getter(field);
  return text + "};\n\n";
}

/// Without `const` and `&`.
std::string value_type(const Field& field) {
  std::string type = reading_of(field, "").type;
  if (is_enum(field)) return "attr::" + type;
  if (!type.ends_with('&')) return type;
  return field.kind == Field::Kind::text ? "std::string_view" : "Json";
}

std::string prim_of(const OpDef& op) {
  std::string members;
  std::vector<std::string> entries;
  for (const Field& field : op.attributes) {
    members += fmt::format("  {}<{}> {};\n", field.is_required ? "Required" : "Optional",
                           value_type(field), field.name);
    entries.push_back(fmt::format(R"({{"{0}", {0}.json}})", field.name));
  }
  return fmt::format(R"(struct {} {{
{}
  static constexpr OpId id = OpId::{};
  operator Object() const {{ return {{{}}}; }}
}};

)",
                     struct_name(op.name), members, op.name, fmt::join(entries, ", "));
}

/// Attributes of one name share their enum, so they must offer the same words.
std::map<std::string, std::vector<std::string_view>> words_of_enums() {
  std::map<std::string, std::vector<std::string_view>> words;
  for (const OpDef& op : all_ops()) {
    for (const Field& field : op.attributes) {
      if (!op.infer || !is_enum(field)) continue;
      const auto known = words.emplace(struct_name(field.name), field.choices).first;
      if (known->second == field.choices) continue;
      throw std::logic_error(fmt::format("two attributes `{}` offer different words", field.name));
    }
  }
  return words;
}

std::string enums() {
  std::string text;
  for (const auto& [name, words] : words_of_enums()) {
    text += fmt::format("enum class {} {{ {} }};\n", name, fmt::join(words, ", "));
  }
  return text;
}

std::string enum_spellings() {
  std::string text;
  for (const auto& [name, words] : words_of_enums()) {
    text += fmt::format(R"(inline std::string_view to_string({} value) {{
  return std::array{{"{}"}}[static_cast<size_t>(value)];
}}
)",
                        name, fmt::join(words, R"(", ")"));
  }
  return text;
}

}  // namespace

std::string attributes_header() {
  std::string structs;
  for (const OpDef& op : all_ops()) {
    if (op.infer && !op.attributes.empty()) structs += struct_of(op);
  }
  return fmt::format(R"({}#pragma once

#include <optional>

#include <dagweft/ir/attribute_view.hpp>

// The attributes of each graph op, read as in `attr::Slice(node).start()`.
namespace dagweft::attr {{

{}
{}}}  // namespace dagweft::attr
)",
                     generated_notice, enums(), structs);
}

std::string prims_header() {
  std::string structs;
  for (const OpDef& op : all_ops()) {
    if (op.infer && !op.attributes.empty() && !op.traits.optimizer) structs += prim_of(op);
  }
  return fmt::format(R"({}#pragma once

#include <dagweft/ir/prim_base.hpp>
#include <dagweft/ir/attributes.hpp>

namespace dagweft::attr {{

{}
}}  // namespace dagweft::attr

// Each graph op with its attributes, written as in `emit(prim::Concat{{.dim = 1}}, parts)`.
namespace dagweft::prim {{

{}}}  // namespace dagweft::prim
)",
                     generated_notice, enum_spellings(), structs);
}

}  // namespace dagweft

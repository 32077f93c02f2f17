// schemas/model.schema.json, in draft 7 of JSON Schema, which editors support best.

#include <fmt/ranges.h>

#include <dagweft/ir/initializer.hpp>
#include <dagweft/ir/model/data_settings.hpp>
#include <dagweft/ir/model/op_reference.hpp>
#include <dagweft/ir/model/sections.hpp>
#include <dagweft/ir/model/train_settings.hpp>

#include "generators.hpp"

namespace dagweft {
namespace {

using Words = std::vector<std::string_view>;

Object object_schema(const Fields& fields);

Object ref(std::string_view name) { return {{"$ref", fmt::format("#/definitions/{}", name)}}; }
Object any_of(const std::vector<Object>& choices) { return {{"anyOf", choices}}; }

Object merged(Object base, const Object& more) {
  for (const Member& member : more) base.set(member.key, member.value);
  return base;
}

/// A keyword binds only the values of its own type, so one flat schema can also admit a var.
Object type_or_var(Words types) {
  types.emplace_back("string");
  return {{"type", types}, {"pattern", "\\$"}};
}

Object map_schema(const Object& values) {
  return {{"type", "object"}, {"additionalProperties", values}};
}

Object bounded(const Words& types, const Field& field) {
  Object schema = type_or_var(types);
  if (const auto& low = field.minimum) {
    schema.set(low->inclusive ? "minimum" : "exclusiveMinimum", low->value);
  }
  if (const auto& high = field.maximum) {
    schema.set(high->inclusive ? "maximum" : "exclusiveMaximum", high->value);
  }
  if (types[0] == "number" && !field.minimum && !field.maximum)
    schema.set("pattern", "\\$|^-?inf$");
  return schema;
}

Object word_schema(const Field& field) {
  if (field.choices.empty()) return {{"type", "string"}};
  return any_of({{{"enum", field.choices}}, ref("var")});
}

/// The object's other keys follow from the value of `key`.
Object when(std::string_view key, std::string_view value, const Object& then) {
  const Object test = {{"type", "object"},
                       {"required", Words{key}},
                       {"properties", Object{{std::string(key), Object{{"const", value}}}}}};
  return {{"if", test}, {"then", then}};
}

Object described_word(std::string_view word, std::string_view doc) {
  return {{"const", word}, {"description", doc}};
}

Object typed_schema(const Field& field) {
  std::vector<Object> names = {ref("var")};
  std::vector<Object> cases;
  for (const Field& type : field.members) {
    names.push_back(described_word(type.name, type.doc));
    Fields members = type.members;
    members.push_back(Field::any("type", type.doc));
    cases.push_back(when("type", type.name, object_schema(members)));
    if (field.fallback != Json(type.name)) continue;
    cases.push_back(
        {{"if", Object{{"required", Words{"type"}}}}, {"else", object_schema(members)}});
  }
  names.push_back({{"type", "object"},
                   {"required", field.fallback.is_text() ? Words() : Words{"type"}},
                   {"properties", Object{{"type", any_of(names)}}},
                   {"allOf", cases}});
  return any_of(names);
}

Object kind_schema(const Field& field) {
  using enum Field::Kind;
  const auto list_of = [&](std::string_view type) {
    return merged(bounded({type, "array"}, field), {{"items", bounded({type}, field)}});
  };
  switch (field.kind) {
    case boolean: return type_or_var({"boolean"});
    case integer: return bounded({"integer"}, field);
    case number: return bounded({"number"}, field);
    case text: return word_schema(field);
    case integers: return list_of("integer");
    case numbers:
      if (!field.may_be_by_name) return list_of("number");
      return any_of({list_of("number"), map_schema(bounded({"number"}, field))});
    case texts:
      return any_of({word_schema(field), {{"type", "array"}, {"items", word_schema(field)}}});
    case shape:
      return merged(type_or_var({"array"}),
                    {{"items", Object{{"type", Words{"integer", "string"}}}}});
    case object: return merged(object_schema(field.members), type_or_var({"object"}));
    case map: return map_schema(object_schema(field.members));
    case typed: return typed_schema(field);
    case any: break;
  }
  return {};
}

Object field_schema(const Field& field) {
  Object schema = kind_schema(field);
  const bool is_wordy = field.kind == Field::Kind::text || field.kind == Field::Kind::texts;
  if (!field.choices.empty() && !is_wordy) schema = any_of({{{"enum", field.choices}}, schema});
  if (field.may_be_formula) schema = any_of({schema, {{"type", Words{"string", "array"}}}});
  if (!field.fallback.is_null()) schema.set("default", field.fallback);
  return merged({{"description", field.doc}}, schema);
}

Object object_schema(const Fields& fields) {
  Object properties;
  Words required;
  for (const Field& field : fields) {
    properties.set(field.name, field_schema(field));
    if (field.is_required) required.push_back(field.name);
  }
  Object schema = {{"type", "object"}, {"properties", properties}, {"additionalProperties", false}};
  if (!required.empty()) schema.set("required", required);
  return schema;
}

/// Fills in the keys whose fields say only `any`.
Object with_contents(Object schema, const Object& contents) {
  for (Member& property : schema.find("properties")->value.object()) {
    const Json& content = contents[property.key];
    if (content.is_object()) property.value = merged(property.value.object(), content.object());
  }
  return schema;
}

Object scope_contents() {
  return {{"vars", Object{{"type", "object"}}},
          {"parameters", map_schema(ref("parameter"))},
          {"constants", map_schema(ref("constant"))},
          {"blocks", map_schema(ref("block"))},
          {"nodes", Object{{"type", "array"}, {"minItems", 1}, {"items", ref("node")}}}};
}

/// An op that is not ours is taken for a block, whose attributes only its file knows.
Object node_schema() {
  Words keys;
  for (const Field& field : node_fields()) keys.push_back(field.name);
  const Object common = {{fmt::format("^({})$", fmt::join(keys, "|")), true}};
  std::vector<Object> names = {{{"type", "string"}}};
  std::vector<Object> cases;
  for (const OpDef* op : public_ops()) {
    names.push_back(described_word(op->name, fmt::format("{}: {}", signature_of(*op), op->doc)));
    cases.push_back(when("op", op->name,
                         merged(object_schema(op->attributes), {{"patternProperties", common}})));
  }
  const Object inputs = {{"type", Words{"array", "string", "number"}},
                         {"items", Object{{"type", Words{"string", "number"}}}}};
  Object schema =
      with_contents(object_schema(node_fields()),
                    {{"op", any_of(names)},
                     {"inputs", inputs},
                     {"init", merged(map_schema(ref("initializer")), type_or_var({"object"}))}});
  schema.erase("additionalProperties");
  schema.set("allOf", cases);
  return schema;
}

Object block_schema() {
  return {
      {"type", Words{"object", "string"}},
      {"if", Object{{"required", Words{"file"}}}},
      {"then", merged(object_schema(block_file_fields()), {{"type", Words{"object", "string"}}})},
      {"else", with_contents(object_schema(block_fields()), scope_contents())}};
}

}  // namespace

std::string model_schema() {
  const Object contents = merged(scope_contents(), {{"inputs", map_schema(ref("input"))},
                                                    {"train", object_schema(train_fields())},
                                                    {"data", object_schema(data_fields())}});
  Object schema = merged({{"$schema", "http://json-schema.org/draft-07/schema#"},
                          {"$comment", "Written by ./dev generate."},
                          {"title", "A dagweft model"}},
                         with_contents(object_schema(model_fields()), contents));
  // A file that only lends its blocks to others has no nodes.
  schema.erase("required");
  schema.set("anyOf",
             std::vector<Object>{{{"required", Words{"nodes"}}}, {{"required", Words{"blocks"}}}});
  schema.set("definitions", Object{{"var", Object{{"type", "string"}, {"pattern", "\\$"}}},
                                   {"input", object_schema(input_fields())},
                                   {"parameter", object_schema(parameter_fields())},
                                   {"constant", object_schema(constant_fields())},
                                   {"initializer", field_schema(initializer_field())},
                                   {"block", block_schema()},
                                   {"node", node_schema()}});
  return to_pretty_string(schema);
}

}  // namespace dagweft

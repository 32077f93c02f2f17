#include <dagweft/ir/model/op_reference.hpp>

#include <fmt/ranges.h>

#include <algorithm>

#include <dagweft/support/fix.hpp>

namespace dagweft {
namespace {

std::string_view kind_name(Field::Kind kind) {
  using enum Field::Kind;
  switch (kind) {
    case boolean: return "boolean";
    case integer: return "integer";
    case number: return "number";
    case text: return "text";
    case integers: return "integer or list";
    case numbers: return "number or list";
    case texts: return "text or list";
    case shape: return "shape";
    case any: return "any value";
    default: return "object";
  }
}

}  // namespace

std::vector<const OpDef*> public_ops() {
  std::vector<const OpDef*> ops;
  for (const OpDef& op : all_ops()) {
    if (!op.traits.internal) ops.push_back(&op);
  }
  std::ranges::sort(ops, {}, &OpDef::name);
  return ops;
}

std::string signature_of(const OpDef& op) {
  return fmt::format("{}({}) -> {}", op.name, fmt::join(op.inputs, ", "),
                     fmt::join(op.outputs, ", "));
}

std::string values_of(const Field& field) {
  std::string words = quoted_list(field.choices, "or");
  if (field.kind == Field::Kind::text && !words.empty()) return words;
  std::string text(kind_name(field.kind));
  if (const auto& low = field.minimum) {
    text += fmt::format(", {} {}", low->inclusive ? "at least" : "above", low->value);
  }
  // A bound of a billion only guards against overflow.
  if (const auto& high = field.maximum; high && high->value < 1e9) {
    text += fmt::format(", {} {}", high->inclusive ? "at most" : "below", high->value);
  }
  if (field.may_be_formula) text += "; or a formula of dimensions";
  return words.empty() ? text : fmt::format("{}; or {}", text, words);
}

std::string default_of(const Field& field) {
  if (field.fallback.is_null()) return field.is_required ? "required" : "optional";
  const bool is_single = field.fallback.is_list() && field.fallback.list().size() == 1;
  return to_string(is_single ? field.fallback.list()[0] : field.fallback);
}

std::string op_index() {
  size_t width = 0;
  for (const OpDef* op : public_ops()) width = std::max(width, op->name.size());
  std::string text;
  for (const OpDef* op : public_ops()) {
    const size_t stop = op->doc.find(". ");
    text += fmt::format("{:{}}  {}\n", op->name, width,
                        stop == std::string_view::npos ? op->doc : op->doc.substr(0, stop + 1));
  }
  return text;
}

std::string op_help(std::string_view name) {
  const OpDef* op = find_op(name);
  if (!op) throw Error(fmt::format("there is no op `{}`", name), {}, unknown_op(name).help);
  std::string text = fmt::format("{}\n\n{}\n", signature_of(*op), op->doc);
  for (const Field& field : op->attributes) {
    text += fmt::format("\n  {}: {} ({}{})\n      {}\n", field.name, values_of(field),
                        field.fallback.is_null() ? "" : "default ", default_of(field), field.doc);
  }
  return text;
}

Diagnostic unknown_op(const Json& name, std::vector<std::string_view> blocks) {
  if (name.text().find("::") != std::string::npos) {
    return {
        .message = fmt::format("there is no op or block `{}`", name.text()),
        .span = name.span,
        .help = "an op with a namespace is known only to a C++ program that calls `register_op`",
        .code = Code::unknown_op};
  }
  for (const OpDef* op : public_ops()) blocks.push_back(op->name);
  return suggesting({.message = fmt::format("there is no op or block `{}`", name.text()),
                     .span = name.span,
                     .help = "`dagweft ops` lists the ops",
                     .code = Code::unknown_op},
                    name.text(), blocks);
}

}  // namespace dagweft

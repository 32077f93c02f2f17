#include <dagweft/ir/model/validator/node_reader.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include <dagweft/ir/initializer.hpp>
#include <dagweft/ir/model/limits.hpp>
#include <dagweft/ir/model/op_reference.hpp>
#include <dagweft/ir/model/sections.hpp>

namespace dagweft::validator {
namespace {

/// Names are never expressions, whatever they look like.
Json with_vars_replaced(Json node, Vars& vars) {
  for (Member& member : node.object()) {
    const std::string_view key = member.key;
    const bool is_naming = key == "name" || key == "inputs" || key == "after" || key == "share";
    if (!is_naming && key != "description") member.value = vars.substitute(member.value);
  }
  return node;
}

}  // namespace

bool takes_no_inputs(const CheckedNode& node) {
  return node.block ? node.block->input_count == 0 : node.op && node.op->inputs.empty();
}

bool NodeReader::is_switched_off(const Entry& entry, const Scope& scope, Vars& vars) {
  if ((*entry.written)["if"].is_null()) return false;
  const Json& op = (*entry.written)["op"];
  const Scope* block = op.is_text() ? scope.find_block(op.text()) : nullptr;
  if (block && block->has_var("if")) return false;
  const Json condition = vars.substitute((*entry.written)["if"]);
  if (condition.is_boolean()) return !condition.boolean();
  if (condition.is_number()) return condition.number() == 0;
  if (!condition.is_null()) {
    reporter_.error(
        fmt::format("`if` must be true, false or a number, not {}", describe(condition)),
        condition.span, R"(write it like "$depth > 1", with those spaces)");
  }
  return false;
}

CheckedNode NodeReader::read(const Entry& entry, size_t input_count, const Scope& scope,
                             Vars& vars) {
  const size_t faults_before = reporter_.fault_count();
  CheckedNode checked{.faulty = true};
  Json replaced;
  if (entry.written->is_object() && mentions_vars(*entry.written)) {
    replaced = with_vars_replaced(*entry.written, vars);
  }
  const Json& node = replaced.is_null() ? *entry.written : replaced;
  if (!find_op(node, scope, checked)) return checked;

  Object all = reporter_.read(node, fields_of(checked), "`" + checked.op_name + "`");
  // The members come in the order of the fields, so the keys of any node are last.
  Member* keys = std::ranges::find_if(all, [&](const Member& member) {
    if (checked.block) return !checked.block->has_var(member.key);
    return std::ranges::find(node_fields(), member.key, &Field::name) != node_fields().end();
  });
  const auto taken = [](Member* first, Member* last) {
    return Object(std::vector(std::move_iterator(first), std::move_iterator(last)));
  };
  checked.attributes = taken(all.begin(), keys);
  checked.keys = taken(keys, all.end());

  // A misspelt `inputs` would also look like too few of them.
  const bool keys_are_sound = reporter_.fault_count() == faults_before;
  if (keys_are_sound || !node["inputs"].is_null()) check_input_count(entry, input_count, checked);
  if (!checked.keys["repeat_from"].is_null() && node["repeat"].is_null() && keys_are_sound) {
    reporter_.error("`repeat_from` needs `repeat`", node["repeat_from"].span);
  }
  if (Member* init = checked.keys.find("init")) check_initializers(init->value);
  if (checked.op) check_magnitudes(checked);
  checked.faulty = entry.faulty || reporter_.fault_count() > faults_before;
  return checked;
}

bool NodeReader::find_op(const Json& node, const Scope& scope, CheckedNode& checked) {
  const Json& op = node["op"];
  if (!op.is_text()) {
    const std::string example = R"(write it like {"op": "relu"})";
    if (op.is_null()) {
      reporter_.error(node.is_object() ? "this node needs `op`" : "a node must be an object",
                      node.span, example);
    } else {
      reporter_.error(fmt::format("`op` must be text, not {}", describe(op)), op.span, example);
    }
    return false;
  }
  // A block hides an op of its name, so that a new op in dagweft changes no model.
  checked.op_name = op.text();
  checked.block = scope.find_block(op.text());
  if (checked.block && checked.block->faulty) {
    checked.block = nullptr;
    return false;
  }
  if (!checked.block) checked.op = dagweft::find_op(op.text());
  if (checked.block || checked.op) return true;
  reporter_.add(unknown_op(op, scope.visible_block_names()));
  return false;
}

const Fields& NodeReader::fields_of(const CheckedNode& checked) {
  Fields& fields = fields_[checked.op ? static_cast<const void*>(checked.op) : checked.block];
  if (!fields.empty()) return fields;
  if (checked.op) {
    fields = checked.op->attributes;
  } else {
    for (const Member& var : members_of(checked.block->section("vars"))) {
      if (checked.block->has_var(var.key)) fields.push_back(Field::any(var.key, ""));
    }
  }
  for (const Field& key : node_fields()) {
    if (!checked.block || !checked.block->has_var(key.name)) fields.push_back(key);
  }
  return fields;
}

void NodeReader::check_initializers(Json& init) {
  static const Field initializer = initializer_field();
  if (!init.is_object() || init["type"].is_text()) {
    reporter_.error(
        "`init` must give an initializer for each parameter by name", init.span,
        R"(write it like {"weight": {"type": "normal", "std": 0.02}, "bias": "zeros"})");
    init = Object();
  }
  std::vector<Member> checked;
  for (const Member& member : init.object()) {
    Fields fields = {initializer};
    fields[0].name = member.key;
    for (const Member& read : reporter_.read(Object{member}, fields, "`init`")) {
      checked.push_back(read);
    }
  }
  init.object() = Object(std::move(checked));
}

/// With every size below 2^31, no shape rule can overflow.
void NodeReader::check_magnitudes(const CheckedNode& checked) {
  for (const Field& field : checked.op->attributes) {
    if (field.kind == Field::Kind::number || field.kind == Field::Kind::numbers) continue;
    for (const Json& item : items_of(checked.attributes[field.name])) {
      if (!item.is_integer() || std::in_range<int32_t>(item.integer())) continue;
      reporter_.error(Code::limit,
                      fmt::format("`{}` is over the limit of {}", field.name, max_elements),
                      item.span);
    }
  }
}

void NodeReader::check_input_count(const Entry& entry, size_t count, const CheckedNode& checked) {
  const Json& inputs = (*entry.written)["inputs"];
  if (inputs.is_null() && takes_no_inputs(checked)) return;
  std::string fault;
  if (checked.op) {
    try {
      require_input_count(*checked.op, count);
    } catch (const OpError& error) {
      fault = error.message;
    }
  } else if (const size_t most = checked.block->input_count,
             least = most - checked.block->optional_input_count;
             count < least || count > most) {
    std::string names;
    for (const Entry& input : std::span(checked.block->entries).first(most)) {
      names += (names.empty() ? "" : ", ") + input.name;
    }
    fault =
        fmt::format("takes {}{} ({}), but has {}", least < most ? fmt::format("{} to ", least) : "",
                    counted(most, "input"), names, count);
  }
  if (fault.empty()) return;
  const std::string message = fmt::format("`{}` {}", checked.op_name, fault);
  if (!inputs.is_null()) return reporter_.error(message, inputs.span);
  reporter_.error(message, (*entry.written)["op"].span,
                  entry.inputs.empty() ? "the first node reads the first of `inputs`; declare one"
                                       : "without `inputs`, a node reads only the node above");
}

}  // namespace dagweft::validator

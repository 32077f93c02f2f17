// Writes the Python package's ops.py and ops.pyi, whose paths are its arguments.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include <dagweft/ir/model/op_reference.hpp>
#include <dagweft/ir/model/sections.hpp>
#include <dagweft/support/file.hpp>

namespace dagweft {
namespace {

using Texts = std::vector<std::string>;

std::string python_type(const Field& field) {
  using enum Field::Kind;
  Texts words;
  for (const std::string_view word : field.choices) words.push_back(fmt::format("\"{}\"", word));
  const std::string literal = fmt::format("Literal[{}]", fmt::join(words, ", "));
  std::string type;
  switch (field.kind) {
    case boolean: type = "bool"; break;
    case integer: type = "int"; break;
    case number: type = "float"; break;
    case text: return words.empty() ? "str" : literal + " | Expression";
    case integers: type = "int | Sequence[int | Expression]"; break;
    case numbers: type = "float | Sequence[float | Expression]"; break;
    case texts: return "str | Sequence[str]";
    case shape: return "Sequence[int | str]";
    default: return "Any";
  }
  if (field.may_be_by_name) type += " | dict[str, float]";
  if (field.may_be_formula) return type + " | str";
  return type + (words.empty() ? "" : " | " + literal) + " | Expression";
}

/// A name that Python keeps for itself gets an underscore.
std::string parameter_name(std::string_view name) {
  const bool is_keyword = name == "lambda" || name == "from" || name == "in" || name == "if";
  return std::string(name) + (is_keyword ? "_" : "");
}

std::string escaped(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    if (letter == '\\' || letter == '"') result += '\\';
    result += letter;
  }
  return result;
}

class PythonFunction {
 public:
  explicit PythonFunction(const OpDef& op) : op_(op) {}

  std::string definition() const {
    Texts attributes;
    for (const Field& field : op_.attributes)
      attributes.push_back(fmt::format("\"{}\": {}, ", field.name, parameter_name(field.name)));
    const std::string settings = fmt::format("{{{}**node}}", fmt::join(attributes, ""));
    const std::string result =
        op_.inputs.empty()
            ? fmt::format("module._add(\"{}\", {})", op_.name, settings)
            : fmt::format("_apply(\"{}\", [{}{}], {}){}", op_.name, is_variadic() ? "*" : "",
                          fmt::join(input_names(), ", "), settings, has_one_output() ? "[0]" : "");
    return fmt::format("def {}({}):\n{}    return {}\n", op_.name, parameters(false), doc(),
                       result);
  }

  std::string stub() const {
    std::string result = "tuple[Tensor, ...]";
    if (!op_.outputs.back().ends_with("..."))
      result = fmt::format("tuple[{}]", fmt::join(Texts(op_.outputs.size(), "Tensor"), ", "));
    return fmt::format("def {}({}) -> {}:\n{}", op_.name, parameters(true),
                       has_one_output() ? "Tensor" : result, doc());
  }

  bool is_method() const { return !op_.inputs.empty() && !op_.inputs[0].ends_with("..."); }

 private:
  bool is_variadic() const { return op_.inputs.back().ends_with("..."); }
  bool has_one_output() const {
    return op_.outputs.size() == 1 && !op_.outputs[0].ends_with("...");
  }

  Texts input_names() const {
    Texts names;
    for (const std::string_view name : op_.inputs)
      names.push_back(parameter_name(name.substr(0, name.find_first_of("?."))));
    if (!names.empty() && is_variadic() && names.size() > 1)
      throw std::logic_error(fmt::format("`{}` has a list among other inputs", op_.name));
    return names;
  }

  /// Only those that cannot be mistaken for another argument of PyTorch's function.
  bool may_be_positional(const Field& field) const {
    if (!op_.inputs.empty() && op_.inputs.back().ends_with('?')) return false;
    if (std::ranges::any_of(op_.attributes, &Field::is_required)) return field.is_required;
    const bool is_usual = field.name == "dim" || field.name == "start_dim" || field.name == "p";
    return is_usual && &field == op_.attributes.data();
  }

  std::string parameters(bool typed) const {
    const auto one = [&](const std::string& name, const std::string& type, bool is_required) {
      if (!typed) return name + (is_required ? "" : "=None");
      return fmt::format("{}: {}{}", name, type, is_required ? "" : " | None = None");
    };
    Texts positional;
    Texts named;
    if (op_.inputs.empty()) positional.push_back(one("module", "Module", true));
    for (const std::string& name : input_names()) {
      positional.push_back(one(name, is_variadic() ? "Sequence[Tensor]" : "Tensor | float",
                               !op_.inputs[positional.size()].ends_with('?')));
    }
    for (const Field& field : op_.attributes) {
      (may_be_positional(field) ? positional : named)
          .push_back(one(parameter_name(field.name), python_type(field), field.is_required));
    }
    if (!named.empty()) named.insert(named.begin(), "*");
    named.emplace_back(typed ? "**node: Unpack[NodeKeys]" : "**node");
    return fmt::format("{}, {}", fmt::join(positional, ", "), fmt::join(named, ", "));
  }

  std::string doc() const {
    std::string text = fmt::format("    \"\"\"{}\n", escaped(op_.doc));
    if (op_.outputs.size() > 1)
      text += fmt::format("\n    Returns {}.\n", quoted_list(op_.outputs, "and"));
    if (!op_.attributes.empty()) text += "\n    Args:\n";
    for (const Field& field : op_.attributes) {
      const bool has_default = !field.fallback.is_null() && !field.fallback.is_object();
      text += fmt::format("        {}: {}{}\n", parameter_name(field.name), escaped(field.doc),
                          has_default ? escaped(" Default: " + default_of(field) + ".") : "");
    }
    return text + "    \"\"\"\n";
  }

  const OpDef& op_;
};

/// The keys that every node takes.
std::string node_keys() {
  std::string text = "class NodeKeys(TypedDict, total=False):\n";
  for (const Field& field : node_fields()) {
    if (field.name == "op" || field.name == "inputs" || field.name == "if") continue;
    const bool names_node = field.name == "share" || field.name == "after";
    text += fmt::format("    {}: {}{}\n", field.name, python_type(field),
                        names_node ? " | Tensor" : "");
  }
  return text;
}

constexpr std::string_view source_imports = "from dagweft._calls import apply as _apply\n";

// The ops' names hide built-in ones such as `round` and `slice`, but none that is used as a type.
constexpr std::string_view stub_imports = R"(from collections.abc import Sequence
from typing import Any, Literal, TypedDict, Unpack

from dagweft._building import Expression, Module
from dagweft._tensor import Tensor
)";

std::string python_file(bool is_stub) {
  Texts names;
  std::string functions;
  std::string methods;
  for (const OpDef* op : public_ops()) {
    const PythonFunction function(*op);
    names.push_back(fmt::format("\"{}\"", op->name));
    functions += "\n\n" + (is_stub ? function.stub() : function.definition());
    if (!function.is_method()) continue;
    methods += fmt::format("    {0} = {0}\n", op->name);
  }
  return fmt::format(
      R"("""Each op as a function. The build writes this file from the ops' definitions."""

{}
__all__ = [{}]
{}{}

class Methods:
    """The same functions, for a tensor to inherit."""

{})",
      is_stub ? stub_imports : source_imports, fmt::join(names, ", "),
      is_stub ? "\n" + node_keys() : "", functions, methods);
}

}  // namespace
}  // namespace dagweft

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: dagweft_python_ops ops.py ops.pyi");
  dagweft::write_file(argv[1], dagweft::python_file(false));
  dagweft::write_file(argv[2], dagweft::python_file(true));
} catch (const std::exception& fault) {
  std::fputs(fault.what(), stderr);
  return 1;
}

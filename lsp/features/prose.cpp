#include <dagweft/lsp/features/prose.hpp>

#include <fmt/ranges.h>

#include <cctype>

#include <dagweft/draw/captions.hpp>
#include <dagweft/ir/model/op_reference.hpp>

namespace dagweft::lsp {

std::string code_block(std::string_view text) {
  size_t longest = 2;
  for (size_t at = text.find('`'); at < text.size();) {
    const size_t end = std::min(text.find_first_not_of('`', at), text.size());
    longest = std::max(longest, end - at);
    at = text.find('`', end);
  }
  return fmt::format("{0}text\n{1}\n{0}\n\n", std::string(longest + 1, '`'), text);
}

std::string description_of(const Json& written) {
  if (!written["description"].is_text()) return {};
  std::string paragraph;
  for (const char letter : written["description"].text()) {
    if (std::string_view("\\`*_[]<>#!&|~").find(letter) != std::string_view::npos)
      paragraph += '\\';
    paragraph += letter;
  }
  return paragraph + "\n\n";
}

std::string field_doc(const Field& field) {
  return fmt::format("`{}`: {} ({}{}). {}", field.name, values_of(field),
                     field.fallback.is_null() ? "" : "default ", default_of(field), field.doc);
}

std::string op_doc(const OpDef& op) {
  std::string text = fmt::format("{}{}\n\n", code_block(signature_of(op)), op.doc);
  for (const Field& attribute : op.attributes) text += fmt::format("- {}\n", field_doc(attribute));
  return text;
}

std::vector<std::string_view> output_names(const Scope& block) {
  std::vector<std::string_view> names;
  for (const validator::Reference& output : block.outputs) {
    if (output.kind != validator::Reference::Kind::entry) continue;
    names.push_back(output.output.empty() ? block.entries[output.entry].name : output.output);
  }
  return names;
}

std::string block_signature(const Scope& block) {
  std::vector<std::string> inputs;
  for (size_t input = 0; input < block.input_count; ++input) {
    const bool is_optional = input + block.optional_input_count >= block.input_count;
    inputs.push_back(block.entries[input].name + (is_optional ? "?" : ""));
  }
  return fmt::format("{}({}) -> {}", block.name, fmt::join(inputs, ", "),
                     fmt::join(output_names(block), ", "));
}

std::string block_doc(const Scope& block) {
  std::string head = block_signature(block);
  for (const Member& var : members_of(block.written["vars"]))
    head += fmt::format("\n  {}{}", var.key,
                        var.value.is_null() ? "" : " = " + value_caption(var.value));
  return code_block(head) + description_of(block.written);
}

std::string output_types(const Network& network, size_t part) {
  constexpr size_t most_shown = 4;
  const std::vector<Value>& outputs = network.parts[part].outputs;
  std::vector<std::string> types;
  for (const Value output : std::span(outputs).first(std::min(outputs.size(), most_shown)))
    types.push_back(to_string(network.graph.type(output)));
  if (outputs.size() > most_shown)
    types.push_back(fmt::format("{} more", outputs.size() - most_shown));
  return fmt::to_string(fmt::join(types, ", "));
}

}  // namespace dagweft::lsp

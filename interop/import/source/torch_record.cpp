#include <dagweft/interop/import/source/torch_record.hpp>

#include <fmt/ranges.h>

#include <charconv>

namespace dagweft::importer {
namespace {

constexpr size_t most_arguments = 256;

/// Empty if either mark is missing.
std::string_view between(std::string_view text, std::string_view open, std::string_view close) {
  const size_t first = text.find(open);
  if (first == std::string_view::npos) return {};
  text.remove_prefix(first + open.size());
  const size_t end = text.find(close);
  return end == std::string_view::npos ? std::string_view() : text.substr(0, end);
}

std::vector<std::string_view> words_of(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> words;
  for (size_t start = text.find_first_not_of(separators); start != std::string_view::npos;) {
    const size_t end = text.find_first_of(separators, start);
    words.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return words;
}

std::string_view note(const Notes& notes, std::string_view key) {
  const auto found = notes.find(key);
  return found == notes.end() ? std::string_view() : found->second;
}

Role role_of_kind(std::string_view kind) {
  if (kind == "PARAMETER") return Role::parameter;
  return kind == "BUFFER" || kind == "CONSTANT_TENSOR" ? Role::constant : Role::unknown;
}

}  // namespace

std::string_view State::module() const {
  const size_t dot = path.rfind('.');
  return std::string_view(path).substr(0, dot == std::string::npos ? 0 : dot);
}

std::string_view State::leaf() const { return std::string_view(path).substr(path.rfind('.') + 1); }

/// Each has a line such as `p_fc_weight: PARAMETER target='fc.weight'`.
std::vector<State> signature_of(const OnnxGraph& graph) {
  std::vector<State> states;
  const auto signature = note(graph.notes, "pkg.torch.export.ExportedProgram.graph_signature");
  for (const std::string_view line : words_of(signature, "\n")) {
    const Role role = role_of_kind(between(line, ": ", " "));
    if (role == Role::unknown) continue;
    states.push_back({'%' + std::string(line.substr(0, line.find(':'))),
                      std::string(between(line, "target='", "'")), role});
  }
  return states;
}

Role noted_role(const OnnxTensor& tensor) {
  return role_of_kind(note(tensor.notes, "pkg.torch.export.graph_signature.InputSpec.kind"));
}

std::vector<std::string> folded_from(const OnnxTensor& tensor) {
  const auto names = words_of(note(tensor.notes, "pkg.onnxscript.optimizer.folded_from"), "[]', ");
  return {names.begin(), names.end()};
}

/// It reads `%add_1 : [num_users=1] = call_function[target=torch.ops.aten.add.Tensor](args = (%x,
/// %p_shift), kwargs = {})`.
Call::Call(const OnnxNode& node)
    : result(between(node.call, "%", " ")),
      function(between(node.call, "torch.ops.aten.", ".")),
      arguments(words_of(between(node.call, "(args = (", "), kwargs"), "[](), ")) {
  if (arguments.size() > most_arguments) arguments.resize(most_arguments);
}

std::string_view Call::argument(size_t index) const {
  return index < arguments.size() ? arguments[index] : std::string_view();
}

std::optional<double> Call::number(size_t index) const {
  const std::string_view text = argument(index);
  double value = 0;
  const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), value);
  return fault == std::errc() ? std::optional(value) : std::nullopt;
}

bool Call::is(std::string_view part_of_function) const {
  return function.find(part_of_function) != std::string_view::npos;
}

std::string call_text(std::string_view result, std::string_view function,
                      const std::vector<std::string_view>& arguments) {
  return fmt::format("{} = torch.ops.aten.{}.default(args = ({}), kwargs = {{}})", result, function,
                     fmt::join(arguments, ", "));
}

std::string_view kind_of(std::string_view value) {
  if (value.starts_with('%')) value.remove_prefix(1);
  const size_t last = value.find_last_not_of("0123456789");
  const bool is_numbered = last != std::string_view::npos && last + 1 < value.size();
  return is_numbered && value[last] == '_' ? value.substr(0, last) : value;
}

}  // namespace dagweft::importer

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/ir/formula.hpp>
#include <dagweft/ir/model/sections.hpp>
#include <dagweft/ir/ops/custom_call.hpp>

namespace dagweft {
namespace {

constexpr std::string_view namespace_separator = "::";

/// Empty if it can be registered.
std::string fault_of_custom_op(const CustomOp& op) {
  const size_t split = op.name.find(namespace_separator);
  if (split == std::string::npos || !is_word(op.name.substr(0, split)) ||
      !is_word(op.name.substr(split + namespace_separator.size())))
    return "its name must be a namespace and a word, as in `my::softclip`";
  if (op.inputs.empty() || op.outputs.empty()) return "it needs an input and an output";
  if (!std::ranges::all_of(op.inputs, is_word) || !std::ranges::all_of(op.outputs, is_word))
    return "the names of its inputs and outputs must be words";
  for (const Field& attribute : op.attributes) {
    if (std::ranges::count(node_fields(), attribute.name, &Field::name) > 0)
      return fmt::format("every node has the key `{}`, so no attribute can", attribute.name);
  }
  return op.forward ? "" : "it has no `forward`";
}

}  // namespace

void register_op(CustomOp op) {
  if (const std::string fault = fault_of_custom_op(op); !fault.empty())
    throw Error(Code::usage, fmt::format("op `{}` cannot be registered: {}", op.name, fault));
  add_registered_op(std::move(op));
}

}  // namespace dagweft

// docs/ops.md

#include <fmt/ranges.h>

#include <dagweft/ir/initializer.hpp>
#include <dagweft/ir/model/op_reference.hpp>

#include "generators.hpp"

namespace dagweft {
namespace {

constexpr std::string_view introduction = R"(# Ops

`./dev generate` writes this page from the ops' definitions, and `dagweft ops NAME` prints an entry.

Names, defaults, initial weights and layouts are PyTorch's. Sizes that follow from the input, such as
`in_features`, are never written. In a signature, `?` marks an optional input and `...` any number.
[The model file](model-file.md) has the keys that every node takes.
)";

std::string table_cell(std::string_view text) {
  std::string cell;
  for (const char letter : text) cell += letter == '|' ? "\\|" : std::string(1, letter);
  return cell;
}

std::string attribute_table(const Fields& fields) {
  if (fields.empty()) return {};
  std::string table = "\n| Attribute | Values | Default | Meaning |\n|---|---|---|---|\n";
  for (const Field& field : fields) {
    const std::string_view quote = field.fallback.is_null() ? "" : "`";
    table += fmt::format("| `{0}` | {1} | {2}{3}{2} | {4} |\n", field.name, values_of(field), quote,
                         default_of(field), table_cell(field.doc));
  }
  return table;
}

}  // namespace

std::string op_reference_page() {
  std::vector<std::string> links;
  std::string entries;
  for (const OpDef* op : public_ops()) {
    links.push_back(fmt::format("[{0}](#{0})", op->name));
    entries += fmt::format("\n## {}\n\n`{}`\n\n{}\n{}", op->name, signature_of(*op), op->doc,
                           attribute_table(op->attributes));
  }
  entries += "\n# Initializers\n\nEach is a `type` of [`init`](model-file.md#initial-weights).\n";
  for (const Field& type : initializer_field().members) {
    entries += fmt::format("\n## {}\n\n{}\n{}", type.name, type.doc, attribute_table(type.members));
  }
  return fmt::format("{}\n{}\n{}", introduction, fmt::join(links, ",\n"), entries);
}

}  // namespace dagweft

// The order of a model's nodes, and its text, with names resolved as the validator resolves them.

#include <fmt/ranges.h>

#include <dagweft/api/model_builder.hpp>
#include <dagweft/ir/model/sections.hpp>
#include <dagweft/ir/model/validator/scope.hpp>

namespace dagweft {
namespace {

using validator::Entry;
using validator::Reference;
using validator::Scope;

/// A document's scope, with all that it points into.
struct ReadDraft {
  explicit ReadDraft(const ModelBuilder& builder) : document(builder.document()) {
    try {
      scope.emplace(document.root, document.root["blocks"], reporter);
    } catch (const validator::Reporter::Abandoned&) {
      throw Error(reporter.sorted());
    }
  }

  Document document;
  std::vector<LayerInstance> no_parts;
  validator::Reporter reporter{no_parts};
  std::optional<Scope> scope;
};

std::vector<std::string> reference_texts(const Scope& scope,
                                         const std::vector<Reference>& references) {
  std::vector<std::string> texts;
  for (const Reference& reference : references) {
    const Json* written = reference.written;
    if (written) texts.push_back(written->is_text() ? written->text() : to_string(*written));
    if (!written && reference.kind == Reference::Kind::entry) {
      texts.push_back(scope.entries[reference.entry].name);
    }
  }
  return texts;
}

std::string entry_text(const Scope& scope, const Entry& entry) {
  std::vector<std::string> arguments = reference_texts(scope, entry.inputs);
  const bool is_bare_input = entry.kind == LayerInstance::Kind::input && scope.outer;
  for (const Member& member : is_bare_input ? Object() : members_of(*entry.written)) {
    if (member.key == "name" || member.key == "op" || member.key == "inputs") continue;
    const std::string value =
        member.key == "value" ? describe(member.value) : to_string(member.value);
    arguments.push_back(fmt::format("{}={}", member.key, value));
  }
  const Json& op = (*entry.written)["op"];
  return fmt::format("{} = {}({})", entry.name,
                     op.is_text() ? op.text() : std::string(to_string(entry.kind)),
                     fmt::join(arguments, ", "));
}

/// `builder` gives the types, and is null within blocks.
std::string scope_text(const Scope& scope, const std::string& indent, ModelBuilder* builder) {
  std::string text;
  for (const Member& var : members_of(scope.section("vars"))) {
    text += fmt::format("{}${} = {}\n", indent, var.key, to_string(var.value));
  }
  for (const auto& [name, block] : scope.blocks) {
    text += fmt::format("{}block {}\n{}", indent, name, scope_text(*block, indent + "  ", nullptr));
  }
  for (const Entry& entry : scope.entries) {
    text += indent + entry_text(scope, entry);
    const std::optional<ModelBuilder::Slot> slot =
        builder ? builder->find(entry.name) : std::nullopt;
    std::vector<std::string> types;
    for (const TensorType& type : slot ? builder->types_of(slot->item) : Types())
      types.push_back(to_string(type));
    text += types.empty() ? "\n" : fmt::format(" -> {}\n", fmt::join(types, ", "));
  }
  return text + fmt::format("{}return {}\n", indent,
                            fmt::join(reference_texts(scope, scope.outputs), ", "));
}

}  // namespace

std::vector<size_t> topological_order(const ModelBuilder& builder) {
  if (builder.nodes().empty()) return {};
  const ReadDraft read(builder);
  if (read.reporter.fault_count() > 0) throw Error(read.reporter.sorted());
  std::vector<size_t> order;
  for (const size_t entry : read.scope->order) {
    const std::optional<ModelBuilder::Slot> slot = builder.find(read.scope->entries[entry].name);
    if (slot && builder.item(slot->item).kind == TensorKind::computed) order.push_back(slot->item);
  }
  return order;
}

std::string to_text(ModelBuilder& builder) {
  const ReadDraft read(builder);
  const Json& name = builder.settings()["name"];
  const Json& train = builder.settings()["train"];
  std::string losses;
  if (train["loss"].is_text()) losses = fmt::format("  minimize {}\n", train["loss"].text());
  for (const Member& entry : members_of(train["losses"])) {
    if (const Json& loss = entry.value["loss"]; loss.is_text())
      losses += fmt::format("  minimize {} for {}\n", loss.text(), entry.key);
  }
  return fmt::format("{}{}\n{}{}", builder.is_block ? "block" : "model",
                     name.is_text() ? " " + name.text() : "",
                     scope_text(*read.scope, "  ", &builder), losses);
}

}  // namespace dagweft

// The file's vars, tensors and blocks as a tree.

#include <algorithm>

#include <dagweft/draw/captions.hpp>
#include <dagweft/lsp/features/features.hpp>
#include <dagweft/lsp/features/prose.hpp>

namespace dagweft::lsp {
namespace {

/// The protocol's numbers, which choose an icon.
enum class OutlineKind { settings = 2, block = 5, declaration = 8, node = 12, var = 14 };

class Outliner {
 public:
  explicit Outliner(const Request& request) : request_(request) {}

  /// `written` is the scope's own text, without what it takes from other files.
  Json::List items_of_scope(const Scope& scope, const Json& written) {
    Json::List items;
    for (const Member& section : members_of(written)) {
      if (section.key == "train" || section.key == "data")
        items.emplace_back(item_of(section, OutlineKind::settings, ""));
      if (section.key == "nodes") add_nodes(scope, items);
      for (const Member& member : members_of(section.value)) {
        if (section.key == "vars")
          items.emplace_back(item_of(member, OutlineKind::var, value_caption(member.value)));
        if (section.key == "blocks") items.emplace_back(block_item(member, scope));
        if (section.key == "inputs" || section.key == "parameters" || section.key == "constants")
          items.emplace_back(
              item_of(member, OutlineKind::declaration, types_of(scope.find_entry(member.key))));
      }
    }
    return items;
  }

 private:
  std::string types_of(const Entry* entry) {
    const std::span<const size_t> parts =
        entry ? request_.analysis.parts_of(*entry) : std::span<const size_t>();
    return parts.empty() ? "" : output_types(request_.analysis.network(), parts[0]);
  }

  Object item(std::string_view name, OutlineKind kind, std::string_view detail, const Span& whole,
              const Span& label) {
    // Editors refuse a blank name.
    const bool is_blank = name.find_first_not_of(" \t\r\n") == name.npos;
    return {{"name", is_blank ? to_string(Json(name)) : std::string(name)},
            {"kind", static_cast<int>(kind)},
            {"detail", detail},
            {"range", request_.locator.range(whole)},
            {"selectionRange", request_.locator.range(contains(whole, label) ? label : whole)}};
  }

  Object item_of(const Member& member, OutlineKind kind, std::string_view detail) {
    const Span& key = member.key_span;
    return item(member.key, kind, detail, {key.source, key.begin, member.value.span.end}, key);
  }

  Object block_item(const Member& member, const Scope& scope) {
    const bool is_imported = is_block_file(member.value);
    Object block =
        item_of(member, OutlineKind::block, is_imported ? value_caption(member.value) : "");
    const auto inner = scope.blocks.find(member.key);
    if (!is_imported && inner != scope.blocks.end())
      block.set("children", items_of_scope(*inner->second, member.value));
    return block;
  }

  void add_nodes(const Scope& scope, Json::List& items) {
    for (const Entry& entry : scope.entries) {
      if (entry.kind != LayerInstance::Kind::op) continue;
      const Json& op = (*entry.written)["op"];
      const std::string types = types_of(&entry);
      const std::string detail =
          (op.is_text() ? op.text() : "") + (types.empty() ? "" : " " + types);
      items.emplace_back(
          item(entry.name, OutlineKind::node, detail, entry.written->span, entry.name_span));
    }
  }

  const Request& request_;
};

}  // namespace

Json outline(const Request& request) {
  const Scope* top = request.analysis.top();
  return top ? Outliner(request).items_of_scope(*top, request.analysis.syntax().root)
             : Json::List();
}

}  // namespace dagweft::lsp

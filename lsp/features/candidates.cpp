#include <dagweft/lsp/features/candidates.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include <dagweft/draw/captions.hpp>
#include <dagweft/ir/model/op_reference.hpp>
#include <dagweft/lsp/features/prose.hpp>

namespace dagweft::lsp {
namespace {

/// Of paths in a large model, and of files in a large folder.
constexpr size_t most_listed = 2000;

/// The block that a node names outright.
const Scope* block_of(const Json& node, const Scope& scope) {
  return node["op"].is_text() ? scope.find_block(node["op"].text()) : nullptr;
}

class CandidateFinder {
 public:
  CandidateFinder(const Slot& slot, Analysis& analysis)
      : slot_(slot),
        scope_(*slot.scope),
        analysis_(analysis),
        own_(slot.node && slot.section == "nodes" ? entry_of(*slot.node, scope_) : nullptr) {}

  Candidates of_role(Role role, std::string_view typed) && {
    switch (role) {
      case Role::op: add_ops(); break;
      case Role::tensor: add_tensors(typed); break;
      case Role::shared_node: add_entries(LayerInstance::Kind::op); break;
      case Role::input: add_entries(LayerInstance::Kind::input); break;
      case Role::weight: add_weights(); break;
      case Role::pattern: add_paths(); break;
      case Role::dimension: add_dimensions(); break;
      case Role::file: add_files(typed); break;
      case Role::block_of_file: add_blocks_of_file(); break;
      default: break;
    }
    return std::move(found_);
  }

 private:
  using enum Candidate::Kind;

  void add_ops() {
    for (const std::string_view name : scope_.visible_block_names()) {
      const Scope& named = *scope_.find_block(name);
      if (&named != &scope_)
        found_.push_back({std::string(name), block, block_signature(named), block_doc(named)});
    }
    if (!slot_.node) return;
    for (const OpDef* def : public_ops())
      found_.push_back({std::string(def->name), op, signature_of(*def), std::string(def->doc)});
  }

  void add_entry(const Entry& entry) {
    if (&entry == own_) return;
    const std::span<const size_t> parts = analysis_.parts_of(entry);
    found_.push_back(
        {entry.name, tensor, parts.empty() ? "" : output_types(analysis_.network(), parts[0])});
  }

  void add_entries(LayerInstance::Kind kind) {
    for (const Entry& entry : scope_.entries) {
      if (entry.kind == kind) add_entry(entry);
    }
  }

  void add_tensors(std::string_view typed) {
    const size_t colon = typed.find(':');
    if (const Entry* entry =
            colon == typed.npos ? nullptr : scope_.find_entry(typed.substr(0, colon)))
      add_outputs(*entry);
    // A node mostly reads what stands just above it.
    const std::span<const Entry> entries = scope_.entries;
    const size_t above = own_ ? own_ - entries.data() : entries.size();
    for (const Entry& entry : entries.first(above) | std::views::reverse) add_entry(entry);
    for (const Entry& entry : entries.subspan(above)) add_entry(entry);
  }

  void add_outputs(const Entry& entry) {
    const Scope* used = block_of(*entry.written, scope_);
    const OpDef* def = op_of(*entry.written, scope_);
    if (!used && !def) return;
    for (const std::string_view name : used ? output_names(*used) : def->outputs) {
      if (!name.ends_with("..."))
        found_.push_back({fmt::format("{}:{}", entry.name, name), tensor});
    }
  }

  void add_weights() {
    if (!own_ || analysis_.parts_of(*own_).empty()) return;
    const Network& network = analysis_.network();
    const size_t use = analysis_.parts_of(*own_)[0];
    const bool has_copy =
        use + 1 < network.parts.size() && network.parts[use].kind == LayerInstance::Kind::repeat;
    const std::string prefix = network.parts[use + (has_copy ? 1 : 0)].origin->path + ".";
    for (const Node* variable : network.graph.nodes_of(OpId::variable)) {
      if (!variable->name().starts_with(prefix) || found_.size() == most_listed) continue;
      found_.push_back({variable->name().substr(prefix.size()), key,
                        to_string(network.graph.type(variable->outputs[0]))});
    }
  }

  void add_paths() {
    const std::vector<LayerInstance>& parts = analysis_.network().parts;
    for (size_t part = 0; part < parts.size() && found_.size() < most_listed; ++part) {
      const int64_t parameters = analysis_.footprint(part).parameters;
      if (parameters > 0)
        found_.push_back(
            {parts[part].origin->path, tensor, count_caption(parameters, "parameter")});
    }
  }

  void add_dimensions() {
    found_.push_back({std::string(batch_name), var});
    for (const Symbol& symbol : analysis_.index()->table().symbols) {
      if (symbol.kind == Symbol::Kind::dimension) found_.push_back({std::string(symbol.name), var});
    }
  }

  void add_files(std::string_view typed) {
    for (const std::string& name : standard_files()) found_.push_back({name, file});
    if (analysis_.document().directory.empty()) return;
    const std::string folder(typed.substr(0, typed.rfind('/') + 1));
    std::error_code fault;
    std::filesystem::directory_iterator next(analysis_.document().directory / folder, fault);
    for (size_t seen = 0; next != end(next) && seen < most_listed; next.increment(fault), ++seen) {
      const std::filesystem::path& path = next->path();
      if (path.extension() == ".json" && real_path(path) != analysis_.file())
        found_.push_back({folder + path.filename().string(), file});
    }
  }

  void add_blocks_of_file() {
    const Json root = analysis_.imported_file((*slot_.node)["file"]);
    for (const Member& other : members_of(root["blocks"]))
      found_.push_back({other.key, block, "", description_of(other.value)});
  }

  const Slot& slot_;
  const Scope& scope_;
  Analysis& analysis_;
  const Entry* own_;  ///< Of the node that the slot lies in.
  Candidates found_;
};

void add_words_of(const Field& field, Candidates& found) {
  for (const std::string_view choice : field.choices)
    found.push_back({std::string(choice), Candidate::Kind::word});
  if (field.kind == Field::Kind::boolean) {
    for (const char* word : {"true", "false"})
      found.push_back({.text = word, .kind = Candidate::Kind::word, .is_text = false});
  }
  if (field.kind != Field::Kind::typed) return;
  for (const Field& variant : field.members)
    found.push_back(
        {std::string(variant.name), Candidate::Kind::word, "", std::string(variant.doc)});
}

}  // namespace

Candidates key_candidates(const Holder& holder, Analysis& analysis) {
  const Slot& slot = holder.slot;
  Candidates found = CandidateFinder(slot, analysis).of_role(slot.key_role, "");
  if (const Scope* block =
          slot.kind == Slot::Kind::node ? block_of(*holder.json, *slot.scope) : nullptr) {
    for (const Member& var : members_of(block->written["vars"]))
      found.push_back({var.key, Candidate::Kind::key,
                       var.value.is_null() ? "required" : value_caption(var.value)});
  }
  std::vector<const Field*> fields = fields_in(slot, *holder.json);
  std::ranges::stable_partition(fields, &Field::is_required);
  for (const Field* field : fields)
    found.push_back(
        {std::string(field->name), Candidate::Kind::key, default_of(*field), field_doc(*field)});
  return found;
}

Candidates value_candidates(const Slot& slot, std::string_view typed, Analysis& analysis) {
  Candidates found = CandidateFinder(slot, analysis).of_role(slot.role, typed);
  if (slot.field) add_words_of(*slot.field, found);
  if (slot.takes_vars && slot.role != Role::tensor)
    std::ranges::move(var_candidates(slot), std::back_inserter(found));
  return found;
}

Candidates var_candidates(const Slot& slot) {
  Candidates found;
  for (const Scope* scope = slot.scope; scope; scope = scope->outer) {
    for (const Member& var : members_of(scope->written["vars"])) {
      if (scope != slot.scope || var.key != slot.var)
        found.push_back({"$" + var.key, Candidate::Kind::var, value_caption(var.value)});
    }
  }
  return found;
}

}  // namespace dagweft::lsp

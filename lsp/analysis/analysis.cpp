#include <dagweft/lsp/analysis/analysis.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/train/settings_check.hpp>

namespace dagweft::lsp {
namespace {

namespace fs = std::filesystem;

/// Whether it has a node under any key, since `nodes` may be misspelt, or a block that has one.
bool holds_node(const Json& scope) {
  const auto has_node = [](const Member& section) {
    return section.value.is_list() &&
           std::ranges::any_of(section.value.list(),
                               [](const Json& item) { return item["op"].is_text(); });
  };
  return std::ranges::any_of(members_of(scope), has_node) ||
         std::ranges::any_of(members_of(scope["blocks"]), holds_node, &Member::value);
}

/// Editors send every JSON file to the server, and it must not fill the others with faults.
bool is_other_json(const Json& root) {
  if (!root.is_object()) return !root.is_null();
  const Json& schema = root["$schema"];
  if (schema.is_text() && schema.text().ends_with("model.schema.json")) return false;
  const auto is_ours = [](const Member& member) {
    return std::ranges::count(model_fields(), member.key, &Field::name) > 0;
  };
  const auto has_shape = [](const Member& input) { return input.value["shape"].is_list(); };
  return !holds_node(root) && std::ranges::none_of(members_of(root["inputs"]), has_shape) &&
         !std::ranges::all_of(root.object(), is_ours);
}

Analysis::Kind kind_of(const Json& root) {
  if (is_other_json(root)) return Analysis::Kind::other;
  if (!root["train"].is_null() || !root["data"].is_null()) return Analysis::Kind::model;
  if (root["inputs"].is_list() || root["inputs"].is_text() || !root["optional_inputs"].is_null())
    return Analysis::Kind::block;
  const bool is_library =
      root["nodes"].is_null() && root["inputs"].is_null() && !root["blocks"].is_null();
  return is_library ? Analysis::Kind::library : Analysis::Kind::model;
}

/// A file that is one block is checked as the unused block of an empty model. The block's name
/// has the file's ending, so that it hides no op.
Json model_around(const Json& block) {
  const std::string name = fs::path(block.span.source->name).filename();
  Json model = Object();
  section_in(model.object(), "blocks").set(name, model_as_block(block));
  return model;
}

}  // namespace

fs::path real_path(const fs::path& path) {
  std::error_code fault;
  const fs::path real = fs::weakly_canonical(fs::absolute(path, fault), fault);
  return fault ? path : real;
}

Analysis::Analysis(std::shared_ptr<const Syntax> syntax, const fs::path& directory,
                   SyntaxLoader load)
    : syntax_(std::move(syntax)), load_(std::move(load)), kind_(kind_of(syntax_->root)) {
  if (kind_ == Kind::other) return;
  diagnostics_ = syntax_->faults;
  if (syntax_->root.is_null()) return;
  document_ = {kind_ == Kind::block ? model_around(syntax_->root) : syntax_->root, directory,
               [this](const fs::path& file) { return load_blocks(file); }};
  network_ = checked_network(document_);
  for (const auto& [path, read] : files_) {
    const bool is_other_file = read && read != syntax_;
    if (is_other_file && !read->root.is_null() && !read->faults.empty())
      diagnostics_.push_back(read->faults[0]);
  }
  for (Diagnostic& diagnostic : network_.diagnostics) {
    if (!is_noise(diagnostic)) diagnostics_.push_back(std::move(diagnostic));
  }
}

Json Analysis::load_blocks(const fs::path& file) {
  // It is listed even if it cannot be read, since it may come to be.
  const fs::path real = real_path(file);
  std::shared_ptr<const Syntax>& read = files_[real];
  if (!read) read = load_(real);
  if (!read->root.is_null() || read->faults.empty()) return read->root;
  throw Error(Code::syntax,
              fmt::format("cannot read `{}`: {}", file.string(), read->faults[0].message));
}

Json Analysis::imported_file(const Json& name) try {
  if (!name.is_text()) return {};
  if (is_standard_file(name.text())) return load_standard_file(name.text());
  return load_blocks((document_.directory / name.text()).lexically_normal());
} catch (const Error&) {
  return {};
}

bool Analysis::is_noise(const Diagnostic& diagnostic) const {
  const Span& span = diagnostic.span;
  const bool wants_nodes =
      diagnostic.code == Code::missing_key && Place(span) == document_.root.span;
  if (wants_nodes && kind_ != Kind::model) return true;
  const auto is_unfinished_in = [&](const std::shared_ptr<const Syntax>& syntax) {
    return syntax && std::ranges::any_of(syntax->unfinished, [&](const Span& value) {
             return value.source == span.source && value.begin == span.begin &&
                    value.end == span.end;
           });
  };
  return is_unfinished_in(syntax_) || std::ranges::any_of(files_, [&](const auto& file) {
           return is_unfinished_in(file.second);
         });
}

const Index* Analysis::index() {
  if (index_) return index_->get();
  index_ = nullptr;
  try {
    if (document_.root.is_object()) index_ = std::make_unique<const Index>(document_);
  } catch (const validator::Reporter::Abandoned&) {
    return nullptr;
  }
  return index_->get();
}

const Scope* Analysis::top() {
  return index() ? index()->scopes()[kind_ == Kind::block ? 1 : 0] : nullptr;
}

std::span<const size_t> Analysis::parts_of(const Entry& entry) {
  const std::vector<LayerInstance>& parts = network_.parts;
  if (parts_by_place_.empty()) {
    for (size_t part = 0; part < parts.size(); ++part) {
      const std::optional<size_t> parent = parts[part].parent;
      if (!parent || parts[*parent].kind != LayerInstance::Kind::repeat)
        parts_by_place_[parts[part].origin->span].push_back(part);
    }
  }
  const bool is_node = entry.kind == LayerInstance::Kind::op;
  const auto found = parts_by_place_.find(is_node ? entry.written->span : entry.name_span);
  return found == parts_by_place_.end() ? std::span<const size_t>() : found->second;
}

const PartFootprint& Analysis::footprint(size_t part) {
  if (footprints_.empty()) footprints_ = part_footprints(network_);
  return footprints_[part];
}

}  // namespace dagweft::lsp

#include <dagweft/ir/model/block_files.hpp>

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <span>

#include <dagweft/ir/model/limits.hpp>
#include <dagweft/ir/model/sections.hpp>
#include <dagweft/support/embedded.hpp>
#include <dagweft/support/fix.hpp>
#include <dagweft/support/version.hpp>

namespace dagweft {

const EmbeddedFiles& standard_blocks();

namespace {

namespace fs = std::filesystem;

constexpr std::string_view standard_prefix = "std:";

/// Gives a block a section that stands for one of its file's, and is blamed there.
void set_section(Json& block, std::string_view key, Json value, const Json& original) {
  Span span = original.span;
  block.object().set(key, std::move(value)).span = span;
  block.object().find(key)->key_span = std::move(span);
}

void collect_texts(const Json& object, std::vector<std::string_view>& texts) {
  for (const Member& member : members_of(object)) {
    const bool is_label = member.key == "name" || member.key == "share" || member.key == "inputs";
    if (member.value.is_text() && !is_label) texts.push_back(member.value.text());
  }
}

/// Every text that could name a block: an op, or a var that stands for one.
void collect_op_names(const Json& block, std::vector<std::string_view>& names) {
  collect_texts(block["vars"], names);
  collect_texts(block["backward"], names);
  if (block["backward"].is_text()) names.push_back(block["backward"].text());
  for (const Json& node : items_of(block["nodes"])) collect_texts(node, names);
  for (const Member& inner : members_of(block["blocks"])) collect_op_names(inner.value, names);
}

/// The file's vars become the block's, so that it means the same wherever it is copied.
Json with_vars_of_file(Json block, const Json& file) {
  if (is_block_file(block) || !block.is_object() || members_of(file["vars"]).empty()) return block;
  if (!block["vars"].is_null() && !block["vars"].is_object()) return block;
  if (members_of(block["vars"]).size() > max_vars) return block;  // It will be refused.
  Object vars = file["vars"].object();
  for (const Member& own : members_of(block["vars"])) {
    if (own.value == Json("$" + own.key) && vars.find(own.key)) continue;
    vars.set(own.key, own.value);
    vars.find(own.key)->key_span = own.key_span;
  }
  set_section(block, "vars", std::move(vars), file["vars"]);
  return block;
}

/// The file's other blocks that one of them uses, however indirectly.
std::vector<const Member*> neighbours_used(const Json& file, const Member& block) {
  if (is_block_file(block.value) || !block.value.is_object()) return {};
  std::map<std::string_view, const Member*> unused;
  for (const Member& other : file["blocks"].object()) unused[other.key] = &other;
  unused.erase(block.key);
  for (const Member& inner : members_of(block.value["blocks"])) unused.erase(inner.key);

  std::vector<const Member*> used;
  std::vector<std::string_view> names;
  collect_texts(file["vars"], names);
  collect_op_names(block.value, names);
  for (size_t index = 0; index < names.size(); ++index) {
    const auto found = unused.extract(names[index]);
    if (found) collect_op_names(used.emplace_back(found.mapped())->value, names);
  }
  return used;
}

class BlockImporter {
 public:
  BlockImporter(Diagnostics& diagnostics, const JsonLoader& load)
      : diagnostics_(diagnostics), load_(load) {}

  void inline_all(Json& blocks, const fs::path& directory, size_t depth) {
    if (!blocks.is_object()) return;
    const size_t chain_length = chain_.size();
    for (Member& block : blocks.object()) {
      if (diagnostics_.size() >= max_errors) return;
      chain_.resize(chain_length);
      try {
        inline_one(block, directory, depth);
      } catch (const Error& error) {
        for (Diagnostic diagnostic : error.diagnostics()) {
          if (!diagnostic.span) diagnostic.span = block.value.span;
          diagnostics_.push_back(std::move(diagnostic));
        }
      }
    }
  }

  const std::map<fs::path, Json>& files() const { return files_; }
  const std::vector<BlockLink>& links() const { return links_; }

 private:
  struct Import {
    fs::path file;
    std::string block;
    bool operator==(const Import& other) const = default;
  };

  void inline_one(Member& member, fs::path directory, size_t depth) {
    Json& block = member.value;
    std::string name = member.key;
    Span key = member.key_span;
    while (is_block_file(block)) {
      if (depth > max_block_depth) {
        throw Error(Code::limit,
                    fmt::format("blocks nest past the limit of {} levels", max_block_depth));
      }
      const Object settings = settings_of(block);
      const bool is_named = settings["block"].is_text();
      if (is_named) name = settings["block"].text();
      const fs::path written = settings["file"].text();
      const fs::path file =
          is_standard_file(written.native()) ? written : (directory / written).lexically_normal();
      BlockLink link{key, block, is_named ? settings["block"].span : key};
      block = import(file, name, is_named, link);
      key = links_.emplace_back(std::move(link)).target;
      directory = file.parent_path();
    }
    if (!block.is_object()) return;
    if (Member* inner = block.object().find("blocks"))
      inline_all(inner->value, directory, depth + 1);
  }

  static Object settings_of(const Json& block) {
    if (block.is_text()) return {{"file", block}};
    Diagnostics faults;
    Object settings = read_fields(block, block_file_fields(), "a block from a file", faults);
    if (!faults.empty()) throw Error(std::move(faults));
    return settings;
  }

  Json import(const fs::path& file, const std::string& name, bool is_named, BlockLink& link) {
    const Json& root = load(file, link.written.is_text() ? link.written : link.written["file"]);
    const Member* named = members_of(root["blocks"]).find(name);
    // A buffer that was never saved has no file yet.
    enter({is_standard_file(file.native()) ? file : fs::weakly_canonical(file), named ? name : ""});
    link.target = named ? named->key_span : root.span;
    if (named) return block_with_neighbours(root, *named);
    if (!is_named && !root["nodes"].is_null()) {
      link.name = {};
      count_copy(root);
      return model_as_block(root);
    }
    std::vector<std::string_view> names;
    for (const Member& block : members_of(root["blocks"])) names.push_back(block.key);
    Diagnostic fault = suggesting(
        {.message = fmt::format("`{}` has no block `{}`", file.string(), name), .span = link.name},
        name, names);
    fault.span = link.written.span;
    throw Error({fault});
  }

  /// One of a file's blocks, holding the others that it uses.
  Json block_with_neighbours(const Json& file, const Member& wanted) {
    const auto copy_of = [&](const Member& block) {
      count_copy(file["vars"]);
      count_copy(block.value);
      return with_vars_of_file(block.value, file);
    };
    Json block = copy_of(wanted);
    const Object& own = members_of(wanted.value["blocks"]);
    std::vector<Member> held(own.begin(), own.end());
    for (const Member* other : neighbours_used(file, wanted)) {
      held.push_back({other->key, copy_of(*other), other->key_span});
    }
    if (held.size() > own.size())
      set_section(block, "blocks", Object(std::move(held)), file["blocks"]);
    return block;
  }

  void count_copy(const Json& json) {
    copied_values_ += weight_of(json);
    if (copied_values_ > max_copied_values) throw past_limit();
  }

  static Error past_limit() {
    return Error(
        Code::limit,
        fmt::format("blocks from other files are over the limit of {}, or {} values in all",
                    max_block_files, max_copied_values));
  }

  void enter(const Import& next) {
    const auto first = std::ranges::find(chain_, next);
    if (first == chain_.end()) return chain_.push_back(next);
    std::vector<std::string> files;
    for (const Import& link : std::span(first, chain_.end())) files.push_back(link.file.filename());
    throw Error(fmt::format("files include each other: `{}` -> `{}`", fmt::join(files, "` -> `"),
                            files[0]));
  }

  const Json& load(const fs::path& file, const Json& written) {
    if (++import_count_ > max_block_files || copied_values_ > max_copied_values) throw past_limit();
    if (!files_.contains(file)) {
      files_[file] = is_standard_file(file.native()) ? load_standard_file(file, written.span)
                     : load_                         ? load_(file)
                                                     : load_document(file).root;
    }
    require_readable_version("this file of blocks", files_[file]["version"], model_version);
    return files_[file];
  }

  Diagnostics& diagnostics_;
  const JsonLoader& load_;
  std::map<fs::path, Json> files_;
  std::vector<BlockLink> links_;
  std::vector<Import> chain_;
  size_t import_count_ = 0;
  size_t copied_values_ = 0;
};

}  // namespace

Json model_as_block(Json model) {
  for (const Field& field : model_fields()) {
    if (std::ranges::count(block_fields(), field.name, &Field::name) == 0) {
      model.object().erase(field.name);
    }
  }
  if (!model["inputs"].is_object()) return model;
  Json::List names;
  for (const Member& input : model["inputs"].object()) {
    names.emplace_back(input.key).span = input.key_span;
  }
  set_section(model, "inputs", std::move(names), model["inputs"]);
  return model;
}

bool is_block_file(const Json& block) { return block.is_text() || !block["file"].is_null(); }

bool is_standard_file(std::string_view name) { return name.starts_with(standard_prefix); }

std::vector<std::string> standard_files() {
  std::vector<std::string> names;
  for (const auto& [file, text] : standard_blocks())
    names.push_back(fmt::format("{}{}", standard_prefix, fs::path(file).stem().string()));
  return names;
}

Json load_standard_file(const std::string& name, const Span& span) {
  const auto found = standard_blocks().find(name.substr(standard_prefix.size()) + ".json");
  if (found != standard_blocks().end()) return parse_json({name, std::string(found->second)});
  const std::vector<std::string> names = standard_files();
  throw Error({suggesting({.message = fmt::format("the standard library has no `{}`", name),
                           .span = span,
                           .help = fmt::format("it has `{}`", fmt::join(names, "`, `")),
                           .code = Code::unknown_name},
                          name, {names.begin(), names.end()})});
}

Json inline_block_files(const Json& blocks, const fs::path& directory, Diagnostics& diagnostics,
                        const JsonLoader& load, std::vector<BlockLink>* links) {
  Json inlined = blocks;
  BlockImporter importer(diagnostics, load);
  importer.inline_all(inlined, directory, 1);
  if (links) *links = importer.links();
  return inlined;
}

std::vector<fs::path> block_files(const Document& document) {
  Json blocks = document.root["blocks"];
  Diagnostics ignored;
  BlockImporter importer(ignored, document.load_blocks);
  importer.inline_all(blocks, document.directory, 1);
  std::vector<fs::path> files;
  std::ranges::remove_copy_if(std::views::keys(importer.files()), std::back_inserter(files),
                              [](const fs::path& file) { return is_standard_file(file.native()); });
  return files;
}

}  // namespace dagweft

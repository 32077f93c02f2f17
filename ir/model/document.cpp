#include <dagweft/ir/model/document.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include <dagweft/ir/model/block_files.hpp>
#include <dagweft/ir/model/sections.hpp>
#include <dagweft/ir/model/train_settings.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/support/vocabulary.hpp>

namespace dagweft {
namespace {

/// The model's `train` with all its defaults, of which a path may change one item.
Json with_default_settings(const Json& model) {
  Diagnostics ignored;
  return Object{{"train", read_fields(model["train"], train_fields(), "", ignored)}};
}

/// Follows a path such as `train.optimizer.lr` into a model, making the objects that it lacks.
class PathWalker {
 public:
  /// If the span's source has text, that begins with the path.
  PathWalker(std::string_view path, Span span) : path_(path), rest_(path), span_(std::move(span)) {
    if (std::ranges::count(path, '.') >= std::ptrdiff_t{max_json_depth}) {
      throw Error(Code::override,
                  fmt::format("the path is over the limit of {} levels", max_json_depth), span_);
    }
  }

  Json& find(Json& root) {
    Json* place = &root;
    std::string_view section;
    const Json defaults = with_default_settings(root);
    const Json* fallback = &defaults;
    while (!rest_.empty()) {
      const std::string_view before = rest_;
      if (place->is_null() && fallback->is_list()) *place = *fallback;
      place = place->is_list() ? &enter_list(*place) : &enter_object(*place, section);
      section = before.substr(0, before.find('.'));
      fallback = &(*fallback)[section];
    }
    return *place;
  }

 private:
  Span span(std::string_view step) const {
    const auto begin = static_cast<uint32_t>(step.data() - path_.data());
    return {span_.source, begin, static_cast<uint32_t>(begin + step.size())};
  }

  std::string_view next_step() const { return rest_.substr(0, rest_.find('.')); }
  void skip(std::string_view step) { rest_.remove_prefix(std::min(rest_.size(), step.size() + 1)); }

  /// Names may hold dots, so the longest one that the path goes on with is meant.
  std::optional<size_t> take_name(const std::vector<std::string_view>& names) {
    std::optional<size_t> best;
    for (size_t index = 0; index < names.size(); ++index) {
      const std::string_view name = names[index];
      const bool fits = !name.empty() && rest_.starts_with(name) &&
                        (rest_.size() == name.size() || rest_[name.size()] == '.');
      if (fits && (!best || name.size() > names[*best].size())) best = index;
    }
    if (best) skip(names[*best]);
    return best;
  }

  /// By a node's name, or by a place counted from 0.
  Json& enter_list(Json& list) {
    std::vector<std::string> owned;
    DefaultNames nodes;
    for (const Json& item : list.list())
      owned.push_back(item.is_object() ? nodes.name_of(item) : "");
    const std::vector<std::string_view> names(owned.begin(), owned.end());
    if (const auto named = take_name(names)) return list.list()[*named];
    const std::string_view step = next_step();
    size_t index = names.size();
    const char* end = std::from_chars(step.data(), step.data() + step.size(), index).ptr;
    if (index >= names.size() || end != step.data() + step.size()) {
      throw Error(Code::override, fmt::format("this list has no item `{}`", step), span(step),
                  suggest(step, names));
    }
    skip(step);
    return list.list()[index];
  }

  Json& enter_object(Json& object, std::string_view section) {
    const std::string_view step = next_step();
    make_object(object, step);
    std::vector<std::string_view> keys;
    for (const Member& member : object.object()) keys.push_back(member.key);
    if (const auto known = take_name(keys)) return object.object().find(keys[*known])->value;
    // Nothing later would notice a var that is set but never used.
    if (section == "vars") {
      throw Error(Code::override, fmt::format("there is no var `{}`", step), span(step),
                  suggest(step, keys));
    }
    Json& added = object.object().set(step, {});
    added.span = object.object().find(step)->key_span = span(step);
    skip(step);
    return added;
  }

  /// `"adam"` is short for `{"type": "adam"}`.
  void make_object(Json& json, std::string_view key) const {
    if (json.is_object()) return;
    if (!json.is_null() && !json.is_text()) {
      throw Error(Code::override, fmt::format("{} has no key `{}`", describe(json), key),
                  span(key));
    }
    Json object = Object();
    object.span = json.span;
    if (json.is_text()) object.object().set("type", json);
    json = std::move(object);
  }

  std::string_view path_;
  std::string_view rest_;
  Span span_;
};

/// JSON if it is that, and otherwise text, so that a shell needs no quotes around a word.
Json typed_value(std::string_view written) {
  try {
    return parse_json({"--set", std::string(written)});
  } catch (const Error&) {
    if (written.starts_with('[') || written.starts_with('{')) throw;
  }
  return written;
}

/// A path on the command line is relative to the current folder, and not to the model file.
void anchor_paths_typed_in(const Source& typed, Json& location) {
  if (location.is_object()) {
    for (Member& file : location.object()) anchor_paths_typed_in(typed, file.value);
  }
  if (location.span.source.get() != &typed || !location.is_text()) return;
  if (location.text().empty() || location.text().starts_with('$')) return;
  const Span span = location.span;
  location = std::filesystem::absolute(location.text()).string();
  location.span = span;
}

void anchor_files_typed_in(const Source& typed, Json& model) {
  for (const char* key : {"weights", "weights_of"}) {
    if (model["train"][key].is_null()) continue;
    anchor_paths_typed_in(typed, model.object().find("train")->value.object().find(key)->value);
  }
  if (!model["data"].is_object()) return;
  for (Member& setting : model.object().find("data")->value.object()) {
    const bool is_split =
        setting.key == "train" || setting.key == "validation" || setting.key == "test";
    if (is_split) anchor_paths_typed_in(typed, setting.value);
  }
}

/// For a file whose ending says that it is no model; else empty.
std::string advice_on_other_file(const std::filesystem::path& file) {
  const std::pair<std::string_view, std::string> kinds[] = {
      {" .csv .tsv .parquet .xlsx .xls .ods ", "`dagweft init` writes a model for a table"},
      {" .onnx ", "`dagweft import` makes a run of an ONNX file"},
      {" .safetensors .pt .pth ",
       fmt::format("weights go with a model, as {}; a run is its whole folder",
                   vocabulary().weights)},
  };
  for (const auto& [endings, advice] : kinds) {
    if (endings.find(fmt::format(" {} ", file.extension().string())) != std::string_view::npos)
      return advice;
  }
  return {};
}

}  // namespace

Document load_document(const std::filesystem::path& file) {
  // First, since such a file may be over the limit of a model's size.
  if (const std::string advice = advice_on_other_file(file); !advice.empty() && exists(file)) {
    throw Error(Code::file, fmt::format("`{}` is not a model file", file.string()), {}, advice);
  }
  return {parse_json({file.string(), read_file(file, max_json_bytes)}), file.parent_path()};
}

void apply_override(Document& document, std::string_view assignment) {
  const auto source = std::make_shared<const Source>("--set", std::string(assignment));
  const auto end = static_cast<uint32_t>(assignment.size());
  const size_t equals = assignment.find('=');
  if (equals == 0 || equals == std::string_view::npos) {
    throw Error(Code::override, "`--set` needs PATH=VALUE", {source, 0, end},
                "write it like train.optimizer.lr=0.01");
  }
  apply_override(document, assignment.substr(0, equals), typed_value(assignment.substr(equals + 1)),
                 {source, static_cast<uint32_t>(equals + 1), end});
  anchor_files_typed_in(*source, document.root);
}

void apply_override(Document& document, std::string_view path, Json value, const Span& span) {
  place_at(value, span);
  PathWalker(path, span).find(document.root) = std::move(value);
}

Document self_contained(const Document& document) {
  Document copy = document;
  if (document.root["blocks"].is_null()) return copy;
  Diagnostics faults;
  copy.root.object().set("blocks", inline_block_files(document.root["blocks"], document.directory,
                                                      faults, document.load_blocks));
  if (!faults.empty()) throw Error(classified(std::move(faults), Code::model));
  return copy;
}

Object& section_in(Object& parent, std::string_view key) {
  if (!parent[key].is_object()) parent.set(key, Object());
  return parent.find(key)->value.object();
}

}  // namespace dagweft

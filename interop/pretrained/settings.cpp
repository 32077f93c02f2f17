#include <dagweft/interop/pretrained/settings.hpp>

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <ranges>

#include <dagweft/ir/model/sections.hpp>
#include <dagweft/support/embedded.hpp>
#include <dagweft/support/file.hpp>

namespace dagweft {

const EmbeddedFiles& pretrained_table();

namespace interop::pretrained {
namespace {

Json load_json(const std::filesystem::path& file) {
  return parse_json({file.string(), read_file(file, max_json_bytes)});
}

std::vector<std::string_view> parts_of(std::string_view text, char mark) {
  std::vector<std::string_view> parts;
  for (const auto part : std::views::split(text, mark))
    parts.emplace_back(part.begin(), part.end());
  return parts;
}

bool is_same(const Json& a, const Json& b) {
  return a.is_number() && b.is_number() ? a.number() == b.number() : a == b;
}

std::string case_name(const Json& value) {
  return value.is_text() ? value.text() : to_string(value);
}

class TableReader {
 public:
  explicit TableReader(Settings& settings) : settings_(settings) {}

  static const Json& table() {
    static const Json entries = parse_json(
        {"architectures.json", std::string(pretrained_table().at("architectures.json"))});
    return entries;
  }

  Json fill(const Json& written) {
    if (written.is_text() && written.text().starts_with('@'))
      return first_of(written.text().substr(1)).value;
    if (written.is_list()) {
      Json::List items;
      for (const Json& item : written.list()) items.push_back(fill(item));
      return items;
    }
    if (!written.is_object()) return written;
    const Object whole = with_inherited(written.object());
    return whole["@"].is_text() ? choose(whole) : fill_members(whole);
  }

 private:
  static Object with_inherited(const Object& own) {
    if (own["#"].is_null()) return own;
    Object whole = with_inherited(table()[own["#"].text()].object());
    for (const Member& member : own) {
      if (member.key != "#") whole.set(member.key, member.value);
    }
    return whole;
  }

  Object fill_members(const Object& written) {
    Object filled;
    for (const Member& member : written) {
      if (member.key == "required") {
        for (const Member& rule : member.value.object()) require(rule.key, rule.value.list());
      } else if (Json value = fill(member.value); !value.is_null()) {
        if (member.key == "trunk") settings_.set("trunk", value["name"]);
        filled.set(member.key, std::move(value));
      }
    }
    return filled;
  }

  /// All are read, so that none seems to have been passed over.
  Member first_of(const std::string& choices) {
    const std::vector<std::string_view> paths = parts_of(choices, '|');
    Member first{std::string(paths[0])};
    for (const std::string_view path : paths) {
      const bool is_number = path[0] >= '0' && path[0] <= '9';
      Json value = is_number ? parse_json({"", std::string(path)}) : settings_.at(path);
      if (first.value.is_null() && !value.is_null()) first = {std::string(path), std::move(value)};
    }
    return first;
  }

  Json choose(const Object& choice) {
    Member setting = first_of(choice["@"].text());
    if (setting.value.is_null()) setting.value = fill(choice["or"]);
    const Object& cases = members_of(choice["cases"]);
    if (cases.empty() || setting.value.is_null()) return setting.value;
    const Member* chosen = cases.find(case_name(setting.value));
    if (!chosen) chosen = cases.find("*");
    if (chosen) return fill(chosen->value);
    std::vector<std::string_view> names;
    for (const Member& known : cases) names.push_back(known.key);
    throw unsupported(setting.key, setting.value,
                      fmt::format("it may be `{}`", fmt::join(names, "`, `")));
  }

  void require(const std::string& key, const Json::List& allowed) {
    const Json value = settings_.at(key);
    if (value.is_null() || std::ranges::any_of(allowed, std::bind_front(is_same, value))) return;
    throw unsupported(key, value,
                      allowed.empty() ? "only models without it can be imported"
                                      : fmt::format("it may be only {}", to_string(allowed[0])));
  }

  Settings& settings_;
};

}  // namespace

Settings::Settings(const std::filesystem::path& folder) : root_(load_json(folder / "config.json")) {
  if (!root_.is_object())
    throw Error(Code::invalid_value, "a config must be an object", root_.span);
  for (const auto& [key, file] : {std::pair("processor", "preprocessor_config.json"),
                                  {"modules", "modules.json"},
                                  {"pooling", "1_Pooling/config.json"},
                                  {"sentences", "sentence_bert_config.json"}}) {
    set(key, exists(folder / file) ? load_json(folder / file) : Json());
  }
}

Json Settings::at(std::string_view path) {
  const std::vector<std::string_view> steps = parts_of(path, '.');
  read_.emplace(steps[0]);
  const Json* value = &root_;
  for (const std::string_view step : steps) {
    if (!value->is_list()) {
      value = &(*value)[step];
      continue;
    }
    if (step == "length") {
      Json length = value->list().size();
      length.span = value->span;
      return length;
    }
    size_t index = SIZE_MAX;
    std::from_chars(step.begin(), step.end(), index);
    if (index >= value->list().size()) return {};
    value = &value->list()[index];
  }
  return *value;
}

void Settings::set(std::string_view key, Json value) {
  root_.object().set(key, std::move(value));
  read_.emplace(key);
}

std::vector<const Member*> Settings::unread() const {
  std::vector<const Member*> members;
  for (const Member& member : root_.object()) {
    if (!read_.contains(member.key) && !member.value.is_null()) members.push_back(&member);
  }
  return members;
}

Json table_entry(std::string_view name, Settings& settings) {
  return TableReader(settings).fill(TableReader::table()[name]);
}

Error unsupported(std::string_view key, const Json& value, std::string help) {
  // The other files' settings go by the names that they have there.
  for (const std::string_view file : {"processor.", "pooling.", "sentences."}) {
    if (key.starts_with(file)) key.remove_prefix(file.size());
  }
  const std::string shown = value.is_object() ? "set" : to_string(value);
  return Error(Code::invalid_value,
               fmt::format("`{}` is {}, which dagweft does not support", key, shown), value.span,
               std::move(help));
}

}  // namespace interop::pretrained
}  // namespace dagweft

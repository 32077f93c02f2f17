#include <dagweft/interop/import/repeats/listing.hpp>

#include <dagweft/ir/model/sections.hpp>

namespace dagweft::importer {
namespace {

/// Empty for an entry that is like no other. A `share` is looked up by its path, which could mean
/// another node within a block.
std::string description_of(const Listing::Entry& entry) {
  if (entry.kind == Listing::Kind::input || entry.kind == Listing::Kind::outputs) return "";
  Object settings = entry.written->object();
  if (settings.find("share")) return "";
  settings.erase("name");
  settings.erase("inputs");
  return to_string(
      Json(Json::List{static_cast<int>(entry.kind), entry.literals, std::move(settings)}));
}

}  // namespace

Listing::Listing(const Object& scope, const Names& weight_holders, Names outer_paths)
    : paths(std::move(outer_paths)), is_model(!scope["inputs"].is_list()) {
  if (is_model) {
    for (const Member& input : members_of(scope["inputs"]))
      add(Kind::input, input.key, input.value);
  } else {
    for (const Json& input : scope["inputs"].list()) add(Kind::input, input.text(), input);
  }
  for (const Member& one : members_of(scope["parameters"]))
    add(Kind::parameter, one.key, one.value);
  for (const Member& one : members_of(scope["constants"])) add(Kind::constant, one.key, one.value);
  for (const Json& node : scope["nodes"].list()) {
    Json::List operands;
    if (node["inputs"].is_list()) {
      operands = node["inputs"].list();
    } else if (!entries.empty()) {
      operands.emplace_back((entries.back().kind == Kind::node ? entries.back() : entries[0]).name);
    }
    add(Kind::node, node["name"].text(), node, operands);
  }
  add(Kind::outputs, "", scope["outputs"], scope["outputs"].list());

  std::map<std::string, size_t> first_alike;
  for (size_t index = 0; index < entries.size(); ++index) {
    Entry& entry = entries[index];
    const std::string description = description_of(entry);
    entry.likeness =
        description.empty() ? index : first_alike.emplace(description, index).first->second;
    entry.holds_weights = weight_holders.contains(entry.name);
  }
}

void Listing::add(Kind kind, const std::string& name, const Json& written,
                  const Json::List& operands) {
  Entry entry{kind, name, &written, operands};
  for (Json& operand : entry.literals) {
    if (!operand.is_text()) continue;
    const std::string& text = operand.text();
    auto source = by_name.find(text);
    if (source == by_name.end()) source = by_name.find(text.substr(0, text.find(':')));
    if (source == by_name.end()) continue;
    entries[source->second].readers.push_back({entries.size(), entry.inputs.size()});
    entry.inputs.push_back({source->second, text.substr(source->first.size())});
    operand = Json();
  }
  if (kind != Kind::outputs) by_name[*paths.insert(name).first] = entries.size();
  entries.push_back(std::move(entry));
}

}  // namespace dagweft::importer

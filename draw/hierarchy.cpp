#include <dagweft/draw/hierarchy.hpp>

#include <fmt/format.h>

namespace dagweft {
namespace {

std::string name_within(std::string_view path, std::string_view prefix) {
  const size_t start = path.find_first_not_of(name_separators, prefix.size());
  const bool is_within = !prefix.empty() && path.starts_with(prefix) &&
                         start != std::string_view::npos && start > prefix.size();
  if (!is_within) return std::string(path);
  // A title that is only a number says little, so it keeps the level before it, as in `layers.0`.
  if (path.find_first_not_of("0123456789", start) != std::string_view::npos) {
    return std::string(path.substr(start));
  }
  return std::string(path.substr(prefix.find_last_of(name_separators) + 1));
}

}  // namespace

Hierarchy::Hierarchy(const Network& network)
    : network_(network),
      footprints_(part_footprints(network)),
      items_of_parts_(network.parts.size()) {
  add(group_parts(network), 0, {});
  items_[0].title = network.name.empty() ? "model" : network.name;
}

void Hierarchy::add(const Branch& branch, size_t parent, std::string_view prefix) {
  const size_t index = items_.size();
  Item item{.kind = branch.kind, .path = std::string(branch.name), .parent = parent};
  if (branch.part) {
    items_of_parts_[*branch.part] = index;
    item.part = &network_.parts[*branch.part];
    item.id = item.path = item.part->origin->path;
  } else if (branch.kind != BranchKind::section) {
    item.id = fmt::format("group {}:{}", ++group_counts_[item.path], item.path);
  }
  if (branch.kind == BranchKind::leaf) {
    item.nodes = item.part->kind == LayerInstance::Kind::op;
    item.parameters = footprints_[*branch.part].parameters;
    item.flops = footprints_[*branch.part].flops;
  }
  item.title = name_within(item.path, prefix);
  items_.push_back(std::move(item));

  for (const Branch& child : branch.children) {
    const size_t inner = items_.size();
    add(child, index, branch.kind == BranchKind::section ? prefix : branch.name);
    items_[index].nodes += items_[inner].nodes;
    items_[index].parameters += items_[inner].parameters;
    items_[index].flops += items_[inner].flops;
  }
  items_[index].end = items_.size();
  if (branch.kind == BranchKind::section) name_section(index);
}

void Hierarchy::name_section(size_t section) {
  const std::vector<size_t> held = members(section);
  const Item& first = items_[held.front()];
  const Item& last = items_[held.back()];
  items_[section].id = fmt::format("from:{}:to:{}", first.id, last.id);
  items_[section].path = fmt::format("{} … {}", first.path, last.path);
  items_[section].title = fmt::format("{} … {}", first.title, last.title);
}

std::vector<size_t> Hierarchy::children(size_t item) const {
  std::vector<size_t> found;
  for (size_t inner = item + 1; inner < items_[item].end; inner = items_[inner].end) {
    found.push_back(inner);
  }
  return found;
}

std::vector<size_t> Hierarchy::members(size_t item) const {
  std::vector<size_t> found;
  for (size_t inner = item + 1; inner < items_[item].end;) {
    const bool is_section = items_[inner].kind == BranchKind::section;
    if (!is_section) found.push_back(inner);
    inner = is_section ? inner + 1 : items_[inner].end;
  }
  return found;
}

}  // namespace dagweft

#include <dagweft/draw/grouping.hpp>

#include <algorithm>
#include <iterator>
#include <numeric>
#include <span>

namespace dagweft {
namespace {

using Branches = std::vector<Branch>;

/// A level with up to this many nodes is drawn as it was written.
constexpr size_t most_ungrouped = 40;
/// Only a level longer than this is cut into sections, which mean less to a reader than groups by
/// name.
constexpr size_t most_unsectioned = 120;
constexpr size_t most_mean_crossings = 15;
constexpr size_t most_sections = 24;
constexpr size_t least_section = 10;
constexpr std::ptrdiff_t most_name_levels = 16;

Branch gathered(BranchKind kind, std::string_view name, Branches children) {
  Branch branch{.kind = kind, .name = name};
  if (!children.empty()) branch.first_part = children[0].first_part;
  for (const Branch& child : children) {
    branch.last_reader = std::max(branch.last_reader, child.last_reader);
  }
  branch.children = std::move(children);
  return branch;
}

Branches taken(Branches& level, size_t begin, size_t end) {
  return {std::move_iterator(level.begin() + begin), std::move_iterator(level.begin() + end)};
}

/// For each position in the level, how many earlier branches are read at or after it.
std::vector<int> crossings(const Branches& level) {
  std::vector<int> changes(level.size() + 1);
  for (size_t place = 0; place < level.size(); ++place) {
    const size_t past_readers =
        std::ranges::upper_bound(level, level[place].last_reader, {}, &Branch::first_part) -
        level.begin();
    if (past_readers <= place) continue;
    ++changes[place + 1];
    --changes[past_readers];
  }
  std::partial_sum(changes.begin(), changes.end(), changes.begin());
  return changes;
}

/// Cuts near even intervals, where the fewest tensors cross.
Branches in_sections(Branches level) {
  if (level.size() <= most_ungrouped) return level;
  const std::vector<int> cost = crossings(level);
  const bool is_dense =
      std::reduce(cost.begin(), cost.end(), size_t{0}) > most_mean_crossings * level.size();
  if (level.size() <= most_unsectioned && !is_dense) return level;
  const size_t count = std::min(most_sections, level.size() / least_section);
  Branches sections;
  for (size_t index = 1, begin = 0; index <= count; ++index) {
    const size_t even = level.size() * index / count;
    size_t end = even;
    for (size_t away = 1; index < count && away < level.size() / count / 2; ++away) {
      for (const size_t cut : {even - away, even + away}) end = cost[cut] < cost[end] ? cut : end;
    }
    sections.push_back(gathered(BranchKind::section, {}, in_sections(taken(level, begin, end))));
    begin = end;
  }
  return sections;
}

/// The name, up to the separator that ends its next level after the prefix. Empty if it has none.
std::string_view next_prefix(std::string_view name, std::string_view prefix) {
  const auto separates = [](char letter) {
    return name_separators.find(letter) != std::string_view::npos;
  };
  if (!name.starts_with(prefix) || std::ranges::count_if(prefix, separates) >= most_name_levels)
    return {};
  const size_t end =
      name.find_first_of(name_separators, name.find_first_not_of(name_separators, prefix.size()));
  return end == std::string_view::npos ? std::string_view() : name.substr(0, end);
}

class Grouper {
 public:
  explicit Grouper(const Network& network)
      : network_(network),
        first_readers_(network.parts.size()),
        last_readers_(network.parts.size()) {
    for (size_t part = 0; part < network.parts.size(); ++part) {
      for (const LayerInstance::Link& link : network.parts[part].inputs) {
        if (!first_readers_[link.part]) first_readers_[link.part] = part;
        last_readers_[link.part] = part;
      }
    }
  }

  Branch whole() { return gathered(BranchKind::block, {}, arranged(level_in(std::nullopt), {})); }

 private:
  Branches level_in(std::optional<size_t> holder) {
    Branches level;
    while (next_ < network_.parts.size() && network_.parts[next_].parent == holder) {
      level.push_back(branch_of(next_++));
    }
    return level;
  }

  Branch branch_of(size_t index) {
    const LayerInstance& part = network_.parts[index];
    const std::string_view path = part.origin->path;
    Branches inner = level_in(index);
    Branch branch{.kind = BranchKind::leaf, .name = path, .last_reader = last_readers_[index]};
    if (!inner.empty() && part.kind == LayerInstance::Kind::repeat) {
      branch = gathered(BranchKind::repeat, path, in_sections(std::move(inner)));
    } else if (!inner.empty()) {
      branch = gathered(BranchKind::block, path, arranged(std::move(inner), path));
    }
    branch.part = branch.first_part = index;
    return branch;
  }

  /// The model's inputs stay outside of every group.
  Branches arranged(Branches level, std::string_view prefix) const {
    if (level.size() <= most_ungrouped) return level;
    Branches inputs;
    Branches rest;
    for (Branch& branch : level) {
      const LayerInstance& part = network_.parts[*branch.part];
      const std::optional<size_t> reader = first_readers_[*branch.part];
      if ((part.kind == LayerInstance::Kind::parameter ||
           part.kind == LayerInstance::Kind::constant) &&
          reader) {
        const size_t sibling = sibling_holding(*reader, part.parent);
        branch.first_part = sibling;
        branch.name = network_.parts[sibling].origin->path;
      }
      (part.kind == LayerInstance::Kind::input ? inputs : rest).push_back(std::move(branch));
    }
    std::ranges::stable_sort(rest, {}, &Branch::first_part);
    std::ranges::move(by_name(std::move(rest), prefix), std::back_inserter(inputs));
    return inputs;
  }

  /// The part itself, or the block around it, that `holder` holds directly.
  size_t sibling_holding(size_t part, std::optional<size_t> holder) const {
    while (network_.parts[part].parent && network_.parts[part].parent != holder) {
      part = *network_.parts[part].parent;
    }
    return part;
  }

  /// Groups consecutive nodes whose names share a prefix. Since a group is contiguous, no edge
  /// leaves it and comes back. It includes any nodes in between whose names have no prefix.
  Branches by_name(Branches level, std::string_view prefix) const {
    Branches grouped;
    for (size_t begin = 0, end = 1; begin < level.size(); begin = end++) {
      const std::string_view shared = next_prefix(level[begin].name, prefix);
      for (size_t place = end; !shared.empty() && place < level.size(); ++place) {
        const std::string_view other = next_prefix(level[place].name, prefix);
        if (other == shared) end = place + 1;
        if (other != shared && !other.empty()) break;
      }
      grouped.push_back(end == begin + 1 ? std::move(level[begin])
                                         : named_group(taken(level, begin, end), shared));
    }
    return in_sections(std::move(grouped));
  }

  Branch named_group(Branches members, std::string_view prefix) const {
    members = by_name(std::move(members), prefix);
    if (members.size() == 1) return std::move(members[0]);
    const BranchKind kind = are_copies(members, prefix) ? BranchKind::repeat : BranchKind::block;
    return gathered(kind, prefix, std::move(members));
  }

  /// Whether they count from 0, are all alike, and each feeds the next.
  bool are_copies(const Branches& groups, std::string_view prefix) const {
    for (size_t index = 0; index < groups.size(); ++index) {
      const Branch& group = groups[index];
      if (group.part || group.name.size() <= prefix.size() ||
          group.name.substr(prefix.size() + 1) != std::to_string(index)) {
        return false;
      }
      if (index == 0) continue;
      if (groups[index - 1].last_reader < group.first_part || !are_alike(groups[0], group))
        return false;
    }
    return true;
  }

  bool are_alike(const Branch& a, const Branch& b) const {
    if (a.kind != b.kind || a.part.has_value() != b.part.has_value()) return false;
    if (a.part) {
      const LayerInstance& one = network_.parts[*a.part];
      const LayerInstance& other = network_.parts[*b.part];
      const auto type = [&](Value value) -> const TensorType& {
        return network_.graph.type(value);
      };
      if (one.origin->op != other.origin->op || one.attributes != other.attributes ||
          one.numbers != other.numbers || one.frozen != other.frozen ||
          !std::ranges::equal(one.outputs, other.outputs, {}, type, type)) {
        return false;
      }
    }
    return std::ranges::equal(a.children, b.children,
                              [&](const Branch& x, const Branch& y) { return are_alike(x, y); });
  }

  const Network& network_;
  std::vector<std::optional<size_t>> first_readers_;
  std::vector<size_t> last_readers_;
  size_t next_ = 0;  ///< The part that `level_in` takes next.
};

}  // namespace

Branch group_parts(const Network& network) { return Grouper(network).whole(); }

}  // namespace dagweft

#include <dagweft/draw/folding.hpp>

#include <algorithm>

#include <fmt/format.h>

namespace dagweft {
namespace {

/// More than this no longer reads well on a page.
constexpr size_t most_boxes_by_default = 45;
/// With fewer boxes than this, a picture says so little that a long one is better.
constexpr size_t fewest_boxes_by_default = 8;

int levels_in(const Hierarchy& items, size_t item) {
  int levels = 0;
  for (const size_t child : items.children(item))
    levels = std::max(levels, 1 + levels_in(items, child));
  return levels;
}

}  // namespace

Folding::Folding(const Hierarchy& items, size_t root, const DrawOptions& options,
                 const std::vector<size_t>& revealed)
    : items_(items), root_(root), every_copy_(options.depth.has_value()) {
  for (size_t item = root + 1; holds(item); ++item) {
    if (!items[item].part) continue;
    for (const size_t later : items[item].part->loops_from)
      looped_.insert({item, items.item_of(later)});
  }
  for (const size_t item : revealed) pin(items[item].parent);
  if (!options.focus.empty()) pin_focus(options.focus);
  if (options.depth) {
    fold(*options.depth);
    return;
  }
  const int deepest = levels_in(items, root);
  size_t boxes = fold(0);
  for (int depth = 1; depth <= deepest; ++depth) {
    const size_t most = most_boxes_by_default * (boxes < fewest_boxes_by_default ? 2 : 1);
    boxes = fold(depth);
    if (boxes <= most) continue;
    fold(depth - 1);
    break;
  }
}

void Folding::pin_focus(const std::string& path) {
  std::vector<std::string_view> paths;
  for (size_t item = root_ + 1; holds(item); ++item) {
    if (paths.emplace_back(items_[item].path) == path) pin(item);
  }
  if (std::ranges::count(paths, path) > 0) return;
  throw Error(Code::drawing, fmt::format("the model has no node `{}` to focus on", path), {},
              suggest(path, paths));
}

void Folding::pin(size_t item) {
  for (; holds(item); item = items_[item].parent) pinned_.insert(item);
}

size_t Folding::fold(int depth) {
  fates_.assign(items_[root_].end - root_, {});
  return open(root_, State::inlined, depth);
}

Folding::State Folding::choose(size_t item, int depth) const {
  const BranchKind kind = items_[item].kind;
  const bool is_pinned = pinned_.contains(item);
  if (kind == BranchKind::leaf || looped_.contains(item)) return State::box;
  if (kind == BranchKind::section) return is_pinned || every_copy_ ? State::inlined : State::box;
  if (depth <= 0 && !is_pinned) return State::box;
  if (kind == BranchKind::block || every_copy_) return State::frame;

  const std::vector<size_t> copies = items_.members(item);
  const size_t size = items_[copies[0]].end - copies[0];
  const auto stands_out = [&](size_t copy) {
    return pinned_.contains(copy) || items_[copy].end - copy != size;
  };
  if (std::any_of(copies.begin() + 1, copies.end(), stands_out)) return State::frame;
  if (size > 1) return State::sample;
  return is_pinned ? State::frame : State::box;
}

size_t Folding::open(size_t item, State state, int depth) {
  at(item) = {state, item};
  size_t boxes = 0;
  for (const size_t child : items_.children(item)) boxes += place(child, depth);
  return boxes;
}

size_t Folding::place(size_t item, int depth) {
  const State state = choose(item, depth);
  if (state == State::frame || state == State::inlined) {
    // A repeat and its copies are a single node in the model file, so they count as one level.
    return open(item, state, depth - (items_[item].kind == BranchKind::block));
  }
  for (size_t inner = item; inner < items_[item].end; ++inner) at(inner).shown = item;
  at(item).state = state;
  if (state == State::box) return 1;

  const std::vector<size_t> copies = items_.members(item);
  const size_t boxes = open(copies[0], State::inlined, depth - 1);
  for (const size_t copy : std::span(copies).subspan(1)) {
    for (size_t inner = copy; inner < items_[copy].end; ++inner) {
      at(inner) = {State::hidden, shown(copies[0] + (inner - copy)), true};
    }
  }
  return boxes;
}

}  // namespace dagweft

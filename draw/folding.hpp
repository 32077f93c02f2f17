#pragma once

#include <set>

#include <dagweft/draw/hierarchy.hpp>
#include <dagweft/draw/views.hpp>

namespace dagweft {

/// Decides which of the items within `root` a picture shows, and which of them are collapsed.
class Folding {
 public:
  enum class State {
    hidden,
    box,
    frame,
    sample,   ///< A repeat, as a frame around what its first copy holds.
    inlined,  ///< Open, with no frame of its own: the root, a section, or that first copy.
  };

  /// The `revealed` items are shown whatever the options. Refers to the hierarchy.
  Folding(const Hierarchy& items, size_t root, const DrawOptions& options,
          const std::vector<size_t>& revealed);

  bool holds(size_t item) const { return item > root_ && item < items_[root_].end; }
  State state(size_t item) const { return at(item).state; }
  /// The item that is drawn for this one: itself, the collapsed item that contains it, or whatever
  /// is drawn for its counterpart in a repeat's first copy.
  size_t shown(size_t item) const { return at(item).shown; }
  /// Whether it is in a later copy of a repeat of which only the first copy is drawn.
  bool is_left_out(size_t item) const { return at(item).left_out; }

 private:
  struct Fate {
    State state = State::hidden;
    size_t shown = 0;
    bool left_out = false;
  };

  Fate& at(size_t item) { return fates_[item - root_]; }
  const Fate& at(size_t item) const { return fates_[item - root_]; }
  void pin_focus(const std::string& path);
  void pin(size_t item);
  /// These return the number of boxes.
  size_t fold(int depth);
  size_t place(size_t item, int depth);
  size_t open(size_t item, State state, int depth);
  State choose(size_t item, int depth) const;

  const Hierarchy& items_;
  size_t root_;
  bool every_copy_;
  std::set<size_t> pinned_;  ///< Open at any depth.
  std::set<size_t> looped_;  ///< On an edge that closes a cycle, so always drawn as a box.
  std::vector<Fate> fates_;
};

}  // namespace dagweft

#pragma once

#include <optional>
#include <string>
#include <vector>

namespace dagweft {

/// What has become of a node, from one model to another.
enum class Change { same, added, changed, removed };

inline char sign_of(Change change) { return " +~-"[static_cast<int>(change)]; }

/// The content of a picture, independent of its format. Its texts are unescaped, and may hold any
/// character.
struct Diagram {
  /// Each has its own colour and outline.
  enum class Look {
    terminal,  ///< An input or an output.
    parameter,
    constant,
    layer,  ///< An op with weights.
    normalization,
    function,
    merge,
    rearrangement,
    loss,
    block,  ///< One that is folded.
    message,
    // Of rows.
    forward,
    backward,
    update,
    reorder,
  };

  struct Row {
    Look look;
    std::vector<std::string> cells;
  };

  struct Box {
    std::string id;  ///< Unique, and the same in every drawing of the model.
    Look look = Look::function;
    std::string title;
    std::string subtitle;
    std::vector<std::string> lines;
    std::vector<Row> rows;         ///< A table under the rest.
    std::optional<double> heat;    ///< From 0 to 1. It takes the place of the look's colour.
    std::optional<Change> change;  ///< So does this.
    std::optional<size_t> group;
    bool frozen = false;
    bool faulty = false;
  };

  struct Arrow {
    enum class Kind {
      data,
      gradient,  ///< Data, whose gradient comes back the same way.
      fused,     ///< Data that stays within a kernel.
      control,
      removed,  ///< To or from a node that only the earlier model has.
      sharing,
      loop,    ///< Closes a cycle.
      remark,  ///< From a box to its message, in one row.
    };

    size_t from;
    size_t to;
    Kind kind = Kind::data;
    std::string label;
    bool faulty = false;

    bool carries_data() const { return kind <= Kind::fused; }
  };

  /// A frame around boxes. It comes after the group that holds it.
  struct Group {
    std::string id;
    std::string title;
    std::vector<std::string> lines;
    std::optional<size_t> parent;
    int64_t copies = 1;
    bool frozen = false;
  };

  std::string name;
  std::string caption;
  bool left_to_right = false;
  std::vector<Box> boxes;
  std::vector<Arrow> arrows;  ///< Those that carry data come in the order in which it flows.
  std::vector<Group> groups;

  size_t add(Box box) {
    boxes.push_back(std::move(box));
    return boxes.size() - 1;
  }
};

/// In Graphviz's language. Equal diagrams give equal text.
std::string to_dot(const Diagram& diagram);

}  // namespace dagweft

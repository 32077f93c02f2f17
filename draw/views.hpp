#pragma once

#include <dagweft/draw/overlay.hpp>

// A model as a picture, or as a page. It may have faults, which are shown in red.

namespace dagweft {

struct DrawOptions {
  /// The levels of blocks and repeats to open, with every copy shown. Without it, a repeat shows
  /// one copy and its count, and as many levels open as leave the picture readable.
  std::optional<int> depth;
  /// The path of a node, a block or a repeat to open whatever the depth, with all that hold it.
  std::string focus;
  bool left_to_right = false;
  /// Above 0, a page keeps reading its `page_news`, and loads again once they tell of a later one.
  int64_t revision = 0;
};

/// Throws an Error if `options.focus` names nothing.
Diagram model_diagram(const Network& network, const DrawOptions& options = {},
                      const Overlay& overlay = {});

inline constexpr size_t max_parts_on_page = 100'000;

/// HTML that starts at that same picture, and has one of each block too. It also throws an Error if
/// Graphviz fails, or if the model is over the limit.
std::string model_page(const Network& network, const DrawOptions& options = {},
                       const Overlay& overlay = {});

/// The script that a page with a revision looks for, under its own name and then `.js`. The page
/// shows the fault over its picture, unless that is empty.
std::string page_news(int64_t revision, const std::string& fault);

}  // namespace dagweft

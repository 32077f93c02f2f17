#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace dagweft {

enum class PictureFormat { svg, png, pdf };

/// The bytes of the picture that Graphviz lays out. Throws an Error if Graphviz is not installed
/// or fails.
std::string render_dot(std::string_view dot, PictureFormat format);

/// Likewise: an `svg` element for each graph, to put in a page. Many are laid out side by side.
/// With `most_seconds`, a layout that needs more processor time than that fails.
std::vector<std::string> render_svg_elements(const std::vector<std::string>& graphs,
                                             int most_seconds = 0);

}  // namespace dagweft

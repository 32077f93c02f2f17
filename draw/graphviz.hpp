#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace dagweft {

enum class PictureFormat { svg, png, pdf };

/// The bytes of the picture that Graphviz lays out. Throws an Error if Graphviz is not installed
/// or fails, or if `most_seconds` is above 0 and it needs more processor time than that.
std::string render_dot(std::string_view dot, PictureFormat format, int most_seconds = 0);

/// Likewise, for DOT that holds one or more graphs: an `svg` element for each, to put in a page.
std::vector<std::string> render_svg_elements(std::string_view dot, int most_seconds = 0);

}  // namespace dagweft

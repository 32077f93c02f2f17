#pragma once

#include <dagweft/support/json.hpp>

namespace dagweft {

/// One HTML file that needs no other.
struct WebPage {
  std::string title;
  /// Files of this folder. The endings tell markup, styles and scripts apart.
  std::vector<std::string_view> assets;
  Json data;                          ///< The scripts' `data`.
  std::vector<std::string> pictures;  ///< SVG elements, which `picture(index)` copies.
  bool loads_scripts = false;         ///< Whether it may run scripts from beside it after all.
};

std::string to_html(const WebPage& page);

/// The text of a file of this folder, as it was at build time.
std::string_view page_asset(std::string_view name);

}  // namespace dagweft

#include <dagweft/draw/pages/web_page.hpp>

#include <fmt/format.h>

#include <dagweft/support/embedded.hpp>

namespace dagweft {

const EmbeddedFiles& page_assets();

std::string_view page_asset(std::string_view name) {
  const auto found = page_assets().find(name);
  return found == page_assets().end() ? "" : found->second;
}

namespace {

std::string with_each_replaced(std::string_view text, char letter, std::string_view replacement) {
  std::string result;
  for (const char& found : text)
    result += found == letter ? replacement : std::string_view(&found, 1);
  return result;
}

std::string joined_assets(const WebPage& page, std::string_view ending) {
  std::string text(page_asset(fmt::format("common{}", ending)));
  for (const std::string_view name : page.assets) {
    if (name.ends_with(ending)) text += page_asset(name);
  }
  return text;
}

}  // namespace

std::string to_html(const WebPage& page) {
  std::string pictures;
  for (const std::string& svg : page.pictures) {
    pictures += fmt::format("<template class=\"picture\">{}</template>\n", svg);
  }
  const std::string title =
      with_each_replaced(with_each_replaced(page.title, '&', "&amp;"), '<', "&lt;");
  // Nothing but a `<` can end a script, and JSON has one only within its strings.
  const std::string data = with_each_replaced(to_string(page.data), '<', "\\u003c");
  return fmt::format(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'{}">
<link rel="icon" href="data:,">
<title>{}</title>
<style>
{}</style>
</head>
<body>
{}{}<script id="data" type="application/json">{}</script>
<script type="module">
{}</script>
</body>
</html>
)",
                     page.loads_scripts ? " 'self' file:" : "", title, joined_assets(page, ".css"),
                     joined_assets(page, ".html"), pictures, data, joined_assets(page, ".js"));
}

}  // namespace dagweft

#include <dagweft/draw/drawing_file.hpp>

#include <dagweft/draw/graphviz.hpp>
#include <dagweft/support/text.hpp>

namespace dagweft {

std::string drawing_ending(const std::filesystem::path& file) {
  return lower_case(file.extension());
}

std::string drawing_ending_fault(std::string_view ending) {
  for (const char* known : {".dot", ".gv", ".svg", ".png", ".pdf", ".html"}) {
    if (ending == known) return {};
  }
  return "must end in .dot, .svg, .png, .pdf or .html";
}

std::string drawing_in(std::string_view ending, const Network& network, const DrawOptions& options,
                       const Overlay& overlay) {
  if (ending == ".html") return model_page(network, options, overlay);
  std::string dot = to_dot(model_diagram(network, options, overlay));
  if (ending == ".svg") return render_dot(dot, PictureFormat::svg);
  if (ending == ".png") return render_dot(dot, PictureFormat::png);
  if (ending == ".pdf") return render_dot(dot, PictureFormat::pdf);
  return dot;
}

}  // namespace dagweft

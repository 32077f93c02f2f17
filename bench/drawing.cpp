// Times the drawing of models of 5,000 nodes, from the text of the file to the finished bytes.

#include <fmt/format.h>

#include <dagweft/draw/graphviz.hpp>
#include <dagweft/draw/views.hpp>

#include "median.hpp"

using namespace dagweft;

namespace {

constexpr int units = 1'000;

/// Five nodes: two layers and a skip connection around them. Each name starts with `prefix`.
std::string residual_unit(const std::string& prefix, const std::string& input, int width) {
  return fmt::format(R"({{"name": "{0}norm", "op": "layer_norm", "inputs": ["{1}"]}},
    {{"name": "{0}up", "op": "linear", "out_features": {2}}}, {{"name": "{0}relu", "op": "relu"}},
    {{"name": "{0}down", "op": "linear", "out_features": 8}},
    {{"name": "{0}sum", "op": "add", "inputs": ["{0}down", "{1}"]}})",
                     prefix, input, width);
}

std::string model_with(const std::string& members) {
  return R"({"inputs": {"x": {"shape": ["batch", 8]}}, )" + members + "}";
}

std::string repeated_model() {
  return model_with(fmt::format(R"("blocks": {{"unit": {{"inputs": ["x"], "nodes": [{}]}}}},
                                   "nodes": [{{"op": "unit", "repeat": {}}}])",
                                residual_unit("", "x", 16), units));
}

/// No two units are alike. With a `separator` of `.`, their names group them, as an import's do.
std::string flat_model(char separator) {
  std::string nodes;
  std::string input = "x";
  for (int unit = 0; unit < units; ++unit) {
    const std::string prefix = fmt::format("unit{}{}", unit, separator);
    nodes += (unit > 0 ? ",\n" : "") + residual_unit(prefix, input, 16 + unit);
    input = prefix + "sum";
  }
  return model_with(R"("nodes": [)" + nodes + "]");
}

void time_drawings(std::string_view name, const std::string& text, const DrawOptions& options) {
  const auto network = [&] { return build_network({parse_json({"model.json", text})}); };
  const auto dot = [&] { return to_dot(model_diagram(network(), options)); };
  constexpr int runs = 5;
  fmt::print("{:<24} {:>5} {:>7.3f} {:>7.3f} ", name,
             model_diagram(network(), options).boxes.size(), median_seconds(runs, dot),
             median_seconds(runs, [&] { render_dot(dot(), PictureFormat::svg); }));
  fmt::print("{:>7.3f}\n", median_seconds(runs, [&] { model_page(network(), options); }));
  std::fflush(stdout);
}

}  // namespace

int main() try {
  fmt::print("{:<24} {:>5} {:>7} {:>7} {:>7}\n", "seconds", "boxes", "DOT", "SVG", "HTML");
  time_drawings("a repeat", repeated_model(), {});
  time_drawings("flat, with dotted names", flat_model('.'), {});
  time_drawings("flat", flat_model('_'), {});
  time_drawings("flat, at --depth 0", flat_model('_'), {.depth = 0});
} catch (const std::exception& fault) {
  std::fputs(fault.what(), stderr);
  return 1;
}

#include <fmt/format.h>

#include <charconv>
#include <iostream>
#include <ranges>

#include <dagweft/api/jobs/onnx.hpp>
#include <dagweft/cli/common.hpp>
#include <dagweft/cli/print.hpp>

namespace dagweft::cli {
namespace {

/// From each `INPUT=batch,3,224`.
Object given_shapes(const Arguments& arguments) {
  Object shapes;
  for (const std::string& assignment : arguments.all("shape")) {
    const size_t equals = assignment.rfind('=');
    Json::List& dims = shapes.set(assignment.substr(0, equals), Json::List()).list();
    for (const auto part :
         std::views::split(std::string_view(assignment).substr(equals + 1), ',')) {
      int64_t size = 0;
      const bool is_size = std::from_chars(part.begin(), part.end(), size).ptr == part.end();
      dims.push_back(is_size ? Json(size) : Json(std::string(part.begin(), part.end())));
    }
  }
  return shapes;
}

void print_ports(const ImportResult& result) {
  std::vector<Row> rows;
  rows.reserve(result.inputs.size() + result.outputs.size());
  for (const auto& [name, type] : result.inputs) rows.push_back({"input", name, to_string(type)});
  for (const auto& [name, type] : result.outputs) rows.push_back({"output", name, to_string(type)});
  print_table(rows, "<<<");
}

int run_import(const Arguments& arguments) {
  const std::string folder = arguments.text("out");
  const ImportResult result = import_run({.file = arguments.text("file"),
                                          .folder = folder,
                                          .shapes = given_shapes(arguments),
                                          .overwrite = arguments.has("overwrite")});
  std::cout << fmt::format("`{}` has the model, with {} nodes and {} weights:\n", folder,
                           with_commas(result.nodes), with_commas(result.weight_values));
  print_ports(result);
  print_diagnostics(result.warnings);
  return 0;
}

}  // namespace

Command import_command() {
  return {"import",
          "Turn an ONNX file or a pretrained model into a run, to draw, edit, use or train.",
          {required_option("file", "FILE", "An ONNX file, or a folder from Hugging Face or timm."),
           required_option("-o,--out", "RUN", "The folder to write."),
           {"--shape", "INPUT=DIMS",
            "In place of the shape that an ONNX input declares: image=batch,3,224,224.",
            Option::Kind::assignments},
           flag_option("--overwrite", "Replace the run that the folder holds.")},
          run_import};
}

}  // namespace dagweft::cli

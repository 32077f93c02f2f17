#include <fmt/format.h>

#include <charconv>
#include <iostream>
#include <ranges>

#include <dagweft/cli/common.hpp>
#include <dagweft/cli/print.hpp>
#include <dagweft/interop/import/import.hpp>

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

void print_ports(const Document& document) {
  const Network network = build_network(document);
  const Graph& graph = network.graph;
  std::vector<Row> rows;
  for (const Node* input : graph.nodes_of(OpId::input)) {
    rows.push_back({"input", (*input)["name"].text(), to_string(graph.type(input->outputs[0]))});
  }
  for (const Output& output : graph.outputs)
    rows.push_back({"output", output.name, to_string(graph.type(output.value))});
  print_table(rows, "<<<");
}

int run_import(const Arguments& arguments) {
  const std::filesystem::path folder = arguments.text("out");
  const IfRunExists policy =
      arguments.has("overwrite") ? IfRunExists::overwrite : IfRunExists::refuse;
  if (policy == IfRunExists::refuse && exists(folder / run_files::weights)) {
    throw Error(fmt::format("`{}` already holds a run", folder.string()), {},
                "replace it with `--overwrite`, or choose another folder");
  }
  const interop::Imported imported =
      interop::import_onnx(arguments.text("file"), given_shapes(arguments));
  RunFacts facts{.sources = {std::filesystem::absolute(arguments.text("file"))}};
  if (!imported.preprocessing.is_null()) facts.fitted = fitted_from_json(imported.preprocessing);
  int64_t values = 0;
  for (const ArrayEntry& entry : imported.weights.entries) values += product(entry.shape);

  const Json& model = imported.document.root;
  RunFolder(folder, policy).replace_by(model, facts, imported.weights);

  std::cout << fmt::format("`{}` has the model, with {} nodes and {} weights:\n", folder.string(),
                           with_commas(std::ssize(model["nodes"].list())), with_commas(values));
  print_ports(imported.document);
  print_diagnostics(imported.warnings);
  return 0;
}

}  // namespace

Command import_command() {
  return {"import",
          "Turn an ONNX file into a run, to draw, edit, use or train.",
          {required_option("file", "FILE", "The ONNX file."),
           required_option("-o,--out", "RUN", "The folder to write."),
           {"--shape", "INPUT=DIMS",
            "In place of the shape that an input declares: image=batch,3,224,224.",
            Option::Kind::assignments},
           flag_option("--overwrite", "Replace the run that the folder holds.")},
          run_import};
}

}  // namespace dagweft::cli

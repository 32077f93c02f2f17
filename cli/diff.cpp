#include <iostream>

#include <dagweft/api/jobs/diff.hpp>
#include <dagweft/cli/common.hpp>
#include <dagweft/cli/print.hpp>

namespace dagweft::cli {
namespace {

int run_diff(const Arguments& arguments) {
  const std::string text = diff_models({.before = arguments.text("before"),
                                        .after = arguments.text("after"),
                                        .drawing = drawing_file_from(arguments),
                                        .left_to_right = arguments.has("left-to-right")});
  if (text.empty()) print_note("the models do not differ");
  std::cout << text;
  return 0;
}

}  // namespace

Command diff_command() {
  return {
      "diff",
      "List or draw what differs between two models.",
      {required_option("before", "MODEL", "A model file, or a run."),
       required_option("after", "MODEL", "The one to compare it with."),
       {"-o,--output", "FILE", "Also draw the changes, in a .dot, .svg, .png, .pdf or .html file."},
       flag_option("--left-to-right", "Lay the drawing out sideways.")},
      run_diff};
}

}  // namespace dagweft::cli

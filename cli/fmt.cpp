#include <iostream>

#include <dagweft/api/jobs/format.hpp>
#include <dagweft/cli/common.hpp>
#include <dagweft/cli/print.hpp>
#include <dagweft/support/file.hpp>

namespace dagweft::cli {
namespace {

/// Whether it was in another layout.
bool format_standard_input(bool check_only) {
  const std::string text = read_file("/dev/stdin", max_json_bytes);
  const std::string formatted = formatted_text({"-", text});
  if (!check_only) std::cout << formatted;
  return formatted != text;
}

int run_fmt(const Arguments& arguments) {
  const bool check_only = arguments.has("check");
  int exit_code = 0;
  for (const std::string& model : arguments.all("model")) {
    try {
      const bool differs =
          model == "-" ? format_standard_input(check_only) : format_file(model, check_only);
      if (!differs || !check_only) continue;
      std::cout << model << ": not formatted\n";
    } catch (const Error& error) {
      print_diagnostics(error.diagnostics());
    }
    exit_code = 1;
  }
  return exit_code;
}

}  // namespace

Command fmt_command() {
  return {
      "fmt",
      "Write model files in one layout: a node a line.",
      {{"model", "MODEL", "Model files or runs. With -, from standard input to output.",
        Option::Kind::texts, true},
       flag_option("--check", "Change nothing; list those in another layout, and fail if any is.")},
      run_fmt};
}

}  // namespace dagweft::cli

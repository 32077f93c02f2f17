#include <iostream>

#include <dagweft/cli/command.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/support/text.hpp>
#include <dagweft/train/report/report.hpp>
#include <dagweft/train/run/output_file.hpp>

namespace dagweft::cli {
namespace {

int run_report(const Arguments& arguments) {
  const std::filesystem::path file = arguments.text("output", "report.html");
  if (lower_case(file.extension()) != ".html") {
    throw UsageError("-o: `" + file.string() + "` must end in .html");
  }
  const std::vector<std::string> runs = arguments.all("runs");
  const std::string page =
      report_page(std::vector<std::filesystem::path>(runs.begin(), runs.end()));
  if (!arguments.has("output") && is_regular_file(file) && !is_report(file)) {
    throw Error("`report.html` is not a report of dagweft's, and would be lost", {},
                "name the file to write with `-o`");
  }
  for (const std::string& run : runs) require_safe_output(file, ".html", open_model(run));
  write_file(file, page);
  std::cout << "Wrote `" << file.string() << "`.\n";
  return 0;
}

}  // namespace

Command report_command() {
  return {"report",
          "Write a page that shows a run, or compares several.",
          {{"runs", "RUN", "The folder of each run.", Option::Kind::texts, true},
           {"-o,--output", "FILE", "The page to write; by default report.html."}},
          run_report};
}

}  // namespace dagweft::cli

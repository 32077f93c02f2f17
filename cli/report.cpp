#include <iostream>

#include <dagweft/api/jobs/report.hpp>
#include <dagweft/cli/command.hpp>
#include <dagweft/support/text.hpp>

namespace dagweft::cli {
namespace {

int run_report(const Arguments& arguments) {
  const std::filesystem::path file = arguments.text("output", "report.html");
  if (lower_case(file.extension()) != ".html") {
    throw UsageError("-o: `" + file.string() + "` must end in .html");
  }
  if (!arguments.has("output") && is_other_than_report(file)) {
    throw Error(Code::unsafe_output,
                "`report.html` is not a report of dagweft's, and would be lost", {},
                "name the file to write with `-o`");
  }
  const std::vector<std::string> runs = arguments.all("runs");
  write_report({runs.begin(), runs.end()}, file);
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

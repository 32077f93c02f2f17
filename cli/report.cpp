#include <iostream>

#include <dagweft/cli/command.hpp>
#include <dagweft/data/files.hpp>
#include <dagweft/ir/file.hpp>
#include <dagweft/train/report/report.hpp>

namespace dagweft::cli {
namespace {

int run_report(const Arguments& arguments) {
  const std::string file = arguments.text("output", "report.html");
  if (format_extension(file) != ".html") throw UsageError("-o: `" + file + "` must end in .html");
  const std::vector<std::string> runs = arguments.all("runs");
  write_file(file, report_page(std::vector<std::filesystem::path>(runs.begin(), runs.end())));
  std::cout << "Wrote `" << file << "`.\n";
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

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <utility>

#include <dagweft/api/jobs/explain.hpp>
#include <dagweft/cli/common.hpp>
#include <dagweft/cli/print.hpp>
#include <dagweft/support/terminal_text.hpp>
#include <dagweft/support/text.hpp>

namespace dagweft::cli {
namespace {

std::string explained_rows(const Object& explanation) {
  const int64_t rows = explanation["rows"].integer();
  const int64_t all = explanation["all_rows"].integer();
  std::string text = (rows < all ? with_commas(rows) + " of " : "") + with_commas(all);
  if (explanation["split"].is_text()) text += " " + explanation["split"].text();
  return text + (all == 1 ? " row" : " rows");
}

std::string importance_title(const Object& explanation, const Json& target) {
  const std::string name = printable(target["target"].text());
  if (target["metric"].is_null()) {
    return fmt::format(
        "How far each column moves the prediction of `{}` from a typical row's\n"
        "(the mean absolute attribution, on {})",
        name, explained_rows(explanation));
  }
  return fmt::format(
      "How much the {} of `{}` rises from {} when a column is shuffled\n"
      "({} shuffles of {})",
      target["metric"] == Json("rmse") ? "RMSE" : "log loss", name, figure_text(target["score"]),
      explanation["repeats"].integer(), explained_rows(explanation));
}

void print_importance(const Json::List& columns) {
  constexpr double longest_bar = 24;
  const double largest = columns[0]["importance"].number();
  std::vector<Row> rows = {{"column", "importance", columns[0]["std"].is_null() ? "" : "std", ""}};
  for (const Json& column : columns) {
    const double share = largest > 0 ? column["importance"].number() / largest : 0;
    std::string picture(share > 0 ? std::lround(std::min(share, 1.0) * longest_bar) : 0, '#');
    if (!column["rows"].is_null()) picture = fmt::format("from {} rows", column["rows"].integer());
    rows.push_back({column["column"].text(), figure_text(column["importance"]),
                    column["std"].is_null() ? "" : figure_text(column["std"]), picture});
  }
  print_table(rows, "<>><");
}

void explain_rows(const Arguments& arguments) {
  if (arguments.has("seed")) throw UsageError("--rows shuffles nothing, so it takes no --seed");
  const std::filesystem::path file = arguments.text("output");
  const AttributionRequest request{
      arguments.text("data"), arguments.all("id"),
      arguments.has("json") || lower_case(file.extension()) == ".json"};
  if (arguments.has("output")) {
    attribute_run(model_from(arguments), request, file, job_from(arguments));
  } else {
    attribute_run(model_from(arguments), request, std::cout, job_from(arguments));
  }
}

void explain_columns(const Arguments& arguments) {
  if (arguments.has("id") || arguments.has("output"))
    throw UsageError("--id and --output are for the table that --rows writes");
  const ExplainRequest request{arguments.text("data"),
                               static_cast<uint64_t>(arguments.count("seed", 0))};
  const Object explanation = explain_run(model_from(arguments), request, job_from(arguments));
  if (arguments.has("json")) return print_json(explanation);
  for (const char* gap = ""; const Json& target : explanation["targets"].list()) {
    std::cout << std::exchange(gap, "\n") << importance_title(explanation, target) << "\n\n";
    print_importance(target["columns"].list());
  }
  if (explanation["remark"].is_text()) std::cout << '\n' << explanation["remark"].text() << '\n';
}

int run_explain(const Arguments& arguments) {
  arguments.has("rows") ? explain_rows(arguments) : explain_columns(arguments);
  return 0;
}

}  // namespace

Command explain_command() {
  return {"explain",
          "Tell how much each column matters to a run's predictions.",
          {run_option(),
           {"--data", "SOURCE", "By default the held-out rows; with --rows, the model's own file."},
           flag_option("--rows", "Write each column's share in each prediction."),
           {"-o,--output", "FILE", "For --rows: CSV or .json; by default standard output."},
           {"--id", "COLUMN", "For --rows: carry this column through, or several.",
            Option::Kind::texts},
           {"--seed", "N", "Of the sample and the shuffles; by default 0.", Option::Kind::level},
           json_option(),
           set_option(),
           threads_option()},
          run_explain};
}

}  // namespace dagweft::cli

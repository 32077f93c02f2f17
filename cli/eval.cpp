#include <fmt/format.h>

#include <iostream>

#include <dagweft/api/jobs/inference.hpp>
#include <dagweft/cli/common.hpp>
#include <dagweft/cli/print.hpp>

namespace dagweft::cli {
namespace {

constexpr size_t max_printed_classes = 20;

std::string metric_in(const std::string& key) { return key.substr(key.rfind('.') + 1); }

void print_per_class(const std::string& key, const Object& classes) {
  std::cout << '\n';
  std::vector<Row> rows = {{key, "precision", "recall", "f1", "support"}};
  for (const Member& one : classes) {
    Row& row = rows.emplace_back(Row{one.key});
    for (const Member& figure : one.value.object()) row.push_back(figure_text(figure.value));
  }
  print_table(rows, "<>>>>");
}

void print_confusion(const std::string& key, const Json::List& matrix, const Json::List& classes) {
  if (classes.size() > max_printed_classes) return;
  std::cout << '\n' << key << " (a row for each true class, a column for each predicted one)\n";
  std::vector<Row> rows = {{""}};
  for (size_t label = 0; label < classes.size(); ++label) {
    rows[0].push_back(classes[label].text());
    Row& row = rows.emplace_back(Row{classes[label].text()});
    for (const Json& count : matrix[label].list()) row.push_back(to_string(count));
  }
  print_table(rows, '<' + std::string(classes.size(), '>'));
}

void print_figures(const Evaluation& evaluation) {
  std::vector<Row> rows = {{"rows", with_commas(evaluation.rows), "", ""}};
  if (!evaluation.split.empty()) rows.insert(rows.begin(), {"split", evaluation.split, "", ""});
  bool has_baselines = false;
  for (const auto& [key, value, span] : evaluation.figures) {
    if (!with_infinity(value).is_number() && !value.is_null()) continue;
    const Json baseline = evaluation.figures_beside(key)["baseline"][metric_in(key)];
    has_baselines = has_baselines || !baseline.is_null();
    rows.push_back({key, figure_text(value),
                    baseline.is_null() ? "" : "baseline " + figure_text(baseline),
                    evaluation.remark_on(key)});
  }
  for (Row& row : rows) {
    if (!has_baselines) row.erase(row.begin() + 2);
  }
  print_table(rows, "<<<<");
}

/// A column for each set of figures that is there, after any that are given.
void print_breakdown(const Object& breakdown, Object columns = {}) {
  const std::string ids = breakdown["id_column"].is_text() ? breakdown["id_column"].text() : "";
  for (const auto& [heading, key] : {std::pair<std::string, const char*>("fold min", "fold_min"),
                                     {"fold max", "fold_max"},
                                     {"fold std", "fold_std"},
                                     {fmt::format("new `{}`", ids), "new_ids"},
                                     {fmt::format("known `{}`", ids), "known_ids"}}) {
    if (breakdown[key].is_object()) columns.set(heading, breakdown[key]);
  }
  if (columns.empty()) return;
  std::vector<Row> rows = {{""}};
  for (const Member& column : columns) rows[0].push_back(column.key);
  for (const auto& [key, first, span] : columns.begin()->value.object()) {
    if (!first.is_number() && !first.is_null()) continue;
    Row& row = rows.emplace_back(Row{key});
    for (const Member& column : columns) {
      const Member* figure = column.value.object().find(key);
      if (!figure) row.emplace_back();
      if (figure)
        row.push_back(key == "rows" ? with_commas(figure->value.integer())
                                    : figure_text(figure->value));
    }
  }
  std::cout << '\n';
  print_table(rows, '<' + std::string(columns.size(), '>'));
}

void print_evaluation(const Evaluation& evaluation) {
  print_figures(evaluation);
  if (!evaluation.remark.empty()) std::cout << '\n' << evaluation.remark << '\n';
  print_breakdown(evaluation.breakdown);
  if (const Json& folds = evaluation.breakdown["out_of_fold"]; folds.is_object())
    print_breakdown(folds.object(), {{"out-of-fold", folds}});
  for (const auto& [key, value, span] : evaluation.figures) {
    if (metric_in(key) == "per_class") print_per_class(key, value.object());
    if (metric_in(key) == "confusion_matrix" && value.is_list()) {
      print_confusion(key, value.list(), evaluation.figures_beside(key)["classes"].list());
    }
  }
}

Json evaluation_json(const Evaluation& evaluation) {
  Object json = evaluation.figures;
  json.set("rows", evaluation.rows);
  if (!evaluation.split.empty()) json.set("split", evaluation.split);
  if (!evaluation.remark.empty()) json.set("remark", evaluation.remark);
  for (const Member& more : evaluation.breakdown) json.set(more.key, more.value);
  return json;
}

int run_eval(const Arguments& arguments) {
  const Evaluation evaluation = evaluate_run(model_from(arguments), arguments.text("data"),
                                             job_from(arguments), interval_from(arguments));
  arguments.has("json") ? print_json(evaluation_json(evaluation)) : print_evaluation(evaluation);
  return 0;
}

}  // namespace

Command eval_command() {
  return {
      "eval",
      "Measure a run's loss and metrics on held-out data.",
      {run_option(),
       {"--data", "SOURCE", "By default the test split, else the folds or the validation split."},
       interval_option("The level of the intervals to measure; by default 0.8."),
       json_option(),
       set_option(),
       threads_option()},
      run_eval};
}

}  // namespace dagweft::cli

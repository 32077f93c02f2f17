#pragma once

#include <dagweft/data/starter/plan.hpp>

// What the steps of `plan_table` share.

namespace dagweft {

/// Whole numbers with no more values than this are taken for classes.
inline constexpr int64_t most_numbered_classes = 20;
inline constexpr const char* time_reason = "a time, as a number: 1:30 is 1.5";

struct TablePlanning {
  DataTable& table;
  const StarterRequest& request;
  FeatureKind wanted;
  TablePlan plan;
  std::vector<TableColumn*> excluded;
  std::vector<TableColumn*> categorical;
  bool is_sole_feature = false;

  ColumnVerdict& verdict_on(const TableColumn& column) {
    return plan.verdicts[&column - table.columns.data()];
  }
  /// Numbers that are names differ as their texts do, such as `1.1` and `1.10`.
  ColumnFacts facts_of(TableColumn& column) const;
};

bool is_among(const std::vector<TableColumn*>& columns, const TableColumn& column);
/// The reason, and then how many cells are missing and what becomes of them.
std::string with_gaps(std::string reason, int64_t missing, std::string_view fate);

/// Decides between classes and amounts, and drops the table's rows that lack a target.
void plan_targets(TablePlanning& job, const std::vector<TableColumn*>& targets);
/// Gives each of the other columns to an input, or leaves it out.
void plan_features(TablePlanning& job, const std::vector<TableColumn*>& targets);

}  // namespace dagweft

#pragma once

#include <dagweft/data/starter/starter.hpp>
#include <dagweft/data/tables/table.hpp>

namespace dagweft {

/// Which rows a starter holds out.
struct SplitChoice {
  Object split;      ///< As `data.split`; empty for random rows.
  std::string note;  ///< Says so, and why; empty if there was nothing to choose.
};

/// By the request's `group` and `time`, or else by the dates and the repeated ids that the table
/// has. There is a verdict for each of its columns.
SplitChoice choose_split(DataTable& table, const StarterRequest& request,
                         const std::vector<ColumnVerdict>& verdicts);

}  // namespace dagweft

#pragma once

#include <dagweft/data/fitted.hpp>
#include <dagweft/interop/export/tables/operators.hpp>

namespace dagweft::interop::exporter {

/// In place of a category's index.
inline constexpr int64_t unseen_code = -1;
inline constexpr int64_t missing_code = -2;

/// What `category_values` gives for each column's vector of strings, as int64 [columns, rows].
/// `stated` is `data.table.missing`. A cell fails the run if it might be a category in a spelling
/// that the graph cannot follow.
OnnxValue category_codes(const std::vector<const FittedColumn*>& columns, const OnnxValues& cells,
                         const Texts& stated);

}  // namespace dagweft::interop::exporter

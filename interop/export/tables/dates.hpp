#pragma once

#include <dagweft/data/fitted.hpp>
#include <dagweft/interop/export/tables/operators.hpp>

// From strings to the doubles that `date_values` and `time_values` give, with NaN for a missing
// cell. `missing` is the pattern of those. Any other form than the one stated fails the run.

namespace dagweft::interop::exporter {

/// The days since 1970. A date starts with a full year, names its month, or is written as in
/// training.
OnnxValue parsed_dates(const OnnxValue& written, const FittedColumn& column,
                       const std::string& missing);
/// Of times with as many parts as in training, the value in units of the first.
OnnxValue parsed_times(const OnnxValue& cells, const FittedColumn& column,
                       const std::string& missing);

}  // namespace dagweft::interop::exporter

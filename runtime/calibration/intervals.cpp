#include <dagweft/runtime/calibration/intervals.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/support/diagnostic.hpp>
#include <dagweft/support/vocabulary.hpp>

namespace dagweft {
namespace {

void require_held_out_errors(const HeadCalibration& head, int64_t columns) {
  if (columns > most_calibrated_columns) {
    throw Error(Code::limit, fmt::format("the target has {} values a sample, and intervals are "
                                         "calibrated for at most {}",
                                         columns, most_calibrated_columns));
  }
  if (head.columns.empty()) {
    throw Error(Code::run, "these weights have not been calibrated, so they give no intervals", {},
                fmt::format("training does that as it ends; for a run that was cut off, or is from "
                            "an earlier release, train again with {}",
                            vocabulary().resume));
  }
  if (std::ssize(head.columns) != columns) {
    throw Error(Code::data_mismatch,
                fmt::format("the intervals were calibrated for {} values a sample, but here there "
                            "are {}",
                            head.columns.size(), columns));
  }
  if (head.columns[0].errors.count == 0) {
    throw Error(Code::run, "intervals are calibrated on validation rows, and training had none", {},
                R"(train with "data": {"validation": 0.2})");
  }
}

}  // namespace

Intervals::Intervals(const HeadCalibration& head, int64_t columns, double level)
    : level_(level), columns_(head.columns) {
  require_held_out_errors(head, columns);
  for (const ColumnCalibration& column : columns_) {
    quantiles_.push_back(conformal_quantile(column.errors, level));
  }
}

std::optional<Intervals> Intervals::if_any(const HeadCalibration& head, int64_t columns,
                                           std::optional<double> level) {
  const auto suffices = [](const ColumnCalibration& column) {
    return reaches_level(column.errors, default_interval);
  };
  if (!level &&
      (std::ssize(head.columns) != columns || !std::ranges::all_of(head.columns, suffices)))
    return std::nullopt;
  return Intervals(head, columns, level.value_or(default_interval));
}

Intervals::Bounds Intervals::around(double prediction, int64_t column) const {
  const auto [lowest, highest] = columns_[column].range;
  const double reach = quantiles_[column] * columns_[column].spread_at(prediction);
  return {std::clamp(prediction - reach, lowest, highest),
          std::clamp(prediction + reach, lowest, highest)};
}

}  // namespace dagweft

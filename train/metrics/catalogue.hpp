#pragma once

#include <dagweft/train/metrics/accumulator.hpp>

namespace dagweft {

/// One figure of a report.
struct Measure {
  std::string key;  ///< The metric, after its head's name if several heads have it.
  std::string metric;
  size_t head;
};

/// What is measured of the network's heads, in the order of a report.
std::vector<Measure> choose_measures(const Network& network, const std::vector<Head>& heads,
                                     Detail detail);

/// For those of the measures that are of that head; null if none is.
std::unique_ptr<MetricAccumulator> make_accumulator(const MeasuredHead& measured, size_t head,
                                                    std::span<const Measure> measures);

/// Such as "of the class `bad`", from an accumulator's `context`; empty if the metric needs none.
std::string remark_on(std::string_view metric, const Object& context);

/// For a key of an epoch's record, such as `val_accuracy`.
bool higher_is_better(std::string_view key);

}  // namespace dagweft

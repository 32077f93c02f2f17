#pragma once

#include <dagweft/runtime/predict/predictor.hpp>
#include <dagweft/runtime/predict/table_writer.hpp>

namespace dagweft {

/// How one output shows in a table: as class names and probabilities where its loss has classes,
/// and as plain values elsewhere.
struct OutputColumns {
  std::vector<std::string> headings;
  /// Adds a cell for each heading.
  std::function<void(TableWriter& out, const Array& output, int64_t row)> write;
};

/// `shape` is that of one sample's output.
OutputColumns columns_of(const Graph& graph, const Fitted& fitted, const Prediction& prediction,
                         const Sizes& shape);

inline constexpr const char* probability_prefix = "probability.";

/// Of each class, from one sample's scores. A single score is the second class's.
std::vector<double> probabilities_of(std::span<const float> scores, const Prediction& prediction);

}  // namespace dagweft

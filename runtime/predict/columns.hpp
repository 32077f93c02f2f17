#pragma once

#include <dagweft/runtime/predict/predictor.hpp>

namespace dagweft {

/// How one output shows in a table: as class names and probabilities where its loss has classes,
/// and as plain values elsewhere.
struct OutputColumns {
  std::vector<std::string> headings;
  /// Appends a comma and a cell for each heading.
  std::function<void(std::string& line, const Array& output, int64_t row)> write;
};

/// `shape` is that of one sample's output.
OutputColumns columns_of(const Graph& graph, const Fitted& fitted, const Prediction& prediction,
                         const Sizes& shape);

inline constexpr const char* probability_prefix = "probability.";

/// Of each class, from one sample's scores. A single score is the second class's.
std::vector<double> probabilities_of(std::span<const float> scores, const Prediction& prediction);

/// Appends a comma and the number, with the digits of a float unless it has more.
void append_csv_number(std::string& line, double exact);

/// The text as a cell of CSV, quoted if need be. What a spreadsheet would run as a formula gets a
/// leading apostrophe, which makes it text there.
std::string csv_cell(std::string_view text);

}  // namespace dagweft

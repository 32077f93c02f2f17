#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include <dagweft/ir/json.hpp>

namespace dagweft {

using DimensionSizes = std::map<std::string, int64_t, std::less<>>;

/// Turns x into (x - mean) / deviation. Element i of a sample has entry `i / run % mean.size()`,
/// so `run` is 1 for features and the number of pixels for channels. Empty if nothing is scaled.
struct Scaling {
  std::vector<double> mean;
  std::vector<double> deviation;
  int64_t run = 1;

  bool empty() const { return mean.empty(); }
  /// Takes whole samples.
  void undo(std::span<float> values) const;
};

/// How one column of a table becomes numbers.
struct FittedColumn {
  enum class Kind { number, boolean, date, category, image, time };

  std::string name;
  Kind kind = Kind::number;
  std::vector<std::string> categories;
  /// How many more the file has in its held-out rows alone. One-hot, they keep their places, which
  /// stay 0, so that an input's width does not depend on the split.
  int64_t unseen = 0;
  /// What stands in for an empty cell.
  double fill = 0;
  /// The index of its first category, where several columns share one embedding.
  int64_t first_index = 0;
};

struct FittedInput {
  /// The name of each class of a label. Empty if the labels are plain indices, or no classes.
  /// A float label of two classes has them too: the second is 1.
  std::vector<std::string> classes;
  /// Undo it on the outputs that predict this input, to report them in its own units.
  Scaling scaling;
  /// Empty unless it was made from a table.
  std::vector<FittedColumn> columns;
  /// Whether 8-bit values are pixels, which become 0 to 1.
  bool pixels = false;
  /// For a label of one class a sample, how many training samples each class has. Else empty.
  std::vector<int64_t> class_counts;
  /// Whether the image files of a float input are masks, which become exactly 0 and 1.
  bool mask = false;
};

/// All that was learnt from the training split. A run stores it, so that other data is read alike.
struct Fitted {
  /// What the data gives to named dimensions other than `batch`; for `BuildOptions::sizes`.
  DimensionSizes sizes;
  std::map<std::string, FittedInput, std::less<>> inputs;
  /// `day_first` or `month_first` if the training table showed it; a later one may be too short to.
  std::string date_order;

  /// An empty one if there is none of that name.
  const FittedInput& operator[](std::string_view input) const;
};

/// Carries a version. Every later release reads it.
Json to_json(const Fitted& fitted);
/// Throws an Error if it is damaged, or from a later release.
Fitted fitted_from_json(const Json& json);

}  // namespace dagweft

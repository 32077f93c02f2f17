#pragma once

#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include <dagweft/ir/types.hpp>
#include <dagweft/support/json.hpp>

// What is decided when a model first meets data. It belongs to the weights from then on.

namespace dagweft {

/// Turns x into (x - mean) / deviation. Element i of a sample has entry `i / run % mean.size()`,
/// so `run` is 1 for features and the number of pixels for channels. Empty if nothing is scaled.
struct Scaling {
  std::vector<double> mean;
  std::vector<double> deviation;
  int64_t run = 1;

  bool empty() const { return mean.empty(); }
  size_t entry_of(size_t element) const { return element / run % mean.size(); }
  /// Whether a mean is so large beside its deviation that float32 would blur the values, as with
  /// timestamps. They must then be doubles wherever they are in their own units.
  bool needs_doubles() const;
  /// Whole samples, in their own units again.
  std::vector<double> undone(std::span<const float> values) const;
};

enum class DateOrder { unknown, day_first, month_first, year_first };

/// As `data.table.dates` spells them.
std::string_view to_string(DateOrder order);
DateOrder date_order_named(std::string_view name);

/// How a column was written in the training file. It settles what a later file leaves open.
struct ColumnFormat {
  char separator = 0;     ///< Of the file; 0 if it had none.
  char decimal = 0;       ///< 0 if no cell had a mark.
  std::string unit;       ///< A percent or currency sign, or `s` for durations.
  bool is_whole = false;  ///< No number had a fraction.
  bool is_typed = false;  ///< The file held numbers, and no text of them.
  DateOrder date_order = DateOrder::unknown;
  char date_mark = 0;  ///< What stood between the parts of dates in that order.
  bool has_short_years = false;
  int64_t time_parts = 0;  ///< 2 for `14:30`, and 3 for `14:30:00`.
  /// The range of dates or times, or of the magnitudes of numbers other than 0.
  double least = 0;
  double most = 0;
  /// It is from a run of version 1, which stored only the order and the mean of dates.
  bool is_partial = false;
};

/// How one column of a table becomes numbers.
struct FittedColumn {
  enum class Kind { number, boolean, date, category, image, time, sound };

  /// Whether cells of that kind name files, each of which is a whole sample.
  static bool is_media(Kind kind) { return kind == Kind::image || kind == Kind::sound; }

  std::string name;
  Kind kind = Kind::number;
  std::optional<ColumnFormat> format;  ///< Empty until its cells have been read.
  std::vector<std::string> categories;
  /// One-hot, the places after the categories that are kept for those that training did not see.
  int64_t unseen = 0;
  /// One-hot, what a missing or unknown category becomes: the share of each category in the
  /// training rows. Empty for zeros, which serve if training had such cells.
  std::vector<double> shares;
  /// What stands in for an empty cell of any other kind.
  double fill = 0;
  /// The index of its first category, where several columns share one embedding.
  int64_t first_index = 0;
};

std::string_view to_string(FittedColumn::Kind kind);

/// What the numbers of a training array were. It tells whether 8-bit data can be of their kind.
enum class ValueRange {
  unknown,
  flags,      ///< 0 and 1.
  fractions,  ///< From 0 to 1.
  whole,
  any,
};

/// How a target's mask files were spelt, so that predicted ones can be spelt alike.
struct MaskStyle {
  int64_t yes = 1;               ///< The value of the second of two classes.
  std::vector<int64_t> palette;  ///< As 0xRRGGBB; empty for grey.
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
  ValueRange range = ValueRange::unknown;
  /// The share of embedded categories that training hides, so that the unknown one's row learns.
  double unknown_rate = 0;
  std::optional<MaskStyle> mask_style;
  /// What its sound files are resampled to; 0 if it has had none.
  int64_t sample_rate = 0;
};

/// How the rows of a table form series.
struct FittedSeries {
  std::optional<ColumnFormat> format;  ///< Of the column `sort_by`.
  /// A longer step in that column is a gap, which no window spans.
  double max_step = std::numeric_limits<double>::infinity();
  /// A run of version 1 was trained on the rows as they came, and with the mean in missing cells.
  bool is_unchecked = false;
};

using DimensionNames = std::set<std::string, std::less<>>;

class TokenizerFile;
/// By input.
using Tokenizers = std::map<std::string, std::shared_ptr<const TokenizerFile>, std::less<>>;

/// All that was learnt from the training split. A run stores it, so that other data is read alike.
struct Fitted {
  /// What the training data gave to named dimensions other than `batch`; for `BuildOptions::sizes`.
  /// Other data may give them other sizes. A ragged one has the size of the longest batch.
  DimensionSizes sizes;
  std::map<std::string, FittedInput, std::less<>> inputs;
  std::optional<FittedSeries> series;
  DimensionNames ragged;  ///< Those whose length differed from sample to sample.
  Tokenizers tokenizers;

  /// An empty one if there is none of that name.
  const FittedInput& operator[](std::string_view input) const;
};

/// Carries a version. Every later release reads it.
Json to_json(const Fitted& fitted);
/// Throws an Error if it is damaged, or from a later release.
Fitted fitted_from_json(const Json& json);

}  // namespace dagweft

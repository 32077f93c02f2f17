#pragma once

#include <dagweft/data/starter/column_facts.hpp>
#include <dagweft/data/starter/sound_starter.hpp>
#include <dagweft/data/starter/split_choice.hpp>
#include <dagweft/data/starter/starter.hpp>
#include <dagweft/data/tables/table.hpp>
#include <dagweft/ir/types.hpp>

namespace dagweft {

/// What each column of a table is good for.
struct TablePlan {
  struct ClassTarget {
    std::string column;
    std::vector<std::string> classes;
  };

  /// Those of one input.
  struct Columns {
    std::vector<std::string> names;
    int64_t width = 0;  ///< The values that they make.

    void add(const std::string& name, int64_t values = 1) {
      names.push_back(name);
      width += values;
    }
  };

  struct FreeText {
    std::string column;
    int64_t ngrams;  ///< The most that a row gives.
  };

  int64_t rows = 0;
  Columns numbers;  ///< With dates and times.
  Columns weekly;   ///< Dates of which only the place in the week and the day counts.
  Columns flags;    ///< Of only 0 and 1, or false and true.
  Columns gaps;     ///< Those of these three that have missing cells.
  Columns one_hot;
  Columns embedded;  ///< With too many categories for one-hot.
  int64_t embedding_rows = 0;
  std::vector<FreeText> free_texts;
  std::vector<std::string> categorical;  ///< The categories that hold numbers too.
  std::vector<std::string> missing_words;

  std::vector<std::string> text_columns;  ///< One, or a pair.
  std::string media_column;               ///< Of images or sounds. It is then the only feature.
  Sizes image_shape;
  std::optional<SoundPlan> sound;

  std::vector<ClassTarget> class_targets;
  std::vector<std::string> number_targets;
  std::vector<Skew> skews;  ///< One for each of those, if all are skewed; else none.
  bool targets_have_gaps = false;

  SplitChoice held_out;
  std::vector<ColumnVerdict> verdicts;
  std::vector<Leak> leaks;
};

/// What a model can learn from. A pretrained one takes only its own kind.
enum class FeatureKind { any, text, image };

TablePlan plan_table(DataTable& table, const StarterRequest& request, FeatureKind wanted);

}  // namespace dagweft

#pragma once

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

  int64_t rows = 0;
  std::vector<std::string> features;
  int64_t feature_width = 0;          ///< The numbers that those make.
  std::vector<std::string> embedded;  ///< Columns with too many categories for one-hot.
  int64_t embedding_rows = 0;
  std::vector<std::string> categorical;  ///< Those of both kinds that hold numbers too.
  std::vector<std::string> missing_words;

  std::vector<std::string> text_columns;  ///< One, or a pair.
  std::string media_column;               ///< Of images or sounds. It is then the only feature.
  Sizes image_shape;
  std::optional<SoundPlan> sound;

  std::vector<ClassTarget> class_targets;
  std::vector<std::string> number_targets;
  bool targets_have_gaps = false;

  SplitChoice held_out;
  std::vector<ColumnVerdict> verdicts;
  std::vector<Leak> leaks;
};

/// What a model can learn from. A pretrained one takes only its own kind.
enum class FeatureKind { any, text, image };

TablePlan plan_table(DataTable& table, const StarterRequest& request, FeatureKind wanted);

}  // namespace dagweft

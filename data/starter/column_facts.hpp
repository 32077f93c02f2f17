#pragma once

#include <dagweft/data/tables/column_values.hpp>
#include <dagweft/ir/types.hpp>

// What a column's cells and name say of it, before any model does.

namespace dagweft {

struct ColumnFacts {
  ColumnSurvey survey;
  int64_t distinct = 0;
  bool is_whole = true;
  bool is_flag = false;            ///< Its numbers are 0 and 1.
  bool is_unbroken = false;        ///< Its numbers are a range with hardly a gap.
  bool has_padded_codes = false;   ///< Such as the postcode `01067`.
  bool has_long_ids = false;       ///< Whole numbers of more digits than a double holds.
  std::vector<std::string> words;  ///< Its first few texts that are no numbers.

  bool is_mostly_distinct() const { return distinct * 2 > survey.filled(); }
  /// Whether its words are few and have no digits, as marks of a missing value among numbers do.
  bool words_may_mark_gaps() const;
};

ColumnFacts column_facts(const TableColumn& column);

/// Its numbers, or its dates in days. Empty if it holds neither, or has a cell that cannot be read,
/// which is reported when the model first reads it. `format` is as `data.table`.
std::vector<double> amounts_in(const DataTable& table, const Json& format, TableColumn column);

/// Of amounts that are never negative and have a long tail, as most counts, prices and durations
/// do.
struct Skew {
  double mean;
  double greatest;
};

std::optional<Skew> skew_of(const std::vector<double>& values);

/// How many n-grams hold nearly any of its cells whole; 0 unless they are free text.
int64_t free_text_length(const TableColumn& column, const ColumnFacts& facts);

enum class NameHint {
  none,
  code,    ///< Its numbers are names, as in `store_id` or `ZIP`.
  serial,  ///< They are if they differ from row to row, as in `Order No.` or `index`.
};

NameHint hint_in_name(const std::string& name);

/// The text that stands beside every one of its numbers, such as `kg`; else empty.
std::string common_unit(const TableColumn& column);

/// Whether that feature alone tells the target, nearly without fail, in those rows.
bool gives_away(const TableColumn& feature, const TableColumn& target, bool target_has_classes,
                std::span<const int64_t> shuffled_rows);

/// [channels, height, width]: that of a typical image of the column, or less.
Sizes typical_image_shape(const DataTable& table, const TableColumn& column);

}  // namespace dagweft

#include <dagweft/data/tables/encoding.hpp>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numbers>

#include <fmt/format.h>

#include <dagweft/data/tables/cell_text.hpp>
#include <dagweft/data/tables/dates.hpp>
#include <dagweft/data/tables/encoded_rows.hpp>
#include <dagweft/support/parallel.hpp>
#include <dagweft/support/random.hpp>

namespace dagweft {
namespace {

using ColumnKind = FittedColumn::Kind;

/// A value this many deviations from the mean is probably a typo, another unit or a sentinel such
/// as 99999.
constexpr double far_deviations = 100;

/// The share of categories that training replaces with the unknown one. With less, the unknown row
/// learns too slowly; with more, the known rows do.
constexpr double default_unknown_rate = 0.05;

/// For each row, the last value of its series that is not missing, or NaN.
std::vector<double> carried_forward(const ColumnValues& values,
                                    const std::vector<int64_t>& previous_rows) {
  std::vector<double> carried = values.all();
  std::vector<bool> is_settled(carried.size());
  std::vector<int64_t> waiting;
  for (int64_t row = 0; row < std::ssize(carried); ++row) {
    int64_t source = row;
    for (; source >= 0 && std::isnan(carried[source]) && !is_settled[source];
         source = previous_rows[source]) {
      waiting.push_back(source);
    }
    for (const int64_t gap : waiting) {
      carried[gap] = source < 0 ? NAN : carried[source];
      is_settled[gap] = true;
    }
    waiting.clear();
  }
  return carried;
}

int32_t float_slot(double value) { return std::bit_cast<int32_t>(static_cast<float>(value)); }

/// Writes one column's slots. Several threads may write different rows.
class ColumnEncoder {
 public:
  /// `element` is the first of the input's numbers that the column makes.
  ColumnEncoder(const Encoding& encoding, const FittedColumn& column, const ColumnValues& values,
                int64_t element, int64_t last_axis)
      : table_(encoding.table),
        input_(encoding.input),
        column_(column),
        values_(values),
        place_(element % last_axis),
        is_one_hot_(is_one_hot(input_, column)),
        drops_missing_(encoding.job.drops_missing(input_)) {
    const bool is_amount = column.kind != ColumnKind::date && column.kind != ColumnKind::category;
    const auto is_missing = [&](size_t text) { return std::isnan(values.meanings[text]); };
    if (is_amount && !encoding.previous_rows.empty() && values.column->find_text(is_missing)) {
      carried_ = carried_forward(values, encoding.previous_rows);
    }
    if (input_["values"].is_object()) {
      for (const std::string& name : column.categories) given_values_.push_back(given_value(name));
    }
    if (const Scaling& scaling = encoding.scaling; !scaling.empty()) {
      mean_ = scaling.mean[scaling.entry_of(element)];
      factor_ = 1 / scaling.deviation[scaling.entry_of(element)];
      // A constant column has a placeholder deviation of 1, which cannot tell what is far out.
      if (factor_ != 1) usual_limit_ = far_deviations;
    }
  }

  /// The row of an embedding that takes missing and unknown categories, if it is known to have one.
  std::optional<int32_t> unknown_index() const {
    const int64_t index = column_.first_index + std::ssize(column_.categories);
    const bool is_embedded = column_.kind == ColumnKind::category && given_values_.empty() &&
                             input_.dtype == DType::int32 && !input_.is_target;
    if (!is_embedded || index >= input_.index_count(place_).value_or(0)) return std::nullopt;
    return index;
  }

  void write(int64_t first, int64_t end, int32_t* slot, int64_t stride) {
    if (flags_missing(input_)) return write_flags(first, end, slot, stride);
    const bool is_plain = input_.dtype == DType::float32 && column_.kind == ColumnKind::number;
    for (int64_t row = first; row < end; ++row, slot += stride) {
      const double scaled = (values_[row] - mean_) * factor_;
      if (is_plain && std::abs(scaled) <= usual_limit_) {
        *slot = float_slot(scaled);
      } else if (column_.kind == ColumnKind::category) {
        *slot = category_slot(row);
      } else if (column_.kind == ColumnKind::date) {
        write_date(row, slot);
      } else {
        *slot = number_slot(row, std::isnan(values_[row]) ? filled(row) : values_[row]);
        if (is_plain && !std::isnan(scaled)) ++far_;
      }
    }
  }

  /// Of the rows written, those whose values lie far out; empty if none.
  std::string far_remark() const {
    return far_ == 0 ? "" : fmt::format("`{}` ({})", values_.column->name, far_.load());
  }

  /// Likewise, those that were filled in.
  std::string fill_remark() const {
    std::string text;
    if (missing_ > 0) text = fmt::format("{} missing", missing_.load());
    if (unknown_ > 0) {
      text += fmt::format("{}{} not seen in training", text.empty() ? "" : ", ", unknown_.load());
    }
    return text.empty() ? text : fmt::format("`{}` ({})", values_.column->name, text);
  }

 private:
  Error refusal(int64_t row, std::string_view predicate, std::string help = {}) const {
    return table_.cell_error(*values_.column, row, predicate, std::move(help));
  }

  void write_flags(int64_t first, int64_t end, int32_t* slot, int64_t stride) const {
    for (int64_t row = first; row < end; ++row, slot += stride)
      *slot = number_slot(row, std::isnan(values_[row]) ? 1 : 0);
  }

  double given_value(const std::string& category) const {
    const Json& value = input_["values"][category];
    if (value.is_number()) return value.number();
    throw Error(
        fmt::format("`values` lacks {}, which the run was trained with", shown_cell(category)),
        input_["values"].span);
  }

  std::string_view missing_predicate(int64_t row) const {
    return trimmed(values_.column->text_at(row)).empty() ? "is empty" : "marks a missing value";
  }

  double filled(int64_t row) {
    // The row is dropped, so any value will do.
    if (drops_missing_) return column_.fill;
    const Json& policy = input_["missing"];
    if (table_.is_folder) {
      throw refusal(row, "is unknown", "put each file in a folder named after its class");
    }
    if (policy == Json("error") || (input_.is_target && policy != Json("fill"))) {
      throw refusal(
          row, missing_predicate(row),
          fmt::format(R"(to leave out such rows, set "missing": "drop" for `{}`)", input_.name));
    }
    ++missing_;
    if (!carried_.empty() && !std::isnan(carried_[row])) return carried_[row];
    if (std::isnan(column_.fill)) {
      throw refusal(row, missing_predicate(row), "only a trained run knows what to put there");
    }
    return column_.fill;
  }

  int32_t number_slot(int64_t row, double value) const {
    const double scaled = (value - mean_) * factor_;
    const std::string fault = input_.fault(scaled, place_);
    if (fault.empty())
      return input_.dtype == DType::float32 ? float_slot(scaled) : static_cast<int32_t>(value);
    const bool may_be_name = input_.index_count(place_).has_value();
    throw refusal(
        row, fault,
        may_be_name ? "if the numbers are only names, list the column as `categorical`" : "");
  }

  int32_t category_slot(int64_t row) {
    const double index = values_[row];
    if (!(index >= 0)) return spare_slot(row);
    if (is_one_hot_) return static_cast<int32_t>(index);
    if (!given_values_.empty()) return number_slot(row, given_values_[static_cast<size_t>(index)]);
    if (input_.dtype == DType::float32) return float_slot(index);
    return static_cast<int32_t>(column_.first_index + static_cast<int64_t>(index));
  }

  /// A missing or unknown category activates none of the known one-hot positions, or reads an
  /// embedding's spare row.
  int32_t spare_slot(int64_t row) {
    const int64_t spare = column_.first_index + std::ssize(column_.categories);
    const bool has_row =
        input_.dtype == DType::int32 && spare < input_.index_count(place_).value_or(spare + 1);
    const bool has_room = !input_.is_target && given_values_.empty() && (is_one_hot_ || has_row);
    if (std::isnan(values_[row])) {
      if (drops_missing_) return 0;
      filled(row);
      if (!has_room) throw refusal(row, missing_predicate(row), room_help());
    } else {
      if (!has_room)
        throw refusal(row, "is not among " + listed_names(column_.categories), room_help());
      ++unknown_;
    }
    return is_one_hot_ ? -1 : static_cast<int32_t>(spare);
  }

  std::string room_help() const {
    if (!given_values_.empty()) return {};
    if (input_.is_target) {
      return "to learn another class, give the last layer an output for it, and add it to any "
             "`classes`";
    }
    if (input_.dtype != DType::int32) return {};
    return fmt::format(
        "an embedding that is trained anew with one more row could take such values of `{}`",
        input_.name);
  }

  void write_date(int64_t row, int32_t* slots) {
    const double days = values_[row];
    std::fill_n(slots, date_width, float_slot(0));
    *slots++ =
        float_slot(((std::isnan(days) ? filled(row) : years_since_2000(days)) - mean_) * factor_);
    if (std::isnan(days)) return;
    for (const double period : {days_in_a_year, 7.0, 1.0}) {
      const double angle = 2 * std::numbers::pi * (days / period - std::floor(days / period));
      *slots++ = float_slot(std::sin(angle));
      *slots++ = float_slot(std::cos(angle));
    }
  }

  const DataTable& table_;
  const InputSpec& input_;
  const FittedColumn& column_;
  const ColumnValues& values_;
  int64_t place_;
  bool is_one_hot_;
  bool drops_missing_;
  std::vector<double> carried_;
  std::vector<double> given_values_;
  double mean_ = 0;
  double factor_ = 1;
  double usual_limit_ = std::numeric_limits<float>::max();
  std::atomic<int64_t> far_ = 0;
  std::atomic<int64_t> missing_ = 0;
  std::atomic<int64_t> unknown_ = 0;
};

/// Returns the slots that the column takes.
int64_t add_run(std::vector<SlotRun>& runs, const FittedColumn& column, bool is_one_hot,
                int64_t width) {
  if (is_one_hot && width > 0) {
    runs.push_back({1, width, {column.shares.begin(), column.shares.end()}});
    return 1;
  }
  if (runs.empty() || runs.back().one_hot > 0) runs.push_back({0, 0});
  runs.back().slots += width;
  return width;
}

void note_remarks(const ReadJob& job, const DataTable& table,
                  const std::deque<ColumnEncoder>& encoders, std::string_view subject,
                  std::string (ColumnEncoder::*remark_of)() const) {
  constexpr int most_named = 8;
  std::string text;
  int count = 0;
  for (const ColumnEncoder& encoder : encoders) {
    const std::string remark = (encoder.*remark_of)();
    if (!remark.empty() && ++count <= most_named) text += (text.empty() ? "" : ", ") + remark;
  }
  if (count > most_named) text += fmt::format(" and {} more columns", count - most_named);
  if (count > 0) job.note(fmt::format("{}: {} {}", table.name, subject, text));
}

}  // namespace

bool flags_missing(const InputSpec& input) { return input["is_missing"] == Json(true); }

bool is_one_hot(const InputSpec& input, const FittedColumn& column) {
  if (flags_missing(input)) return false;
  if (column.kind != ColumnKind::category || input.dtype != DType::float32) return false;
  const bool is_binary = input.is_single() && column.categories.size() + column.unseen == 2;
  return input["values"].is_null() && !is_binary;
}

int64_t encoded_width(const InputSpec& input, const FittedColumn& column) {
  if (column.kind == ColumnKind::date && !flags_missing(input)) return date_width;
  return is_one_hot(input, column) ? std::ssize(column.categories) + column.unseen : 1;
}

bool scales_only_amounts(const InputSpec& input, const FittedInput& fitted,
                         const Scaling& scaling) {
  int64_t element = 0;
  for (const FittedColumn& column : fitted.columns) {
    const int64_t end = element + encoded_width(input, column);
    if (column.kind != ColumnKind::category || input["values"].is_object()) ++element;
    for (; element < end; ++element) {
      const size_t entry = scaling.entry_of(element);
      if (scaling.mean[entry] != 0 || scaling.deviation[entry] != 1) return false;
    }
  }
  return true;
}

double unknown_rate_of(const InputSpec& input, const FittedInput& fitted) {
  const bool has_categories =
      std::ranges::count(fitted.columns, ColumnKind::category, &FittedColumn::kind) > 0;
  if (!has_categories || input.dtype != DType::int32 || input.is_target || flags_missing(input))
    return 0;
  return input["unknown_rate"].is_null() ? default_unknown_rate : input["unknown_rate"].number();
}

SharedSamples encode_columns(const Encoding& encoding, const std::vector<ColumnValues>& values,
                             Sizes shape) {
  const auto& [job, table, input, fitted, scaling, previous_rows] = encoding;
  std::deque<ColumnEncoder> encoders;
  std::vector<SlotRun> runs;
  std::vector<EmbeddedElement> embedded;
  Sizes first_slots = {0};
  int64_t element = 0;
  for (const FittedColumn& column : fitted.columns) {
    const ColumnEncoder& encoder = encoders.emplace_back(encoding, column, values[encoders.size()],
                                                         element, shape.empty() ? 1 : shape.back());
    if (const auto unknown = encoder.unknown_index()) embedded.push_back({element, *unknown});
    const int64_t width = encoded_width(input, column);
    first_slots.push_back(first_slots.back() +
                          add_run(runs, column, is_one_hot(input, column), width));
    element += width;
  }

  const auto encoded = std::make_shared<EncodedRows>(std::move(shape), runs, table.rows());
  if (fitted.unknown_rate > 0) {
    encoded->hide_at_random(embedded, fitted.unknown_rate, derive_key(0, input.name));
  }
  const int64_t slots = encoded->slots();
  const int64_t rows = table.rows();
  // Few enough rows that they stay in the cache while each column is written across them.
  const int64_t step = std::max<int64_t>(16, (1 << 15) / std::max<int64_t>(1, slots));
  run_jobs((rows + step - 1) / step, job.request->threads, [&](int64_t part) {
    const int64_t first = part * step;
    for (size_t index = 0; index < encoders.size(); ++index) {
      if (first_slots[index] == first_slots[index + 1]) continue;
      encoders[index].write(first, std::min(first + step, rows),
                            encoded->slots_of(first) + first_slots[index], slots);
    }
  });
  note_remarks(job, table, encoders, "filled in cells of", &ColumnEncoder::fill_remark);
  note_remarks(
      job, table, encoders,
      fmt::format("cells lie over {} deviations from the training mean in", far_deviations),
      &ColumnEncoder::far_remark);
  return encoded;
}

}  // namespace dagweft

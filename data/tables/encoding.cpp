#include <dagweft/data/tables/encoding.hpp>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numbers>

#include <fmt/format.h>

#include <dagweft/data/files.hpp>
#include <dagweft/data/parallel.hpp>
#include <dagweft/data/tables/cell_text.hpp>

namespace dagweft {
namespace {

using ColumnKind = FittedColumn::Kind;

/// A value this far from the mean is likelier a slip, another unit or a mark such as 99999.
constexpr double far_deviations = 100;

/// Slots of a stored row that lie together in the input. A category's slot holds its index, and
/// is spread to `one_hot` numbers only when read, so that memory does not grow with their count.
struct SlotRun {
  int64_t slots;
  int64_t one_hot;
};

/// A slot has the bits of a float or of an int32.
class EncodedRows final : public Samples {
 public:
  EncodedRows(Sizes shape, std::vector<SlotRun> runs, int64_t rows, int64_t slots)
      : Samples(std::move(shape)),
        runs_(std::move(runs)),
        rows_(rows),
        slots_(slots),
        stored_(std::make_unique_for_overwrite<int32_t[]>(rows * slots)) {}

  int32_t* slots_of(int64_t row) const { return stored_.get() + row * slots_; }

  void read(Rows rows, void* destination, AugmentationKey /*key*/) const override {
    for (const int64_t row : rows) prefetch_row(slots_of(row), slots_ * element_bytes);
    auto* out = static_cast<int32_t*>(destination);
    for (const int64_t row : rows) {
      const int32_t* slot = slots_of(row);
      for (const SlotRun& run : runs_) {
        if (run.one_hot == 0) {
          out = std::copy_n(slot, run.slots, out);
        } else {
          std::fill_n(out, run.one_hot, 0);
          if (*slot >= 0) out[*slot] = std::bit_cast<int32_t>(1.0F);
          out += run.one_hot;
        }
        slot += run.slots;
      }
    }
  }

  uint64_t fingerprint() const override {
    return hash_bytes(bytes_of(std::span(stored_.get(), rows_ * slots_)));
  }

 private:
  std::vector<SlotRun> runs_;
  int64_t rows_;
  int64_t slots_;
  std::unique_ptr<int32_t[]> stored_;
};

int32_t float_slot(double value) { return std::bit_cast<int32_t>(static_cast<float>(value)); }

/// Writes one column's slots. Several threads may write different rows.
class ColumnEncoder {
 public:
  /// `element` is the first of the input's numbers that the column makes.
  ColumnEncoder(const DataTable& table, const InputSpec& input, const FittedInput& fitted,
                const FittedColumn& column, const ColumnValues& values, int64_t element,
                int64_t last_axis)
      : table_(table),
        input_(input),
        column_(column),
        values_(values),
        place_(element % last_axis),
        is_one_hot_(is_one_hot(input, column)) {
    if (input["values"].is_object()) {
      for (const std::string& name : column.categories)
        given_values_.push_back(input["values"][name].number());
    }
    if (is_scaled_by_column(input) && !fitted.scaling.empty()) {
      const size_t entry = element / fitted.scaling.run % fitted.scaling.mean.size();
      mean_ = fitted.scaling.mean[entry];
      factor_ = 1 / fitted.scaling.deviation[entry];
      // A column that never varied has a deviation of 1, which is no measure.
      if (factor_ != 1) usual_limit_ = far_deviations;
    }
  }

  void write(int64_t first, int64_t end, int32_t* slot, int64_t stride) {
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
    return far_ == 0 ? "" : fmt::format("`{}` ({})", values_.column().name, far_.load());
  }

  /// Likewise, those that were filled in.
  std::string fill_remark() const {
    std::string text;
    if (missing_ > 0) text = fmt::format("{} missing", missing_.load());
    if (unknown_ > 0) {
      text += fmt::format("{}{} not seen in training", text.empty() ? "" : ", ", unknown_.load());
    }
    return text.empty() ? text : fmt::format("`{}` ({})", values_.column().name, text);
  }

 private:
  Error refusal(int64_t row, std::string_view predicate, std::string help = {}) const {
    return table_.cell_error(values_.column(), row, predicate, std::move(help));
  }

  std::string_view missing_predicate(int64_t row) const {
    return trimmed(values_.column().text_at(row)).empty() ? "is empty" : "marks a missing value";
  }

  double filled(int64_t row) {
    const Json& policy = input_["missing"];
    if (table_.is_image_folder) {
      throw refusal(row, "is unknown", "put each image in a folder named after its class");
    }
    if (policy == Json("error") || (input_.is_target && policy != Json("fill"))) {
      throw refusal(
          row, missing_predicate(row),
          fmt::format(R"(to leave out such rows, set "missing": "drop" for `{}`)", input_.name));
    }
    if (std::isnan(column_.fill)) {
      throw refusal(row, missing_predicate(row), "only a trained run knows what to put there");
    }
    ++missing_;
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

  /// What is missing or unknown is none of the one-hot categories, or an embedding's spare row.
  int32_t spare_slot(int64_t row) {
    const int64_t spare = column_.first_index + std::ssize(column_.categories);
    const bool has_row =
        input_.dtype == DType::int32 && spare < input_.index_count(place_).value_or(spare + 1);
    const bool has_room = !input_.is_target && given_values_.empty() && (is_one_hot_ || has_row);
    if (std::isnan(values_[row])) {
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
    if (input_.is_target || !given_values_.empty() || input_.dtype != DType::int32) return {};
    return fmt::format("an embedding with one more row could take such values of `{}`",
                       input_.name);
  }

  void write_date(int64_t row, int32_t* slots) {
    const double days = values_[row];
    std::fill_n(slots, date_width, float_slot(0));
    *slots++ =
        float_slot(((std::isnan(days) ? filled(row) : years_since_2000(days)) - mean_) * factor_);
    if (std::isnan(days)) return;
    for (const double period : {365.2425, 7.0, 1.0}) {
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
  std::vector<double> given_values_;
  double mean_ = 0;
  double factor_ = 1;
  double usual_limit_ = std::numeric_limits<float>::max();
  std::atomic<int64_t> far_ = 0;
  std::atomic<int64_t> missing_ = 0;
  std::atomic<int64_t> unknown_ = 0;
};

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

double years_since_2000(double days) { return days / 365.2425 - 30; }

bool is_one_hot(const InputSpec& input, const FittedColumn& column) {
  if (column.kind != ColumnKind::category || input.dtype != DType::float32) return false;
  const bool is_single = std::ranges::all_of(input.shape, &Dim::is_one);
  const bool is_binary = is_single && column.categories.size() + column.unseen == 2;
  return input["values"].is_null() && !is_binary;
}

int64_t encoded_width(const InputSpec& input, const FittedColumn& column) {
  if (column.kind == ColumnKind::date) return date_width;
  return is_one_hot(input, column) ? std::ssize(column.categories) + column.unseen : 1;
}

bool is_scaled_by_column(const InputSpec& input) {
  return input.standardized() && input.shape.size() < 2 && input.dtype == DType::float32;
}

SharedSamples encode_columns(const ReadJob& job, const DataTable& table, const InputSpec& input,
                             const FittedInput& fitted, const std::vector<ColumnValues>& values,
                             Sizes shape) {
  std::deque<ColumnEncoder> encoders;
  std::vector<SlotRun> runs;
  Sizes first_slots = {0};
  int64_t element = 0;
  for (const FittedColumn& column : fitted.columns) {
    encoders.emplace_back(table, input, fitted, column, values[encoders.size()], element,
                          shape.empty() ? 1 : shape.back());
    const int64_t width = encoded_width(input, column);
    const SlotRun run = is_one_hot(input, column) ? SlotRun{1, width} : SlotRun{width, 0};
    if (!runs.empty() && runs.back().one_hot == 0 && run.one_hot == 0) {
      runs.back().slots += run.slots;
    } else {
      runs.push_back(run);
    }
    first_slots.push_back(first_slots.back() + run.slots);
    element += width;
  }

  const int64_t slots = first_slots.back();
  const auto encoded = std::make_shared<EncodedRows>(std::move(shape), runs, table.rows(), slots);
  // Few enough rows that they stay in the cache while each column is written across them.
  const int64_t step = std::max<int64_t>(16, (1 << 15) / slots);
  run_jobs((table.rows() + step - 1) / step, job.request->threads, [&](int64_t part) {
    const int64_t first = part * step;
    for (size_t index = 0; index < encoders.size(); ++index) {
      encoders[index].write(first, std::min(first + step, table.rows()),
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

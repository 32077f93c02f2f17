#include <dagweft/interop/export/tables/table_inputs.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include <dagweft/data/tables/dates.hpp>
#include <dagweft/data/tables/encoding.hpp>
#include <dagweft/data/tables/ngram_samples.hpp>
#include <dagweft/interop/export/tables/categories.hpp>
#include <dagweft/interop/export/tables/ngrams.hpp>
#include <dagweft/interop/export/tables/raw_columns.hpp>
#include <dagweft/interop/export/tables/strings.hpp>

namespace dagweft::interop::exporter {
namespace {

using Columns = std::span<const FittedColumn>;

std::vector<InputSpec> fed_inputs(const LoadedModel& loaded) {
  std::vector<InputSpec> inputs = input_specs(loaded.network(), false);
  std::erase_if(inputs, [](const InputSpec& input) { return !input.is_wanted; });
  return inputs;
}

bool is_amount(const FittedColumn& column) {
  return column.kind != FittedColumn::Kind::category && column.kind != FittedColumn::Kind::date;
}

/// The sines and then the cosines of angles from 0 to 2 pi. Bins can have edges at 0 and at the
/// 1e-16 that is the sine of a rounded pi, so even that must come out as in `predict`. A runtime's
/// `Sin` is that exact only near 0, so each angle is taken from the nearest zero of its function.
OnnxValue sines_and_cosines(const OnnxValue& angles) {
  constexpr double pi = std::numbers::pi;
  const auto falling = [&](double zero, double rest) { return (angles - zero) * -1.0 + rest; };
  const OnnxValue of_sines = where(angles < pi / 2, angles, falling(pi, std::sin(pi)));
  const OnnxValue of_cosines =
      where(angles < pi, falling(pi / 2, std::cos(pi / 2)), angles - 1.5 * pi + std::cos(1.5 * pi));
  return call("Sin", {concat({of_sines, of_cosines}, 0)});
}

/// Makes one input's numbers as doubles, with a row for each number and a column for each sample.
class InputEncoder {
 public:
  InputEncoder(OnnxGraphBuilder& builder, RawColumns& raw, const InputSpec& input)
      : builder_(builder), raw_(raw), input_(input) {}

  OnnxValue encode(Columns columns) {
    if (flags_missing(input_)) return missing_flags(columns);
    OnnxValues parts;
    while (!columns.empty()) {
      // Neighbouring numbers share their steps.
      const size_t amounts = std::ranges::find_if_not(columns, is_amount) - columns.begin();
      const Columns next = columns.first(std::max<size_t>(amounts, 1));
      if (amounts > 0) {
        parts.push_back(numbers(next));
      } else {
        parts.push_back(next[0].kind == FittedColumn::Kind::date ? date(next[0])
                                                                 : category(next[0]));
      }
      for (const FittedColumn& column : next) element_ += encoded_width(input_, column);
      columns = columns.subspan(next.size());
    }
    return concat(parts, 0);
  }

 private:
  /// Along the input's last axis.
  int64_t place(int64_t ahead = 0) const {
    return (element_ + ahead) % (input_.shape.empty() ? 1 : input_.shape.back().size);
  }

  bool fills_missing() const {
    const Json& policy = input_["missing"];
    return policy != Json("error") && (!input_.is_target || policy == Json("fill"));
  }

  OnnxValue for_each_row(std::vector<double> values) const {
    return unsqueeze(Operand(std::move(values)).beside({&builder_}), 1);
  }

  static Texts complaints_of(Columns columns, std::string_view predicate) {
    Texts complaints;
    for (const FittedColumn& column : columns)
      complaints.push_back(complaint_of(column.name, predicate));
    return complaints;
  }

  OnnxValue missing_flags(Columns columns) {
    OnnxValues rows;
    for (const FittedColumn& column : columns) {
      rows.push_back(column.kind == FittedColumn::Kind::category
                         ? equal(raw_.codes(builder_, column), missing_code)
                         : call("IsNaN", {raw_.amounts(builder_, column)}));
    }
    return as_doubles(stack(rows));
  }

  OnnxValue filled(const OnnxValue& values, Columns columns) const {
    std::vector<double> fills;
    for (const FittedColumn& column : columns) fills.push_back(fills_missing() ? column.fill : NAN);
    OnnxValue result = where(call("IsNaN", {values}), for_each_row(fills), values);
    if (std::ranges::none_of(fills, [](double fill) { return std::isnan(fill); })) return result;
    return checked(result, call("IsNaN", {result}), complaints_of(columns, "is missing"));
  }

  /// Refuses what `InputSpec::fault` does.
  OnnxValue in_range(const OnnxValue& values, Columns columns) const {
    const bool is_real = input_.dtype == DType::float32;
    const double largest = is_real ? double{std::numeric_limits<float>::max()} : INT32_MAX;
    std::vector<double> lowest;
    std::vector<double> highest;
    for (int64_t ahead = 0; ahead < std::ssize(columns); ++ahead) {
      const std::optional<int64_t> count =
          input_.dtype == DType::boolean ? 2 : input_.index_count(place(ahead));
      lowest.push_back(count ? 0 : -largest);
      highest.push_back(count ? static_cast<double>(*count - 1) : largest);
    }
    OnnxValue faults = values < for_each_row(lowest) || values > for_each_row(highest);
    if (!is_real) faults = faults || call("Floor", {values}) < values;
    const std::string predicate = fmt::format("is not a {} number in the range of `{}`",
                                              is_real ? "finite" : "whole", input_.name);
    return checked(values, faults, complaints_of(columns, predicate));
  }

  OnnxValue numbers(Columns columns) {
    OnnxValues rows;
    for (const FittedColumn& column : columns) rows.push_back(raw_.amounts(builder_, column));
    builder_.path = input_.name;
    return in_range(filled(stack(rows), columns), columns);
  }

  OnnxValue date(const FittedColumn& column) {
    const OnnxValue days = unsqueeze(raw_.amounts(builder_, column), 0);
    const OnnxValue years = filled(days / days_in_a_year + years_since_2000(0), {&column, 1});
    const OnnxValue cycles = days / for_each_row({days_in_a_year, 7, 1});
    const OnnxValue angles = (cycles - call("Floor", {cycles})) * (2 * std::numbers::pi);
    const OnnxValue waves = take(sines_and_cosines(angles), Sizes{0, 3, 1, 4, 2, 5});
    return concat({years, where(call("IsNaN", {days}), 0.0, waves)}, 0);
  }

  /// Whether a missing or unseen category has a place: one-hot, or in a spare row of an embedding.
  bool has_unknown(const FittedColumn& column) const {
    const int64_t spare = column.first_index + std::ssize(column.categories);
    const bool has_row =
        input_.dtype == DType::int32 && spare < input_.index_count(place()).value_or(spare + 1);
    return !input_.is_target && input_["values"].is_null() &&
           (is_one_hot(input_, column) || has_row);
  }

  std::vector<double> given_values(const FittedColumn& column) const {
    std::vector<double> values;
    for (const std::string& name : column.categories) {
      const Json& value = input_["values"][name];
      if (!value.is_number()) {
        throw Error(fmt::format("`values` lacks `{}`, which the run was trained with", name),
                    input_["values"].span);
      }
      values.push_back(value.number());
    }
    return values;
  }

  OnnxValue one_hot(const OnnxValue& codes, const FittedColumn& column) const {
    const int64_t width = encoded_width(input_, column);
    OnnxValue hot = as_doubles(equal(unsqueeze(count_to(builder_.integers({width})), 1), codes));
    if (column.shares.empty()) return hot;
    std::vector<double> shares = column.shares;
    shares.resize(width);
    return where(codes < 0, for_each_row(shares), hot);
  }

  OnnxValue category(const FittedColumn& column) {
    OnnxValue codes = raw_.codes(builder_, column);
    if (!has_unknown(column)) {
      codes = checked(
          codes, codes < 0,
          {complaint_of(column.name, "is missing, or not among the categories of training")});
    } else if (!fills_missing()) {
      codes = checked(codes, equal(codes, missing_code), {complaint_of(column.name, "is missing")});
    }
    if (is_one_hot(input_, column)) return one_hot(codes, column);
    if (input_["values"].is_object()) return unsqueeze(look_up(given_values(column), codes), 0);
    const OnnxValue index = where(codes < 0, column.categories.size(), codes) + column.first_index;
    return unsqueeze(as_doubles(index), 0);
  }

  OnnxGraphBuilder& builder_;
  RawColumns& raw_;
  const InputSpec& input_;
  int64_t element_ = 0;  ///< The first of the input's numbers that the next column makes.
};

OnnxValue encoded_input(OnnxGraphBuilder& builder, RawColumns& raw, const InputSpec& input,
                        const FittedInput& fitted) {
  Sizes shape = sizes_of(input.shape);
  if (!input["ngrams"].is_null()) {
    const int64_t buckets = ngram_buckets(input);
    return as_doubles(
        ngram_rows(raw.texts(builder, input), input["ngrams"].integer(), buckets, shape[0]));
  }
  int64_t width = 0;
  for (const FittedColumn& column : fitted.columns) width += encoded_width(input, column);
  if (width != product(shape))
    throw input.mismatch(fmt::format("the columns of training make {} values", width), {});
  const OnnxValue numbers = InputEncoder(builder, raw, input).encode(fitted.columns);
  builder.path = input.name;
  shape.insert(shape.begin(), 0);
  return reshape(transpose(numbers, {1, 0}), shape);
}

}  // namespace

std::string obstacle_to_columns(const LoadedModel& loaded) {
  if (loaded.network().data["window"].is_object() || loaded.fitted().series)
    return "its samples are windows of a series, and not rows";
  const auto has_columns = [](const auto& entry) { return !entry.second.columns.empty(); };
  if (std::ranges::none_of(loaded.fitted().inputs, has_columns))
    return "it was not trained on a table";
  for (const InputSpec& input : fed_inputs(loaded)) {
    const Columns columns = loaded.fitted()[input.name].columns;
    if (!input["tokenizer"].is_null()) return fmt::format("`{}` needs a tokenizer", input.name);
    if (columns.empty() && input["ngrams"].is_null())
      return fmt::format("`{}` was not trained on columns", input.name);
    if (!columns.empty() && FittedColumn::is_media(columns[0].kind))
      return fmt::format("`{}` is read from files of images or sounds", input.name);
  }
  return {};
}

Object feed_from_columns(Surroundings& surroundings, const LoadedModel& loaded) {
  if (const std::string obstacle = obstacle_to_columns(loaded); !obstacle.empty()) {
    throw Error("the model cannot be exported to take raw columns, since " + obstacle, {},
                "export it in the form `tensors`");
  }
  const std::vector<InputSpec> inputs = fed_inputs(loaded);
  const auto raw =
      std::make_shared<RawColumns>(inputs, loaded.fitted(), loaded.network().data["table"],
                                   Dim(loaded.batch_size(), batch_name));
  for (const Member& column : raw->kinds()) surroundings.port_names.push_back(column.key);
  for (auto& entry : surroundings.input_units) entry.second.type = ElementType::float64;
  surroundings.feed = [inputs, raw, &loaded](OnnxGraphBuilder& builder, const Node& node) {
    const auto input = std::ranges::find(inputs, node.name(), &InputSpec::name);
    if (input == inputs.end()) throw Error(fmt::format("no column gives `{}`", node.name()));
    return encoded_input(builder, *raw, *input, loaded.fitted()[input->name]);
  };
  return raw->kinds();
}

}  // namespace dagweft::interop::exporter

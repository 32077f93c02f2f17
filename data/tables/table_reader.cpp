#include <dagweft/data/tables/table_reader.hpp>

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <dagweft/data/augment.hpp>
#include <dagweft/data/pixel_scale.hpp>
#include <dagweft/data/scaling.hpp>
#include <dagweft/data/split.hpp>
#include <dagweft/data/tables/categories.hpp>
#include <dagweft/data/tables/encoding.hpp>
#include <dagweft/data/tables/fit_columns.hpp>
#include <dagweft/data/tables/series_keys.hpp>
#include <dagweft/data/tables/text_columns.hpp>

namespace dagweft {
namespace {

using Kind = FittedColumn::Kind;

bool is_image_input(const FittedInput& fitted) { return fitted.columns[0].kind == Kind::image; }
bool is_media_input(const FittedInput& fitted) {
  return FittedColumn::is_media(fitted.columns[0].kind);
}

class TableReader final : public SourceReader {
 public:
  TableReader(const ReadJob& job, DataTable table, std::unique_ptr<MediaColumns> media)
      : job_(job), table_(std::move(table)), media_(std::move(media)) {
    choice_.require_fitted_columns();
    for (const InputSpec& input : job.inputs) {
      if (!input.is_wanted) continue;
      // Report a missing column first, since that is more helpful than a lack of rows.
      texts_.makes(input) ? texts_.columns_of(input) : choice_.of(input);
      if (job.drops_missing(input) && !job.settings["window"].is_object()) drop_rows(input);
    }
  }

  std::string name() const override { return table_.name; }
  int64_t rows() const override { return table_.rows(); }
  std::string place_of(int64_t row) const override { return table_.place_of(row); }

  std::vector<double> classes(const InputSpec& target) override {
    if (texts_.makes(target)) return {};
    const std::vector<TableColumn*> columns = choice_.of(target);
    if (columns.size() != 1) return {};
    FittedColumn column = before_fitting(target, 0, *columns[0]);
    if (column.kind != Kind::category && column.kind != Kind::number) return {};
    if (column.kind == Kind::category) column.categories = categories_in(*columns[0]).names;
    std::vector<double> labels = reader_.values_of(*columns[0], column).all();
    for (double& label : labels) label = std::isnan(label) ? -1 : label;
    const bool is_amount = column.kind == Kind::number && target.dtype == DType::float32;
    return is_amount && !are_binary(labels) ? std::vector<double>() : labels;
  }

  std::vector<bool> complete_rows(const InputSpec& input) override {
    if (texts_.makes(input)) return texts_.complete_rows(input);
    std::vector<bool> complete(rows(), true);
    const std::vector<TableColumn*> columns = choice_.of(input);
    for (size_t index = 0; index < columns.size(); ++index) {
      const ColumnValues values =
          reader_.values_of(*columns[index], before_fitting(input, index, *columns[index]));
      for (int64_t row = 0; row < rows(); ++row) {
        if (std::isnan(values[row])) complete[row] = false;
      }
    }
    return complete;
  }

  SeriesKeys series_keys() override { return read_series_keys(open_); }
  Amounts amounts(const InputSpec& input) override { return read_amounts(open_, input); }
  std::vector<double> groups_in(const Json& column) override { return read_groups(open_, column); }
  std::vector<double> times_in(const Json& column) override { return read_times(open_, column); }
  void fill_from(const std::function<std::vector<int64_t>()>& previous_rows) override {
    previous_rows_ = previous_rows();
  }

  std::vector<IdColumn> ids() override {
    std::vector<IdColumn> ids;
    const auto add = [&](std::string heading, const TableColumn& column) {
      const auto cells = std::make_shared<TableColumn>(column);
      ids.push_back({std::move(heading), [cells](int64_t row) { return cells->text_at(row); }});
    };
    for (const std::string& name : names_in_lists(table_, job_.request->id_columns))
      add(name, choice_.named(name));
    if (ids.empty() && table_.is_folder) add("file", table_.columns[0]);
    return ids;
  }

  void fit(const InputSpec& input, Rows rows, Fitted& fitted) override {
    if (texts_.makes(input)) return;
    const FittedInput& inherited = job_.inherited(input);
    const bool has_same_columns = choice_.has_fitted_columns(input);
    FittedInput& learnt = fitted.inputs[input.name] =
        has_same_columns ? inherit_columns(open_, input, rows) : fit_columns(open_, input, rows);
    if (learnt.classes.empty() && inherited.columns.empty()) learnt.classes = inherited.classes;
    learnt.pixels = is_image_input(learnt) || inherited.pixels;
    if (is_media_input(learnt))
      media_for(input).fit(input, table_, *choice_.of(input)[0], rows, learnt);
    learnt.range = inherited.range;
    learnt.unknown_rate = unknown_rate_of(input, learnt);
    // The stored scaling does not apply to columns other than those that the weights were trained
    // on.
    const bool keeps_scaling = has_same_columns || inherited.columns.empty() || inherited.pixels ||
                               inherited.sample_rate > 0;
    if (!keeps_scaling) {
      job_.note(fmt::format("the weights were trained on other columns for `{}`", input.name));
    }
    if (keeps_scaling && input.takes_scaling_of(inherited)) {
      learnt.scaling = inherited.scaling;
    } else if (has_same_columns || learnt.scaling.empty()) {
      const auto read = [&](const Scaling& first) {
        return with_scaling(input, learnt, first, fitted.sizes);
      };
      learnt.scaling =
          fit_scaling(input, read, {.pixels = learnt.pixels}, rows, job_.request->threads);
    }
  }

  SharedSamples samples(const InputSpec& input, const Fitted& fitted,
                        DimensionSizes& sizes) override {
    if (texts_.makes(input)) return texts_.samples(input);
    const FittedInput& stored = fitted[input.name];
    std::optional<FittedInput> of_arrays;
    if (stored.columns.empty())
      of_arrays.emplace(stored).columns = columns_as_arrays(input, stored);
    const FittedInput& learnt = of_arrays ? *of_arrays : stored;
    if (is_image_input(learnt)) {
      require_scale_of_images(name(), input, learnt);
    } else if (learnt.pixels) {
      require_scale_of_pixels(name(), input, range_of(*unscaled(input, learnt, sizes), rows()));
    }
    return with_scaling(input, learnt, learnt.scaling, sizes);
  }

 private:
  /// As much as is needed to tell which cells are missing.
  FittedColumn before_fitting(const InputSpec& input, size_t index, TableColumn& column) const {
    const std::vector<FittedColumn>& fitted = choice_.fitted_columns(input);
    if (index < fitted.size()) return fitted[index];
    FittedColumn made{column.name, reader_.kind_of(input, column)};
    if (made.kind != Kind::category && !FittedColumn::is_media(made.kind)) return made;
    made.categories = input.stated_categories();
    if (made.categories.empty()) made.categories = categories_in(column).names;
    return made;
  }

  void drop_rows(const InputSpec& input) {
    const std::vector<bool> kept = complete_rows(input);
    const auto first = std::find(kept.begin(), kept.end(), false);
    if (first == kept.end()) return;
    job_.note(
        fmt::format("{}: left out {} of {} rows, in which `{}` is missing; the first is row {}",
                    name(), std::count(first, kept.end(), false), rows(), input.name,
                    table_.row_numbers[first - kept.begin()]));
    table_.keep_rows(kept);
  }

  /// For a model that was trained on arrays, whose columns are therefore taken in order.
  std::vector<FittedColumn> columns_as_arrays(const InputSpec& input,
                                              const FittedInput& learnt) const {
    std::vector<FittedColumn> columns;
    for (const TableColumn* column : choice_.of(input)) {
      FittedColumn made{.name = column->name, .kind = survey_column(*column).kind(), .fill = NAN};
      if (made.kind != Kind::number && !learnt.classes.empty()) {
        made = {.name = column->name, .kind = Kind::category, .categories = learnt.classes};
      } else if (!FittedColumn::is_media(made.kind)) {
        made.kind = Kind::number;
      }
      columns.push_back(std::move(made));
    }
    return columns;
  }

  /// Scales the cells while they are still doubles, which is more exact than scaling the float32
  /// samples.
  SharedSamples with_scaling(const InputSpec& input, const FittedInput& learnt,
                             const Scaling& scaling, DimensionSizes& sizes) {
    const bool is_by_column = input.standardized() && input.shape.size() < 2;
    if (!scaling.empty() && (is_by_column || scaling.needs_doubles()) && !is_media_input(learnt) &&
        scales_only_amounts(input, learnt, scaling)) {
      return encoded(input, learnt, scaling, sizes);
    }
    return scaled(unscaled(input, learnt, sizes), scaling);
  }

  MediaColumns& media_for(const InputSpec& input) const {
    if (media_) return *media_;
    throw Error(
        Code::unsuited_model,
        fmt::format("`{}` is made of image or sound files, which this library does not decode",
                    input.name),
        input.span, "decode them, and pass arrays");
  }

  /// Made once, since fitting may need them too.
  SharedSamples unscaled(const InputSpec& input, const FittedInput& learnt, DimensionSizes& sizes) {
    SharedSamples& made = made_[input.name];
    if (made) return made;
    if (!is_media_input(learnt)) return made = encoded(input, learnt, {}, sizes);
    return made = media_for(input).samples(input, table_, *choice_.of(input)[0], learnt, sizes);
  }

  SharedSamples encoded(const InputSpec& input, const FittedInput& learnt, const Scaling& scaling,
                        DimensionSizes& sizes) {
    const Sizes shape = matched_shape(input, learnt, sizes);
    const std::vector<TableColumn*> columns = choice_.of(input);
    if (columns.size() != learnt.columns.size()) {
      throw input.mismatch(
          fmt::format("{} does not hold the columns that it was trained on", name()), {});
    }
    const std::vector<ColumnValues> values = reader_.values_of(columns, learnt.columns);
    const Encoding encoding{job_, table_, input, learnt, scaling, previous_rows_};
    return augmented(input, encode_columns(encoding, values, shape), shape);
  }

  Sizes matched_shape(const InputSpec& input, const FittedInput& learnt,
                      DimensionSizes& sizes) const {
    int64_t width = 0;
    for (const FittedColumn& column : learnt.columns) width += encoded_width(input, column);
    if (const std::optional<Sizes> shape = input.match({width}, sizes)) return *shape;
    std::vector<std::string> names;
    std::vector<std::string> wide;
    for (const FittedColumn& column : learnt.columns) {
      const int64_t made = encoded_width(input, column);
      names.push_back(column.name);
      if (made == 1) continue;
      const bool is_date = column.kind == Kind::date;
      wide.push_back(fmt::format(
          "`{}` makes {}: {}", column.name, made,
          is_date ? "it holds dates" : "one each for " + listed_names(column.categories)));
    }
    std::string found =
        fmt::format("{} gives it {} column{}", name(), names.size(), names.size() == 1 ? "" : "s");
    if (width != std::ssize(names)) found += fmt::format(", which make {} values", width);
    Diagnostics diagnostics = input.mismatch(found, sizes).diagnostics();
    const bool is_flat = input.shape.size() == 1 && !job_.settings["window"].is_object();
    if (is_flat)
      diagnostics[0].help = fmt::format(R"(to take them all, make its shape ["batch", {}])", width);
    diagnostics[0].notes.push_back("the columns are " + listed_names(names));
    diagnostics[0].notes.insert(diagnostics[0].notes.end(), wide.begin(), wide.end());
    throw Error(std::move(diagnostics));
  }

  const ReadJob& job_;
  DataTable table_;
  std::unique_ptr<MediaColumns> media_;
  ColumnChoice choice_{job_, table_};
  ColumnReader reader_{job_, table_, choice_};
  OpenTable open_{job_, table_, choice_, reader_};
  TextColumns texts_{job_, table_, choice_};
  std::vector<int64_t> previous_rows_;
  std::map<std::string, SharedSamples> made_;
};

}  // namespace

std::unique_ptr<SourceReader> table_reader(const ReadJob& job, DataTable table,
                                           std::unique_ptr<MediaColumns> media) {
  return std::make_unique<TableReader>(job, std::move(table), std::move(media));
}

}  // namespace dagweft

#include <dagweft/data/tables/table_reader.hpp>

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <dagweft/data/images/augment.hpp>
#include <dagweft/data/images/folder.hpp>
#include <dagweft/data/images/image_samples.hpp>
#include <dagweft/data/scaling.hpp>
#include <dagweft/data/split.hpp>
#include <dagweft/data/tables/encoding.hpp>
#include <dagweft/data/tables/fit_columns.hpp>

namespace dagweft {
namespace {

bool is_image_input(const FittedInput& fitted) {
  return fitted.columns[0].kind == FittedColumn::Kind::image;
}

class TableReader final : public SourceReader {
 public:
  TableReader(const ReadJob& job, DataTable table) : job_(job), table_(std::move(table)) {
    choice_.require_fitted_columns();
    for (const InputSpec& input : job.inputs) {
      if (!input.is_wanted) continue;
      // A column that is not there is a better thing to be told than a lack of rows.
      const std::vector<TableColumn*> columns = choice_.of(input);
      if (job.request->targets && input["missing"] == Json("drop"))
        drop_incomplete_rows(input, columns);
    }
  }

  std::string name() const override { return table_.name; }
  int64_t rows() const override { return table_.rows(); }

  std::vector<double> classes(const InputSpec& target) override {
    const std::vector<TableColumn*> columns = choice_.of(target);
    if (columns.size() != 1) return {};
    const FittedColumn::Kind kind = fitter_.kind_of(target, *columns[0]);
    if (kind != FittedColumn::Kind::category && kind != FittedColumn::Kind::number) return {};
    std::vector<double> labels = keys_of(*columns[0], kind);
    for (double& label : labels) label = std::isnan(label) ? -1 : label;
    const bool is_amount = kind == FittedColumn::Kind::number && target.dtype == DType::float32;
    return is_amount && !are_binary(labels) ? std::vector<double>() : labels;
  }

  std::vector<double> sort_keys(const Json& setting) override {
    TableColumn& column = choice_.named(setting.text(), setting.span);
    std::vector<double> keys = keys_of(column, survey_column(column).kind());
    const auto gap = std::ranges::find_if(keys, [](double key) { return std::isnan(key); });
    if (gap == keys.end()) return keys;
    throw table_.cell_error(column, gap - keys.begin(), "does not say where its row belongs");
  }

  std::function<std::string(int64_t)> ids() const override {
    const std::string& name = job_.request->id_column;
    if (name.empty() && !table_.is_image_folder) return nullptr;
    const auto column =
        std::make_shared<TableColumn>(name.empty() ? table_.columns[0] : choice_.named(name));
    return [column](int64_t row) { return column->text_at(row); };
  }

  void fit(const InputSpec& input, Rows rows, Fitted& fitted) override {
    FittedInput& learnt = fitted.inputs[input.name] = fitter_.fit(input, rows);
    fitted.date_order = fitter_.date_order();
    learnt.pixels = is_image_input(learnt);
    if (learnt.pixels) learnt.classes = setting_texts(input["classes"]);
    learnt.mask = learnt.pixels && are_binary_masks(input, images_of(input), job_.request->threads);
    if (!learnt.scaling.empty()) return;
    learnt.scaling = fit_scaling(input, *unscaled(input, learnt, fitted.sizes), learnt.pixels, rows,
                                 job_.request->threads);
  }

  SharedSamples samples(const InputSpec& input, const Fitted& fitted,
                        DimensionSizes& sizes) override {
    FittedInput learnt = fitted[input.name];
    if (learnt.columns.empty()) learnt.columns = columns_in_place_of_array(input, learnt);
    const SharedSamples plain = unscaled(input, learnt, sizes);
    return is_scaled_by_column(input) ? plain : scaled(plain, learnt.scaling);
  }

 private:
  void drop_incomplete_rows(const InputSpec& input, const std::vector<TableColumn*>& columns) {
    std::vector<bool> kept(rows(), true);
    for (TableColumn* column : columns) {
      const std::vector<double> keys = keys_of(*column, fitter_.kind_of(input, *column));
      for (int64_t row = 0; row < rows(); ++row) kept[row] = kept[row] && !std::isnan(keys[row]);
    }
    const auto first = std::find(kept.begin(), kept.end(), false);
    if (first == kept.end()) return;
    job_.note(
        fmt::format("{}: left out {} of {} rows, in which `{}` is missing; the first is row {}",
                    name(), std::count(first, kept.end(), false), rows(), input.name,
                    table_.row_numbers[first - kept.begin()]));
    table_.keep_rows(kept);
  }

  std::vector<double> keys_of(TableColumn& column, FittedColumn::Kind kind) {
    FittedColumn whole{.kind = kind};
    if (kind == FittedColumn::Kind::category || kind == FittedColumn::Kind::image) {
      whole.categories = categories_in(column);
    }
    const ColumnValues values = fitter_.values_of(column, whole);
    std::vector<double> keys(rows());
    for (int64_t row = 0; row < rows(); ++row) keys[row] = values[row];
    return keys;
  }

  /// For a model that was trained on arrays, whose columns are therefore taken in order.
  std::vector<FittedColumn> columns_in_place_of_array(const InputSpec& input,
                                                      const FittedInput& learnt) const {
    std::vector<FittedColumn> columns;
    for (const TableColumn* column : choice_.of(input)) {
      FittedColumn made{.name = column->name, .kind = survey_column(*column).kind(), .fill = NAN};
      if (made.kind != FittedColumn::Kind::number && !learnt.classes.empty()) {
        made = {column->name, FittedColumn::Kind::category, learnt.classes};
      } else if (made.kind != FittedColumn::Kind::image) {
        made.kind = FittedColumn::Kind::number;
      }
      columns.push_back(std::move(made));
    }
    return columns;
  }

  const std::vector<std::string>& images_of(const InputSpec& input) {
    std::vector<std::string>& files = images_[input.name];
    if (files.empty()) files = image_files(table_, *choice_.of(input)[0], job_.request->threads);
    return files;
  }

  /// Made once, since fitting may need them too.
  SharedSamples unscaled(const InputSpec& input, const FittedInput& learnt, DimensionSizes& sizes) {
    SharedSamples& made = made_[input.name];
    if (made) return made;
    const std::vector<TableColumn*> columns = choice_.of(input);
    if (is_image_input(learnt))
      return made = image_samples(job_, input, learnt, images_of(input), sizes);
    const Sizes shape = matched_shape(input, learnt, sizes);
    std::vector<ColumnValues> values;
    values.reserve(columns.size());
    for (TableColumn* column : columns) {
      values.push_back(fitter_.values_of(*column, learnt.columns[values.size()]));
    }
    return made =
               augmented(input, encode_columns(job_, table_, input, learnt, values, shape), shape);
  }

  Sizes matched_shape(const InputSpec& input, const FittedInput& learnt,
                      DimensionSizes& sizes) const {
    int64_t width = 0;
    std::vector<std::string> names;
    std::vector<std::string> wide;
    for (const FittedColumn& column : learnt.columns) {
      const int64_t made = encoded_width(input, column);
      width += made;
      names.push_back(column.name);
      if (made == 1) continue;
      const bool is_date = column.kind == FittedColumn::Kind::date;
      wide.push_back(fmt::format(
          "`{}` makes {}: {}", column.name, made,
          is_date ? "it holds dates" : "one each for " + listed_names(column.categories)));
    }
    if (const std::optional<Sizes> shape = input.match({width}, sizes)) return *shape;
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
  ColumnChoice choice_{job_, table_};
  ColumnFitter fitter_{job_, table_, choice_};
  std::map<std::string, SharedSamples> made_;
  std::map<std::string, std::vector<std::string>> images_;
};

}  // namespace

std::unique_ptr<SourceReader> table_reader(const ReadJob& job, DataTable table) {
  return std::make_unique<TableReader>(job, std::move(table));
}

}  // namespace dagweft

#include <dagweft/data/tables/unseen_categories.hpp>

#include <algorithm>
#include <bit>

#include <dagweft/data/tables/column_places.hpp>
#include <dagweft/data/tables/encoding.hpp>

namespace dagweft {
namespace {

/// Which category a row of encoded numbers has in that column, if it has a known one.
std::optional<size_t> category_in(const int32_t* row, const UnseenCategories& column,
                                  int64_t first_index) {
  const int32_t* const first = row + column.element;
  const int64_t count = std::ssize(column.is_unseen);
  const int64_t index = column.unknown.empty()
                            ? *first - first_index
                            : std::find(first, first + count, std::bit_cast<int32_t>(1.0F)) - first;
  return index >= 0 && index < count ? std::optional<size_t>(index) : std::nullopt;
}

class SamplesWithUnknowns final : public DerivedSamples {
 public:
  SamplesWithUnknowns(SharedSamples from, const FittedInput& fitted, int64_t width,
                      std::vector<UnseenCategories> unseen)
      : DerivedSamples(std::move(from)), width_(width), unseen_(std::move(unseen)) {
    for (const FittedColumn& column : fitted.columns) first_indices_.push_back(column.first_index);
  }

  void read(Rows rows, void* destination, AugmentationKey key) const override {
    inner().read(rows, destination, key);
    auto* row = static_cast<int32_t*>(destination);
    for (const int32_t* const end = row + size_of_rows(rows); row < end; row += width_) {
      for (const UnseenCategories& column : unseen_) make_unknown(row, column);
    }
  }

 private:
  void make_unknown(int32_t* row, const UnseenCategories& column) const {
    const int64_t first_index = first_indices_[column.column];
    const std::optional<size_t> category = category_in(row, column, first_index);
    if (!category || !column.is_unseen[*category]) return;
    if (column.unknown.empty())
      row[column.element] = static_cast<int32_t>(first_index + std::ssize(column.is_unseen));
    std::ranges::transform(column.unknown, row + column.element,
                           [](float share) { return std::bit_cast<int32_t>(share); });
  }

  int64_t width_;
  std::vector<UnseenCategories> unseen_;
  std::vector<int64_t> first_indices_;
};

/// The columns that can say that a category is unknown, with all of theirs marked as unseen.
std::vector<UnseenCategories> columns_with_unknowns(const InputSpec& input,
                                                    const FittedInput& fitted) {
  if (input.is_target || input["values"].is_object()) return {};
  if (!fitted.scaling.empty() && !scales_only_amounts(input, fitted, fitted.scaling)) return {};
  std::vector<UnseenCategories> columns;
  int64_t element = 0;
  for (size_t place = 0; place < fitted.columns.size();
       element += encoded_width(input, fitted.columns[place++])) {
    const FittedColumn& column = fitted.columns[place];
    const int64_t count = std::ssize(column.categories);
    const bool has_spare_row = input.dtype == DType::int32 &&
                               column.first_index + count < input.index_count(element).value_or(0);
    if (count == 0 || (!has_spare_row && !is_one_hot(input, column))) continue;
    columns.push_back({place, element, std::vector<bool>(count, true),
                       std::vector<float>(has_spare_row ? 0 : count)});
  }
  return columns;
}

/// An unknown category is a mixture of the ones that were trained on.
void mix_unknown(const std::vector<double>& shares, UnseenCategories& column) {
  double total = 0;
  for (size_t at = 0; at < shares.size(); ++at) total += column.is_unseen[at] ? 0 : shares[at];
  for (size_t at = 0; at < std::min(shares.size(), column.unknown.size()) && total > 0; ++at) {
    column.unknown[at] = column.is_unseen[at] ? 0 : static_cast<float>(shares[at] / total);
  }
}

}  // namespace

std::vector<UnseenCategories> find_unseen_categories(const InputSpec& input,
                                                     const FittedInput& fitted,
                                                     const Samples& samples, Rows training) {
  std::vector<UnseenCategories> columns = columns_with_unknowns(input, fitted);
  if (columns.empty()) return {};
  const int64_t width = std::ssize(columns_of_places(input, fitted));
  std::vector<int64_t> left;
  left.reserve(columns.size());
  for (const UnseenCategories& column : columns) left.push_back(std::ssize(column.is_unseen));
  std::vector<int32_t> values(samples.size());
  for (size_t at = 0; at < training.size() && std::ranges::max(left) > 0; ++at) {
    samples.read(training.subspan(at, 1), values.data(), {});
    for (int64_t first = 0; first < samples.size_of_row(training[at]); first += width) {
      for (size_t place = 0; place < columns.size(); ++place) {
        UnseenCategories& column = columns[place];
        if (left[place] == 0) continue;
        const std::optional<size_t> category =
            category_in(&values[first], column, fitted.columns[column.column].first_index);
        if (!category || !column.is_unseen[*category]) continue;
        column.is_unseen[*category] = false;
        --left[place];
      }
    }
  }
  std::erase_if(columns, [](const UnseenCategories& column) {
    return std::ranges::count(column.is_unseen, true) == 0;
  });
  for (UnseenCategories& column : columns)
    mix_unknown(fitted.columns[column.column].shares, column);
  return columns;
}

SharedSamples with_unseen_as_unknown(const InputSpec& input, const FittedInput& fitted,
                                     SharedSamples samples, std::vector<UnseenCategories> unseen) {
  return std::make_shared<SamplesWithUnknowns>(
      std::move(samples), fitted, std::ssize(columns_of_places(input, fitted)), std::move(unseen));
}

}  // namespace dagweft

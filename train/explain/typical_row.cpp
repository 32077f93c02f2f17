#include <dagweft/train/explain/typical_row.hpp>

#include <algorithm>
#include <cmath>
#include <set>

#include <dagweft/ir/model/sections.hpp>
#include <dagweft/support/random.hpp>

namespace dagweft {
namespace {

constexpr int64_t most_compared_cells = 1000;
/// Every training reads them, so they are few.
constexpr int64_t most_read_elements = 1 << 18;

/// The cells of one feature, each with the values that it gives one step of an input.
struct FeatureCells {
  size_t width;
  std::vector<double> values;

  size_t size() const { return values.size() / width; }
  std::vector<double> operator[](size_t cell) const {
    const std::span own = std::span(values).subspan(cell * width, width);
    return {own.begin(), own.end()};
  }
};

template <class T>
T commonest_of(const std::vector<T>& values) {
  std::map<T, int64_t> counts;
  for (const T& value : values) ++counts[value];
  return std::ranges::max_element(counts, {}, &std::pair<const T, int64_t>::second)->first;
}

/// Medians alone could make a cell that no row has, such as a date that is on no day of the week.
std::vector<double> nearest_to_median(const FeatureCells& cells) {
  std::vector<double> distances(cells.size());
  std::vector<double> values(cells.size());
  const auto median = values.begin() + std::ssize(values) / 2;
  for (size_t place = 0; place < cells.width; ++place) {
    const auto value_in = [&](size_t cell) { return cells.values[cell * cells.width + place]; };
    for (size_t cell = 0; cell < values.size(); ++cell) values[cell] = value_in(cell);
    std::ranges::nth_element(values, median);
    for (size_t cell = 0; cell < values.size(); ++cell)
      distances[cell] += std::abs(value_in(cell) - *median);
  }
  return cells[std::ranges::min_element(distances) - distances.begin()];
}

/// The real text whose set of n-grams is nearest to the mean set. A model may predict anything for
/// an empty or a made-up text, since it has seen none.
std::vector<double> most_ordinary_text(const FeatureCells& cells) {
  std::vector<std::set<double>> texts(cells.size());
  std::map<double, double> shares;
  for (size_t cell = 0; cell < cells.size(); ++cell) {
    for (const double ngram : cells[cell]) {
      if (texts[cell].insert(ngram).second) shares[ngram] += 1.0 / cells.size();
    }
  }
  // The squared distance, less a constant.
  std::vector<double> distances(cells.size());
  for (size_t cell = 0; cell < cells.size(); ++cell) {
    for (const double ngram : texts[cell]) distances[cell] += 1 - 2 * shares[ngram];
  }
  return cells[std::ranges::min_element(distances) - distances.begin()];
}

std::vector<double> typical_cell(const FeatureCells& cells, const Feature& feature, DType dtype) {
  if (!feature.is_category) return nearest_to_median(cells);
  if (cells.width == 1) return {commonest_of(cells.values)};
  if (dtype != DType::float32) return most_ordinary_text(cells);
  std::vector<std::vector<double>> one_hot(cells.size());
  for (size_t cell = 0; cell < cells.size(); ++cell) one_hot[cell] = cells[cell];
  return commonest_of(one_hot);
}

std::vector<double> typical_step(const Features& features, size_t index, const HeldRows& rows) {
  const FeatureInput& input = features.inputs[index];
  std::map<size_t, Sizes> places_by_owner;
  for (int64_t place = 0; place < input.places(); ++place)
    places_by_owner[input.owners[place]].push_back(place);
  // For each compared cell, its row and the first element of its step.
  const int64_t steps = input.width / input.places();
  std::vector<std::pair<int64_t, int64_t>> starts(
      std::min(rows.size() * steps, most_compared_cells));
  for (size_t cell = 0; cell < starts.size(); ++cell)
    starts[cell] = {cell % rows.size(), input.element_at(derive_key(0, cell) % steps, 0)};

  std::vector<double> values(input.places());
  for (const auto& [owner, places] : places_by_owner) {
    FeatureCells cells{places.size()};
    cells.values.reserve(starts.size() * cells.width);
    for (const auto& [row, first] : starts) {
      for (const int64_t place : places) {
        const double value = rows.value(index, row, first + place * input.run);
        cells.values.push_back(std::isfinite(value) ? value : 0);
      }
    }
    const std::vector<double> chosen = typical_cell(cells, features.all[owner], input.dtype);
    for (size_t at = 0; at < places.size(); ++at) values[places[at]] = chosen[at];
  }
  return values;
}

}  // namespace

Json typical_row(const Features& features, const Dataset& data) {
  const int64_t count =
      std::clamp<int64_t>(most_read_elements / features.width(), 16, most_compared_cells);
  const HeldRows rows(features, data, draw_samples(data, features, count, 0));
  Object typical;
  for (size_t index = 0; index < features.inputs.size(); ++index)
    typical.set(features.inputs[index].name, typical_step(features, index, rows));
  return typical;
}

Json typical_row(const LoadedModel& loaded, const Dataset& training) try {
  if (!training.varying().empty()) return {};
  return typical_row(features_of(loaded.network(), loaded.fitted(), training.sizes()), training);
} catch (const Error&) {
  return {};  // Explaining the model gives the reason.
}

bool is_row_of(const Features& features, const Json& row) {
  return std::ranges::all_of(features.inputs, [&](const FeatureInput& input) {
    const std::span<const Json> values = items_of(row[input.name]);
    return std::ssize(values) == input.places() && std::ranges::all_of(values, &Json::is_number);
  });
}

}  // namespace dagweft

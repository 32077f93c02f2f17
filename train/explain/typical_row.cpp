#include <dagweft/train/explain/typical_row.hpp>

#include <algorithm>
#include <cmath>

#include <dagweft/ir/model/sections.hpp>
#include <dagweft/support/random.hpp>

namespace dagweft {
namespace {

constexpr int64_t most_compared_cells = 1000;
/// Every training reads them, so they are few.
constexpr int64_t most_read_elements = 1 << 20;

/// The values that one feature gives one step of an input.
using FeatureCell = std::vector<double>;

template <class T>
T commonest_of(const std::vector<T>& values) {
  std::map<T, int64_t> counts;
  for (const T& value : values) ++counts[value];
  return std::ranges::max_element(counts, {}, &std::pair<const T, int64_t>::second)->first;
}

/// Medians alone could make a cell that no row has, such as a date that is on no day of the week.
FeatureCell nearest_to_median(const std::vector<FeatureCell>& cells) {
  FeatureCell median(cells[0].size());
  std::vector<double> values(cells.size());
  for (size_t place = 0; place < median.size(); ++place) {
    for (size_t cell = 0; cell < cells.size(); ++cell) values[cell] = cells[cell][place];
    const auto middle = values.begin() + std::ssize(values) / 2;
    std::ranges::nth_element(values, middle);
    median[place] = *middle;
  }
  return *std::ranges::min_element(cells, {}, [&](const FeatureCell& cell) {
    double distance = 0;
    for (size_t place = 0; place < cell.size(); ++place)
      distance += std::abs(cell[place] - median[place]);
    return distance;
  });
}

/// Several indices in one cell are the words of a text. Their commonest is padding, so the typical
/// text is an empty one, and not whichever happens to repeat.
FeatureCell typical_cell(std::vector<FeatureCell> cells, const Feature& feature, DType dtype) {
  const size_t places = cells[0].size();
  // A series may have NaN where it has no value.
  std::erase_if(cells, [](const FeatureCell& cell) { return !std::isfinite(cell[0]); });
  if (cells.empty()) return FeatureCell(places);
  if (!feature.is_category) return nearest_to_median(cells);
  if (dtype == DType::float32) return commonest_of(cells);
  std::vector<double> indices;
  for (const FeatureCell& cell : cells) indices.insert(indices.end(), cell.begin(), cell.end());
  FeatureCell typical(places, commonest_of(indices));
  return typical;
}

std::vector<double> typical_step(const Features& features, size_t index, const HeldRows& rows) {
  const FeatureInput& input = features.inputs[index];
  std::map<size_t, Sizes> places_by_owner;
  for (int64_t place = 0; place < input.places(); ++place)
    places_by_owner[input.owners[place]].push_back(place);
  const int64_t steps = input.width / input.places();
  std::vector<double> values(input.places());
  for (const auto& [owner, places] : places_by_owner) {
    std::vector<FeatureCell> cells(std::min(rows.size() * steps, most_compared_cells));
    for (size_t cell = 0; cell < cells.size(); ++cell) {
      const auto step = static_cast<int64_t>(derive_key(0, cell) % steps);
      cells[cell].reserve(places.size());
      for (const int64_t place : places)
        cells[cell].push_back(rows.value(index, cell % rows.size(), input.element_at(step, place)));
    }
    const FeatureCell chosen = typical_cell(std::move(cells), features.all[owner], input.dtype);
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

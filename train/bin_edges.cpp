#include <dagweft/train/bin_edges.hpp>

#include <algorithm>
#include <cmath>

#include <dagweft/data/shuffle.hpp>

namespace dagweft {
namespace {

/// The quantiles of more rows would hardly differ.
constexpr int64_t most_sorted_rows = 20'000;

/// `count` values at even steps through the list, interpolated or else rounded to its items.
std::vector<float> evenly_through(const std::vector<float>& sorted, int64_t count,
                                  bool interpolates) {
  std::vector<float> picked;
  for (int64_t step = 0; step < count; ++step) {
    const double place =
        static_cast<double>(step * (std::ssize(sorted) - 1)) / static_cast<double>(count - 1);
    const double share = place - std::floor(place);
    picked.push_back(std::lerp(sorted[static_cast<size_t>(place)],
                               sorted[static_cast<size_t>(std::ceil(place))],
                               static_cast<float>(interpolates ? share : std::round(share))));
  }
  return picked;
}

std::vector<float> distinct_values(std::vector<float> values) {
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

/// For each feature, its least and greatest value, and then its values in a sample of the rows.
std::vector<std::vector<float>> sample_features(const Dataset& rows, const std::string& input,
                                                int64_t features) {
  constexpr int64_t rows_at_once = 1024;
  const std::vector<int64_t> order = shuffled(rows.size(), 0);
  std::vector<std::vector<float>> samples(features, {INFINITY, -INFINITY});
  std::vector<float> part(rows_at_once * features);
  for (int64_t first = 0; first < rows.size(); first += rows_at_once) {
    const int64_t count = std::min(rows_at_once, rows.size() - first);
    rows.read(input, std::span(order).subspan(first, count), part.data());
    for (int64_t at = 0; at < count * features; ++at) {
      std::vector<float>& sample = samples[at % features];
      sample[0] = std::min(sample[0], part[at]);
      sample[1] = std::max(sample[1], part[at]);
      if (first < most_sorted_rows && !std::isnan(part[at])) sample.push_back(part[at]);
    }
  }
  return samples;
}

void fit_layer(LoadedModel& loaded, const LayerInstance& layer, const Dataset& rows,
               const std::string& input) {
  const Graph& graph = loaded.network().graph;
  const std::string& edges_name = graph.producer(layer.variables[0]).name();
  const std::string& range_name = graph.producer(layer.variables[1]).name();
  Array edges = loaded.read(edges_name);
  Array range = loaded.read(range_name);
  const bool is_new = std::ranges::count(edges.floats(), 0.0F) == edges.size();
  if (!is_new && layer.frozen) return;
  const int64_t features = edges.shape()[0];
  const int64_t count = edges.shape()[1];
  std::vector<std::vector<float>> samples = sample_features(rows, input, features);
  for (int64_t feature = 0; feature < features; ++feature) {
    std::vector<float>& sample = samples[feature];
    if (sample[0] > sample[1]) continue;
    float& least = range.floats()[feature];
    float& greatest = range.floats()[features + feature];
    least = is_new ? sample[0] : std::min(least, sample[0]);
    greatest = is_new ? sample[1] : std::max(greatest, sample[1]);
    if (is_new)
      std::ranges::copy(quantile_edges(std::move(sample), count - 1),
                        &edges.floats()[feature * count]);
  }
  loaded.write(edges_name, std::move(edges));
  loaded.write(range_name, std::move(range));
}

}  // namespace

std::vector<float> quantile_edges(std::vector<float> values, int64_t bins) {
  std::ranges::sort(values);
  std::vector<float> edges = distinct_values(evenly_through(values, bins + 1, false));
  if (std::ssize(edges) * 2 < bins) {
    const std::vector<float> rarer =
        evenly_through(distinct_values(std::move(values)), bins + 2 - std::ssize(edges), false);
    edges.insert(edges.end(), rarer.begin(), rarer.end());
    edges = distinct_values(std::move(edges));
  }
  return evenly_through(edges, bins + 1, true);
}

void fit_bin_edges(LoadedModel& loaded, const Dataset& rows) {
  const Network& network = loaded.network();
  for (const LayerInstance& part : network.parts) {
    if (!part.origin->is(OpId::quantile_bins) || part.variables.empty()) continue;
    const Value operand = network.parts[part.inputs[0].part].outputs[part.inputs[0].output];
    const std::string input = input_behind(network.graph, operand);
    if (rows.has(input)) fit_layer(loaded, part, rows, input);
  }
}

}  // namespace dagweft

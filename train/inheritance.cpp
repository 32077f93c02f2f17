#include <dagweft/train/inheritance.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

#include <dagweft/data/input_uses.hpp>
#include <dagweft/data/tables/encoding.hpp>

namespace dagweft {
namespace {

/// Finds the weights that lie nearest to an input.
class WeightSearch {
 public:
  explicit WeightSearch(const Graph& graph)
      : graph_(graph), has_data_(graph.nodes().size()), has_weights_(graph.nodes().size()) {
    for (size_t position = 0; position < has_data_.size(); ++position) {
      const Node& node = graph.nodes()[position];
      has_data_[position] = node.is(OpId::input) || reads(node, has_data_);
      has_weights_[position] = node.is(OpId::variable) || reads(node, has_weights_);
    }
  }

  std::vector<std::string> nearest_to(const InputSpec& input) const {
    std::vector<bool> carries_input(has_data_.size());
    std::vector<bool> is_met(has_data_.size());
    for (size_t position = 0; position < is_met.size(); ++position) {
      const Node& node = graph_.nodes()[position];
      const bool is_input = node.is(OpId::input) && node.name() == input.name;
      if (!is_input && !reads(node, carries_input)) continue;
      // A feature meets weights in a layer, and a target meets their result in a loss.
      const bool meets = input.is_target ? has_weights_[position] : is_layer(node);
      (meets ? is_met : carries_input)[position] = true;
    }
    return last_weights_behind(std::move(is_met));
  }

 private:
  bool reads(const Node& node, const std::vector<bool>& marks) const {
    return std::ranges::any_of(node.inputs, [&](Value x) { return marks[graph_.position(x)]; });
  }
  bool is_weight(Value value) const {
    return has_weights_[graph_.position(value)] && !has_data_[graph_.position(value)];
  }
  bool is_layer(const Node& node) const {
    return std::ranges::any_of(node.inputs, [&](Value x) { return is_weight(x); });
  }

  std::vector<std::string> last_weights_behind(std::vector<bool> is_reached) const {
    std::vector<std::string> weights;
    for (size_t position = is_reached.size(); position-- > 0;) {
      const Node& node = graph_.nodes()[position];
      if (!is_reached[position]) continue;
      if (node.is(OpId::variable)) weights.push_back(node.name());
      const bool stops = is_layer(node);
      for (const Value x : node.inputs) {
        if (is_weight(x) || !stops) is_reached[graph_.position(x)] = true;
      }
    }
    return weights;
  }

  const Graph& graph_;
  std::vector<bool> has_data_;  ///< By a node's position: whether it depends on an input.
  std::vector<bool> has_weights_;
};

/// The unknown category has the row after the known ones. New categories take its place, so each of
/// them, and its own new row, gets a copy of it.
void copy_unknown_row(LoadedModel& loaded, const std::string& weight, int64_t unknown,
                      int64_t count) {
  Array table = loaded.read(weight);
  const int64_t width = table.size() / table.shape()[0];
  const std::span<float> row = table.floats().subspan(unknown * width, width);
  for (int64_t copy = 1; copy <= count; ++copy) std::ranges::copy(row, row.begin() + copy * width);
  loaded.write(weight, std::move(table));
}

/// In a one-hot encoding the unknown category is a mixture of the known ones, so new ones start as
/// that mixture, behind an open gate. The column's values start at `element` of the input.
void mix_new_columns(LoadedModel& loaded, const LinearReader& reader, int64_t element,
                     const FittedColumn& before, int64_t count) {
  std::vector<double> shares = before.shares;
  if (!reader.gate.empty()) {
    Array gate = loaded.read(reader.gate);
    float* const openings = &gate.floats()[element];
    for (size_t at = 0; at < shares.size(); ++at) shares[at] *= openings[at];
    std::fill_n(openings + before.categories.size(), count, 1.0F);
    loaded.write(reader.gate, std::move(gate));
  }
  Array matrix = loaded.read(reader.weight);
  const int64_t width = matrix.shape()[1];
  for (int64_t first = reader.first + element; first < matrix.size(); first += width) {
    float* const weights = &matrix.floats()[first];
    double mixture = 0;
    for (size_t at = 0; at < shares.size(); ++at) mixture += shares[at] * weights[at];
    std::fill_n(weights + before.categories.size(), count, static_cast<float>(mixture));
  }
  loaded.write(reader.weight, std::move(matrix));
}

void start_categories_of(LoadedModel& loaded, const InputSpec& input,
                         const FittedInput& inherited) {
  const std::vector<FittedColumn>& columns = loaded.fitted()[input.name].columns;
  if (input.is_target || input["values"].is_object() || columns.size() != inherited.columns.size())
    return;
  int64_t element = 0;
  for (size_t place = 0; place < columns.size();
       element += encoded_width(input, columns[place++])) {
    const FittedColumn& before = inherited.columns[place];
    const int64_t known = std::ssize(before.categories);
    const int64_t count = std::ssize(columns[place].categories) - known;
    if (count <= 0 || columns[place].name != before.name) continue;
    for (const std::string& weight : input.embeddings_at(place)) {
      copy_unknown_row(loaded, weight, before.first_index + known, count);
    }
    for (const LinearReader& reader : linear_readers(loaded.network(), input)) {
      mix_new_columns(loaded, reader, element, before, count);
    }
  }
}

void scale_rows(LoadedModel& loaded, const std::string& weight, int64_t first,
                const std::vector<bool>& is_unseen, float factor) {
  Array table = loaded.read(weight);
  const int64_t width = table.size() / table.shape()[0];
  const auto row = [&](size_t at) { return table.floats().subspan((first + at) * width, width); };
  for (size_t category = 0; category < is_unseen.size(); ++category) {
    if (!is_unseen[category]) continue;
    std::ranges::transform(
        row(is_unseen.size()), row(category), row(category).begin(),
        [&](float unknown, float own) { return std::lerp(unknown, own, factor); });
  }
  loaded.write(weight, std::move(table));
}

void scale_columns(LoadedModel& loaded, const LinearReader& reader, const UnseenCategories& column,
                   float factor) {
  Array matrix = loaded.read(reader.weight);
  for (int64_t first = reader.first + column.element; first < matrix.size();
       first += matrix.shape()[1]) {
    float* const weights = &matrix.floats()[first];
    const float mixture =
        std::inner_product(column.unknown.begin(), column.unknown.end(), weights, 0.0F);
    for (size_t category = 0; category < column.is_unseen.size(); ++category) {
      if (column.is_unseen[category])
        weights[category] = std::lerp(mixture, weights[category], factor);
    }
  }
  loaded.write(reader.weight, std::move(matrix));
}

}  // namespace

Fitted inherited_preprocessing(const Network& network, const Fitted& fitted,
                               const KeepsWeight& keeps) {
  Fitted inherited;
  if (fitted.inputs.empty() && fitted.tokenizers.empty()) return inherited;
  const WeightSearch search(network.graph);
  for (const InputSpec& input : input_specs(network, true)) {
    const auto tokenizer = fitted.tokenizers.find(input.name);
    if (!fitted.inputs.contains(input.name) && tokenizer == fitted.tokenizers.end()) continue;
    const std::vector<std::string> weights = search.nearest_to(input);
    if (!weights.empty() && std::ranges::none_of(weights, keeps)) continue;
    if (tokenizer != fitted.tokenizers.end()) inherited.tokenizers.insert(*tokenizer);
    inherited.inputs[input.name] = fitted[input.name];
    inherited.series = fitted.series;
  }
  return inherited;
}

void start_new_categories(LoadedModel& loaded, const Fitted& inherited) {
  if (inherited.inputs.empty()) return;
  for (const InputSpec& input : input_specs(loaded.network(), true)) {
    start_categories_of(loaded, input, inherited[input.name]);
  }
}

void scale_categories(LoadedModel& loaded,
                      const std::map<std::string, std::vector<UnseenCategories>>& categories,
                      float factor) {
  for (const InputSpec& input : input_specs(loaded.network(), true)) {
    if (!categories.contains(input.name)) continue;
    for (const UnseenCategories& column : categories.at(input.name)) {
      if (column.unknown.empty()) {
        const int64_t first = loaded.fitted()[input.name].columns[column.column].first_index;
        for (const std::string& weight : input.embeddings_at(column.element))
          scale_rows(loaded, weight, first, column.is_unseen, factor);
        continue;
      }
      for (const LinearReader& reader : linear_readers(loaded.network(), input))
        scale_columns(loaded, reader, column, factor);
    }
  }
}

}  // namespace dagweft

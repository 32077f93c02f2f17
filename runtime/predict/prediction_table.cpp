#include <dagweft/runtime/predict/prediction_table.hpp>

#include <fmt/format.h>

#include <ostream>

namespace dagweft {
namespace {

/// Of the ragged outputs; empty if there are none.
std::span<const int64_t> common_lengths(const std::vector<OutputRows>& outputs) {
  std::span<const int64_t> lengths;
  for (const OutputRows& output : outputs) {
    if (lengths.empty()) lengths = output.lengths;
    if (output.lengths.empty() || std::ranges::equal(output.lengths, lengths)) continue;
    throw Error(Code::usage, "the outputs differ in length, so their steps form no table", {},
                "write a .safetensors file");
  }
  return lengths;
}

const std::string& output_of(const Prediction& prediction) {
  return prediction.bound ? prediction.bound->output : prediction.name;
}

}  // namespace

void PredictionTable::start(const Batch& batch, const std::vector<OutputRows>& outputs) {
  const auto [graph, predictions] = predictor_.graph_for(batch);
  std::map<std::string, int> uses = {{id_heading_, batch.data.has_ids() ? 1 : 0}};
  const bool has_steps = !common_lengths(outputs).empty();
  if (has_steps) uses["sample"] = uses["step"] = 1;
  for (size_t index = 0; index < outputs.size(); ++index) {
    const Sizes& shape = outputs[index].values.shape();
    columns_.push_back(
        columns_of(graph, loaded_.fitted(), predictions[index], {shape.begin() + 1, shape.end()}));
    for (const std::string& heading : columns_.back().headings) ++uses[heading];
  }
  std::string line = batch.data.has_ids() ? ',' + csv_cell(id_heading_) : "";
  if (has_steps) line += batch.data.has_ids() ? ",step" : ",sample,step";
  for (size_t index = 0; index < outputs.size(); ++index) {
    for (const std::string& heading : columns_[index].headings) {
      line += ',' +
              csv_cell(uses[heading] > 1 ? output_of(predictions[index]) + "." + heading : heading);
    }
  }
  if (batch.data.has_unanswerable()) line += ",note";
  out_ << std::string_view(line).substr(1) << '\n';
}

void PredictionTable::add(const Batch& batch, const std::vector<OutputRows>& outputs) {
  if (columns_.empty()) start(batch, outputs);
  const std::span<const int64_t> lengths = common_lengths(outputs);
  std::string line;
  int64_t steps_before = 0;
  for (int64_t row = 0; row < batch.rows(); ++row, ++samples_) {
    const std::string_view lack = batch.data.why_unanswerable(batch.samples[row]);
    for (int64_t step = 0; step < (lengths.empty() ? 1 : lengths[row]); ++step, ++steps_before) {
      line = batch.data.has_ids() ? ',' + csv_cell(batch.data.id(batch.samples[row])) : "";
      if (!lengths.empty() && line.empty()) line = fmt::format(",{}", samples_);
      if (!lengths.empty()) line += fmt::format(",{}", step);
      for (size_t index = 0; index < outputs.size(); ++index) {
        const OutputRows& output = outputs[index];
        if (lack.empty()) {
          columns_[index].write(line, output.values, output.lengths.empty() ? row : steps_before);
        } else {
          line.append(columns_[index].headings.size(), ',');
        }
      }
      if (batch.data.has_unanswerable()) line += ',' + csv_cell(lack);
      out_ << std::string_view(line).substr(1) << '\n';
    }
  }
}

}  // namespace dagweft

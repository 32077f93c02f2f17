#include <dagweft/runtime/predict/prediction_table.hpp>

#include <ostream>

namespace dagweft {

void PredictionTable::start(const Batch& batch, const std::vector<Array>& outputs) {
  const Network network = batch.network(loaded_, Mode::inference);
  const std::vector<Prediction> predictions = predictions_of(network, loaded_.fitted());
  std::map<std::string, int> uses = {{id_heading_, batch.data.has_ids() ? 1 : 0}};
  for (size_t index = 0; index < outputs.size(); ++index) {
    const Sizes& shape = outputs[index].shape();
    columns_.push_back(columns_of(network.graph, loaded_.fitted(), predictions[index],
                                  {shape.begin() + 1, shape.end()}));
    for (const std::string& heading : columns_.back().headings) ++uses[heading];
  }
  std::string line = batch.data.has_ids() ? ',' + csv_cell(id_heading_) : "";
  for (size_t index = 0; index < outputs.size(); ++index) {
    for (const std::string& heading : columns_[index].headings) {
      line += ',' + csv_cell(uses[heading] > 1 ? predictions[index].name + "." + heading : heading);
    }
  }
  if (batch.data.has_unanswerable()) line += ",note";
  out_ << std::string_view(line).substr(1) << '\n';
}

void PredictionTable::add(const Batch& batch, const std::vector<Array>& outputs) {
  if (columns_.empty()) start(batch, outputs);
  std::string line;
  for (int64_t row = 0; row < batch.rows(); ++row) {
    line = batch.data.has_ids() ? ',' + csv_cell(batch.data.id(batch.samples[row])) : "";
    const std::string_view lack = batch.data.why_unanswerable(batch.samples[row]);
    for (size_t index = 0; index < outputs.size(); ++index) {
      if (lack.empty()) {
        columns_[index].write(line, outputs[index], row);
      } else {
        line.append(columns_[index].headings.size(), ',');
      }
    }
    if (batch.data.has_unanswerable()) line += ',' + csv_cell(lack);
    out_ << std::string_view(line).substr(1) << '\n';
  }
}

}  // namespace dagweft

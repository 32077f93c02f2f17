#include <dagweft/runtime/predict/prediction_table.hpp>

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

void PredictionTable::begin(TableWriter& out) {
  out_ = &out;
  samples_ = 0;
}

void PredictionTable::lay_out(const Form& form, const Batch& batch) {
  form_.reset();
  const auto [graph, predictions] = predictor_.graph_for(batch);
  std::map<std::string, int> uses;
  for (const std::string& heading : form.id_headings) uses[heading] = 1;
  if (form.has_steps) uses["sample"] = uses["step"] = 1;
  columns_.clear();
  for (size_t index = 0; index < predictions.size(); ++index) {
    columns_.push_back(columns_of(graph, loaded_.fitted(), predictions[index], form.shapes[index]));
    for (const std::string& heading : columns_.back().headings) ++uses[heading];
  }
  headings_ = form.id_headings;
  if (form.has_steps && headings_.empty()) headings_.emplace_back("sample");
  if (form.has_steps) headings_.emplace_back("step");
  for (size_t index = 0; index < predictions.size(); ++index) {
    for (const std::string& name : columns_[index].headings)
      headings_.push_back(uses[name] > 1 ? output_of(predictions[index]) + "." + name : name);
  }
  if (form.has_notes) headings_.emplace_back("note");
  form_ = form;
}

void PredictionTable::add(const Batch& batch, const std::vector<OutputRows>& outputs) {
  const Dataset& data = batch.data;
  const std::span<const int64_t> lengths = common_lengths(outputs);
  TableWriter& out = *out_;
  if (samples_ == 0) {
    Form form{{}, data.id_headings(), !lengths.empty(), data.has_unanswerable()};
    for (const OutputRows& output : outputs)
      form.shapes.emplace_back(output.values.shape().begin() + 1, output.values.shape().end());
    if (form != form_) lay_out(form, batch);
    out.start(headings_);
  }
  int64_t steps_before = 0;
  for (int64_t row = 0; row < batch.rows(); ++row, ++samples_) {
    const std::string_view lack = data.why_unanswerable(batch.samples[row]);
    for (int64_t step = 0; step < (lengths.empty() ? 1 : lengths[row]); ++step, ++steps_before) {
      for (size_t id = 0; id < data.id_count(); ++id) out.add_text(data.id(batch.samples[row], id));
      if (!lengths.empty() && !data.has_ids()) out.add_integer(samples_);
      if (!lengths.empty()) out.add_integer(step);
      for (size_t index = 0; index < outputs.size(); ++index) {
        const OutputRows& output = outputs[index];
        if (lack.empty()) {
          columns_[index].write(out, output.values, output.lengths.empty() ? row : steps_before);
        } else {
          for (size_t cell = 0; cell < columns_[index].headings.size(); ++cell) out.add_empty();
        }
      }
      if (data.has_unanswerable()) out.add_text(lack);
      out.end_row();
    }
  }
}

}  // namespace dagweft

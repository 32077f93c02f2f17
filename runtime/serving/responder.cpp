#include <dagweft/runtime/serving/responder.hpp>

#include <fmt/format.h>

#include <dagweft/runtime/forecast/forecast_table.hpp>

namespace dagweft {

std::vector<std::string> default_id_columns(const Network& network) {
  const Json& window = network.data["window"];
  if (!window.is_object() || !window["length"].is_null()) return {};
  return {window["by"].list()[0].text()};
}

void point_out_other_units(const std::vector<Prediction>& predictions, const Notify& note) {
  for (const Prediction& prediction : predictions) {
    if (!note || prediction.units.name.empty() || prediction.bound) continue;
    note(fmt::format("`{}` cannot be given in the data's own units; it is in: {}", prediction.name,
                     prediction.units.name));
  }
}

void Responder::set_options(const PredictOptions& options) {
  // Another seed needs no other programs.
  options_.seed = options.seed;
  if (predictor_) predictor_->set_seed(options.seed);
  if (options == options_) return;
  options_ = options;
  table_.reset();
  predictor_.reset();
}

PreparedReader& Responder::reader(const Notify& note) {
  if (!reader_) reader_.emplace(*first_reader_);
  reader_->send_notes_to(note);
  return *reader_;
}

// Requests come in many sizes, and each size is a program.
void Responder::prepare(ProgramCache& programs) const {
  constexpr size_t sizes_kept = 64;
  programs.reserve(sizes_kept);
  if (runs_apart_) programs.run_apart();
}

Predictor& Responder::predictor() {
  if (!predictor_) prepare(predictor_.emplace(loaded_, options_).programs());
  return *predictor_;
}

Forecaster& Responder::forecaster() {
  if (!forecaster_) prepare(forecaster_.emplace(loaded_).programs());
  return *forecaster_;
}

void Responder::begin_table(TableWriter& out, const Notify& note) {
  out_ = &out;
  if (is_forecaster(loaded_.network())) return;
  point_out_other_units(predictor().predictions(), note);
  if (!table_) table_.emplace(loaded_, predictor());
  predictor_->begin_source();
  table_->begin(out);
}

void Responder::add_to_table(const Dataset& data, const Notify& note) {
  if (is_forecaster(loaded_.network()))
    return write_forecasts(loaded_, forecaster(), data, options_.interval, *out_);
  predictor_->predict(data, std::bind_front(&PredictionTable::add, &*table_), note);
}

Arrays Responder::add_and_return(const Dataset& data, const Notify& note) {
  if (!is_forecaster(loaded_.network()))
    return predictor_->predict_arrays(data, std::bind_front(&PredictionTable::add, &*table_), note);
  add_to_table(data, note);
  return {};
}

}  // namespace dagweft

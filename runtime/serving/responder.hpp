#pragma once

#include <dagweft/data/tables/prepared_reader.hpp>
#include <dagweft/runtime/forecast/forecaster.hpp>
#include <dagweft/runtime/predict/prediction_table.hpp>

namespace dagweft {

/// The column that names each sample where samples are whole series; else none.
std::vector<std::string> default_id_columns(const Network& network);

/// Tells of each prediction that cannot be given in the data's own units.
void point_out_other_units(const std::vector<Prediction>& predictions, const Notify& note);

/// What one thread keeps from one request for predictions to the next: its programs, its reader and
/// the layout of its table. It refers to the model.
class Responder {
 public:
  /// One that runs `apart` has its own memory for activations. A copy of `reader` is made if one is
  /// needed.
  Responder(LoadedModel& loaded, PredictOptions options, const PreparedReader* reader = nullptr,
            bool runs_apart = false)
      : loaded_(loaded), options_(options), first_reader_(reader), runs_apart_(runs_apart) {}

  const LoadedModel& loaded() const { return loaded_; }
  const PredictOptions& options() const { return options_; }
  /// Drops the programs, if the options are others than before.
  void set_options(const PredictOptions& options);

  /// Its notes go to `note`, until this is next called.
  PreparedReader& reader(const Notify& note);
  Predictor& predictor();

  /// Starts the table that `dagweft predict` writes.
  void begin_table(TableWriter& out, const Notify& note);
  /// Adds the rows of some samples. A forecaster takes all of its samples at once.
  void add_to_table(const Dataset& data, const Notify& note);
  /// The same, and returns what `Predictor::predict` would. A forecaster has only its table.
  Arrays add_and_return(const Dataset& data, const Notify& note);

 private:
  void prepare(ProgramCache& programs) const;
  Forecaster& forecaster();

  LoadedModel& loaded_;
  PredictOptions options_;
  const PreparedReader* first_reader_;
  bool runs_apart_;
  std::optional<PreparedReader> reader_;
  std::optional<Predictor> predictor_;
  std::optional<PredictionTable> table_;  ///< Of that predictor.
  std::optional<Forecaster> forecaster_;
  TableWriter* out_ = nullptr;
};

}  // namespace dagweft

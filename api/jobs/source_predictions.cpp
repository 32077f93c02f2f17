#include <dagweft/api/jobs/source_predictions.hpp>

#include <fmt/format.h>

#include <dagweft/data/arrays/spool.hpp>
#include <dagweft/ir/model/data_settings.hpp>
#include <dagweft/runtime/forecast/forecast_table.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/support/text.hpp>

namespace dagweft {
namespace {

void point_out_other_units(const Predictor& predictor, const Notify& note) {
  for (const Prediction& prediction : predictor.predictions()) {
    if (!note || prediction.units.name.empty() || prediction.bound) continue;
    note(fmt::format("`{}` cannot be given in the data's own units; it is in: {}", prediction.name,
                     prediction.units.name));
  }
}

DataRequest data_request(const LoadedModel& loaded, const PredictionRequest& request) {
  return {.network = loaded.network(),
          .targets = false,
          .id_column = request.id_column,
          .note = request.on_note,
          .threads = request.threads};
}

void predict_source(const LoadedModel& loaded, Predictor& predictor,
                    const PredictionRequest& request, const Predictor::Consume& consume) {
  point_out_other_units(predictor, request.on_note);
  stream_dataset(data_request(loaded, request), request.source, loaded.fitted(),
                 [&](const Dataset& part) { predictor.predict(part, consume, request.on_note); });
}

void forecast_source(LoadedModel& loaded, const PredictionRequest& request, TableWriter& out) {
  const Dataset data = open_dataset(data_request(loaded, request), request.source, loaded.fitted());
  const std::string& id = request.id_column;
  if (!id.empty() && id != data.grid()->time_column &&
      std::ranges::count(data.grid()->group_columns, id) == 0) {
    throw Error(Code::usage,
                fmt::format("the future has no rows, so it has no `{}` to carry through", id), {},
                "each forecast is named by its series and its time");
  }
  write_forecasts(loaded, data, request.interval, out);
}

}  // namespace

std::string predictions_ending(const std::filesystem::path& file) {
  const std::string ending = lower_case(file.extension());
  return ending == ".npy" || ending == ".safetensors" ? ending : ".csv";
}

void write_predictions(LoadedModel& loaded, const PredictionRequest& request, TableWriter& out,
                       const std::function<PredictionTable&()>& table) {
  if (is_forecaster(loaded.network())) return forecast_source(loaded, request, out);
  PredictionRequest named = request;
  if (const Json& window = loaded.network().data["window"];
      named.id_column.empty() && window.is_object() && window["length"].is_null()) {
    named.id_column = window["by"].list()[0].text();
  }
  PredictionTable& rows = table();
  rows.begin(out, named.id_column.empty() ? "file" : named.id_column);
  predict_source(loaded, rows.predictor(), named, std::bind_front(&PredictionTable::add, &rows));
}

void write_predictions(LoadedModel& loaded, const PredictionRequest& request, std::ostream& out) {
  CsvWriter csv(out);
  std::optional<Predictor> predictor;
  std::optional<PredictionTable> table;
  write_predictions(loaded, request, csv, [&]() -> PredictionTable& {
    return table.emplace(loaded, predictor.emplace(loaded, PredictOptions{request.interval}));
  });
}

void write_predictions(LoadedModel& loaded, const PredictionRequest& request,
                       const std::filesystem::path& file) {
  const std::string ending = predictions_ending(file);
  if (ending == ".csv") {
    return write_file(file, [&](std::ostream& out) { write_predictions(loaded, request, out); });
  }

  if (is_forecaster(loaded.network()))
    throw Error(Code::usage, "only a CSV file can name the series and the times of forecasts");
  if (!request.id_column.empty())
    throw Error(Code::usage, "only a CSV file can carry an id column");
  Predictor predictor(loaded, {request.interval});
  if (ending == ".npy" && request.interval) {
    throw Error(Code::usage, "an .npy file has no room for intervals", {},
                "write a .safetensors or .csv file");
  }
  if (const size_t count = predictor.predictions().size(); ending == ".npy" && count > 1) {
    throw Error(Code::usage,
                fmt::format("the model has {} outputs, and an .npy file holds one", count), {},
                "write a .safetensors file");
  }
  ArraySpool spool(file);
  predict_source(
      loaded, predictor, request, [&](const Batch&, const std::vector<OutputRows>& outputs) {
        for (size_t index = 0; index < outputs.size(); ++index) {
          const std::string& name = predictor.predictions()[index].name;
          spool.append(name, outputs[index].values);
          if (outputs[index].lengths.empty()) continue;
          if (ending == ".npy") {
            throw Error(
                Code::usage,
                fmt::format("`{}` is ragged, and an .npy file has no room for its lengths", name),
                {}, "write a .safetensors or .csv file");
          }
          spool.append(name + std::string(lengths_suffix), lengths_array(outputs[index]));
        }
      });
  write_file(file, [&](std::ostream& out) {
    ending == ".npy" ? spool.write_npy(out) : spool.write_safetensors(out);
  });
}

}  // namespace dagweft

#include <dagweft/api/jobs/source_predictions.hpp>

#include <fmt/format.h>

#include <ostream>
#include <set>

#include <dagweft/data/arrays/spool.hpp>
#include <dagweft/ir/model/data_settings.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/support/text.hpp>

namespace dagweft {
namespace {

/// Each part of a stream would repeat its notes, and a caller that does not read them would in the
/// end be left waiting.
Notify few_notes_to(const Notify& note) {
  constexpr size_t most_notes = 20;
  if (!note) return {};
  return [note, told = std::make_shared<std::set<std::string>>()](const std::string& text) {
    if (told->size() > most_notes || !told->insert(text).second) return;
    note(told->size() > most_notes ? "further notes are left out" : text);
  };
}

DataRequest data_request(const LoadedModel& loaded, const PredictionRequest& request) {
  return {
      .network = loaded.network(),
      .targets = false,
      .id_columns = request.id_columns,
      .note = request.source.is_standard_input ? few_notes_to(request.on_note) : request.on_note,
      .threads = request.threads};
}

void stream_samples(const LoadedModel& loaded, const PredictionRequest& request,
                    const DataRequest& reading,
                    const std::function<void(const Dataset&)>& consume) {
  constexpr int64_t draws_in_a_part = 1 << 16;
  if (request.draws == 0) return stream_dataset(reading, request.source, loaded.fitted(), consume);
  for (int64_t done = 0; done < request.draws; done += draws_in_a_part)
    consume(blank_samples(loaded, std::min(draws_in_a_part, request.draws - done)));
}

}  // namespace

std::string predictions_ending(const std::filesystem::path& file) {
  const std::string ending = lower_case(file.extension());
  return ending == ".npy" || ending == ".safetensors" ? ending : ".csv";
}

void write_predictions(Responder& responder, const PredictionRequest& request, TableWriter& out,
                       const std::function<void()>& after_part) {
  const LoadedModel& loaded = responder.loaded();
  DataRequest reading = data_request(loaded, request);
  if (reading.id_columns.empty()) reading.id_columns = default_id_columns(loaded.network());
  responder.begin_table(out, reading.note);
  stream_samples(loaded, request, reading, [&](const Dataset& part) {
    responder.add_to_table(part, reading.note);
    if (after_part) after_part();
  });
}

void write_predictions(LoadedModel& loaded, const PredictionRequest& request, std::ostream& out) {
  Responder responder(loaded, request.options());
  CsvWriter csv(out);
  write_predictions(responder, request, csv, [&] {
    if (request.source.is_standard_input && !out.flush())
      throw Error(Code::file, "cannot write the predictions");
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
  if (!request.id_columns.empty())
    throw Error(Code::usage, "only a CSV file can carry an id column");
  Predictor predictor(loaded, request.options());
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
  const auto keep = [&](const Batch&, const std::vector<OutputRows>& outputs) {
    for (size_t index = 0; index < outputs.size(); ++index) {
      const std::string& name = predictor.predictions()[index].name;
      spool.append(name, outputs[index].values);
      if (outputs[index].lengths.empty()) continue;
      if (ending == ".npy") {
        throw Error(
            Code::usage,
            fmt::format("`{}` is ragged, and an .npy file has no room for its lengths", name), {},
            "write a .safetensors or .csv file");
      }
      spool.append(name + std::string(lengths_suffix), lengths_array(outputs[index]));
    }
  };
  const DataRequest reading = data_request(loaded, request);
  point_out_other_units(predictor.predictions(), reading.note);
  stream_samples(loaded, request, reading,
                 [&](const Dataset& part) { predictor.predict(part, keep, reading.note); });
  write_file(file, [&](std::ostream& out) {
    ending == ".npy" ? spool.write_npy(out) : spool.write_safetensors(out);
  });
}

}  // namespace dagweft

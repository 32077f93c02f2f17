#pragma once

#include <iosfwd>

#include <dagweft/data/sources/open.hpp>
#include <dagweft/runtime/serving/responder.hpp>

namespace dagweft {

struct PredictionRequest {
  DataSource source;
  std::vector<std::string> id_columns;  ///< Carried through to a table.
  Notify on_note;
  int threads = 0;                 ///< For reading; 0 means one a core.
  std::optional<double> interval;  ///< As in `PredictOptions`.
  uint64_t seed = 0;
  int64_t draws =
      0;  ///< In place of the source, that many samples of the outputs that need no data.

  PredictOptions options() const {
    return {.interval = interval, .seed = seed, .only_drawn = draws > 0};
  }
};

/// That of the format in which predictions are written to the file.
std::string predictions_ending(const std::filesystem::path& file);

// All stream, so a source of any length takes little memory.

/// `after_part` may be empty.
void write_predictions(Responder& responder, const PredictionRequest& request, TableWriter& out,
                       const std::function<void()>& after_part = {});

/// As CSV. The answers to standard input are flushed as they are made.
void write_predictions(LoadedModel& loaded, const PredictionRequest& request, std::ostream& out);

/// As CSV, or as the outputs themselves if the file ends in `.npy` or `.safetensors`. The file
/// appears only once it is whole.
void write_predictions(LoadedModel& loaded, const PredictionRequest& request,
                       const std::filesystem::path& file);

}  // namespace dagweft

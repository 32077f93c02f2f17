#pragma once

#include <iosfwd>
#include <optional>

#include <dagweft/api/jobs/job.hpp>
#include <dagweft/support/json.hpp>

// Jobs that use a model's weights and do not change them. Their `data` is a path, or
// `INPUT=FILE,INPUT=FILE` for array files.

namespace dagweft {

struct Evaluation {
  std::string split;  ///< `test`, `validation` or `out-of-fold`; empty for the caller's own data.
  int64_t rows = 0;
  Object figures;
  std::string remark;  ///< Which models were measured, if not the one that the run predicts with.
  /// As `breakdown_of` gives it. A run with folds and a test split adds `out_of_fold`.
  Object breakdown;

  /// The figures of the same head as that key, without the head's name in front.
  Object figures_beside(const std::string& key) const;
  /// Which class or which units that figure is of; empty if it needs no remark.
  std::string remark_on(const std::string& key) const;
};

/// Measures the run on the data. Without any, it takes the test split, else the validation split.
/// `interval` is the level of the intervals to measure, in place of the default one.
Evaluation evaluate_run(const ModelSource& source, std::string_view data, const JobOptions& job,
                        std::optional<double> interval = {});

struct PredictRequest {
  std::string data;  ///< `-` is a table on standard input, whose rows are answered as they arrive.
  /// Carried through to a table of predictions. Each is a name, or several with commas between
  /// them.
  std::vector<std::string> id_columns;
  std::optional<double> interval;  ///< Adds the bounds of intervals of this level.
  uint64_t seed = 0;               ///< Of the draws of `rand` and its kin.
  int64_t draws = 0;  ///< In place of the data, that many samples of the outputs that need none.
};

/// Whether some output follows from random draws alone, as a GAN's does.
bool has_drawn_outputs(const ModelSource& source);

/// As CSV.
void predict_run(const ModelSource& source, const PredictRequest& request, std::ostream& out,
                 const JobOptions& job);
/// As CSV, or as the outputs themselves if the file ends in `.npy` or `.safetensors`.
void predict_run(const ModelSource& source, const PredictRequest& request,
                 const std::filesystem::path& file, const JobOptions& job);

/// A segmentation's masks, as a PNG file for each image.
void predict_masks(const ModelSource& source, const std::string& data,
                   const std::filesystem::path& folder, bool overwrite, const JobOptions& job);

struct SampleRequest {
  std::string prompt;
  int length = 0;  ///< In tokens. 0 means 100, or 400 where they are bytes.
  double temperature = 0.8;
  uint64_t seed = 0;
};

/// The text with which a run that predicts the next token continues the prompt.
std::string sample_run(const ModelSource& source, const SampleRequest& request,
                       const JobOptions& job);

/// All of its files are safetensors.
struct PassRequest {
  std::filesystem::path feed;
  std::filesystem::path output;
  std::filesystem::path weights;  ///< By default a run's own, or else the initial ones.
  bool gradients = false;         ///< In training mode, with the loss and `grad.<parameter>` added.
  Notify on_debug;
};

/// One pass over the feed's arrays as they are, with no preprocessing.
void run_single_pass(const ModelSource& source, const PassRequest& request, const JobOptions& job);

}  // namespace dagweft

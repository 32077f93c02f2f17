#pragma once

#include <filesystem>
#include <functional>

#include <dagweft/api/data_ref.hpp>
#include <dagweft/api/module.hpp>
#include <dagweft/api/train_settings.hpp>
#include <dagweft/interop/export/export_options.hpp>
#include <dagweft/ir/model/network.hpp>
#include <dagweft/runtime/predict/predict_options.hpp>
#include <dagweft/runtime/predict/predicted_table.hpp>
#include <dagweft/support/listener.hpp>

namespace dagweft {

enum class Overwrite { no, yes };

struct FitOptions {
  /// In place of the model's own `data.validation`.
  Arrays validation = {};
  /// Gets each epoch's record: `epoch`, `step`, `loss`, the metrics, and `val_` of those.
  std::function<void(const Object& record)> on_epoch = {};
  /// Gets warnings, notes on the data and what `debug` nodes log.
  std::function<void(const std::string& text)> on_message = {};
  /// Asked before each batch.
  std::function<bool()> should_stop = {};
  /// A folder to train into, with checkpoints, metrics and a report. Without one, nothing is
  /// written.
  std::filesystem::path run = {};
  /// Goes on from the run's checkpoint, or starts the run if it has none.
  bool resume = false;
  /// Without this or `resume`, an existing run is an error.
  Overwrite overwrite = Overwrite::no;
  /// First times the backend's candidate schedules, and keeps the fastest.
  bool tune = false;
  /// As `validation`, for any other data.
  std::optional<DataRef> validation_data = {};
  /// Gets the warnings, in place of `on_message`.
  Warn on_warning = {};
};

struct TableRequest {
  /// Adds the bounds of intervals of this level.
  std::optional<double> interval = {};
  /// Columns of the data to carry through.
  std::vector<std::string> id_columns = {};
  /// Gets notes on the data.
  Notify on_message = {};
};

struct ExplainOptions {
  /// Each column's share in each prediction, in place of its importance.
  bool rows = false;
  uint64_t seed = 0;
  /// Gets notes on the data and on the baseline.
  std::function<void(const std::string& text)> on_message = {};
};

/// This process's number under `mpirun` or `srun`; else 0. Ranks share the work of `Model::fit`,
/// and rank 0 does that of `save` and `save_definition`, so every rank must call those three.
int this_rank();

/// A network with its weights. It builds the same document as a model file, so one validator checks
/// both. An edit keeps each weight whose name and shape stay the same. Any number of threads may
/// predict at once. For other calls they take turns, but only one may add or change nodes, while no
/// other uses it.
class Model : public Module {
 public:
  Model();
  explicit Model(std::string_view name);
  /// Throws an Error if the model has a fault.
  explicit Model(const Document& document);
  /// A model file, or a run with its weights.
  static Model load(const std::filesystem::path& path);
  /// An ONNX file, with its weights. Throws an Error that lists all that is not supported.
  /// `shapes` replaces what inputs declare, as lists of sizes and names. `warnings` gets what the
  /// file has lost that training needs, such as batch norms that its exporter folded away.
  static Model import_onnx(const std::filesystem::path& file, const Object& shapes = {},
                           Diagnostics* warnings = nullptr);
  /// A folder from Hugging Face or timm, with its weights, labels and preprocessing.
  static Model import_pretrained(const std::filesystem::path& folder,
                                 Diagnostics* warnings = nullptr);
  /// What `to_bytes` gave, in this release or an earlier one.
  static Model from_bytes(std::string_view bytes);

  /// Adds a scalar, times a weight, to what training minimizes.
  void add_loss(const Tensor& loss, double weight = 1, CallSite site = CallSite::current());
  /// Changes those keys of the `train` section that are given.
  void configure(const TrainSettings& settings, CallSite site = CallSite::current());
  /// As `--set` does, within `vars`, `train` or `data`.
  void set(std::string_view path, const option::Any& value, CallSite site = CallSite::current());
  /// 0, the default, is one for each core.
  void set_threads(int threads);

  Document document() const;
  /// Every fault and warning.
  Diagnostics check() const;

  /// As .dot, .svg, .png, .pdf or .html, by the file's ending. Faults are shown in red. `depth` is
  /// the levels of blocks to open.
  void draw(const std::filesystem::path& file, std::optional<int> depth = {}) const;
  /// What a file of that ending would hold.
  std::string drawing(const std::string& ending = ".svg", std::optional<int> depth = {}) const;

  /// As a model file, which holds no weights.
  void save_definition(const std::filesystem::path& file) const;
  /// As a run, which the command line can use.
  void save(const std::filesystem::path& folder, Overwrite overwrite = Overwrite::no) const;
  /// All that a copy would have: the definition, the weights and the preprocessing.
  std::string to_bytes() const;
  /// The outputs in inference, with scaling folded in. Returns a warning for each named dimension
  /// that the file has to fix.
  Diagnostics export_onnx(const std::filesystem::path& file,
                          const ExportOptions& options = {}) const;

  // Arrays are by input, with a row for each sample. The model's `data.inputs` applies to them.
  /// Goes on from the present weights with a fresh optimizer, unless it resumes a run. With no
  /// arrays, it reads the model's own `data`. Returns a record for each epoch.
  std::vector<Object> fit(const Arrays& data = {}, const FitOptions& options = {});
  /// `loss`, the metrics and their `baseline`. It measures intervals at that level, or else at 0.8.
  Object evaluate(const Arrays& data, std::optional<double> interval = {});
  Arrays predict(const Arrays& data, const PredictOptions& options = {});
  /// These two read a table, images or any other source of data, as training did.
  Object evaluate_file(const std::filesystem::path& source, std::optional<double> interval = {});
  Arrays predict_file(const std::filesystem::path& source, const PredictOptions& options = {});
  /// How much each column matters, as `dagweft explain --json` gives it. The targets are optional.
  Object explain(const Arrays& data, const ExplainOptions& options = {});
  Object explain_file(const std::filesystem::path& source, const ExplainOptions& options = {});
  // The same four on any data, such as a table in memory.
  std::vector<Object> fit(const DataRef& data, const FitOptions& options = {});
  Object evaluate(const DataRef& data, std::optional<double> interval = {},
                  const Notify& on_message = {});
  Arrays predict(const DataRef& data, const PredictOptions& options = {},
                 const Notify& on_message = {});
  Object explain(const DataRef& data, const ExplainOptions& options = {});
  /// The outputs that follow from random draws alone, as a GAN's do, for that many samples.
  Arrays sample(int64_t count, uint64_t seed = 0);
  /// The table that `dagweft predict` writes: classes by name with their probabilities, amounts
  /// under their columns' names, or forecasts.
  PredictedTable predict_table(const DataRef& data, const TableRequest& request = {});
  /// Writes a segmentation's result for each image of the source, as a PNG file in the folder.
  void predict_masks(const std::filesystem::path& source, const std::filesystem::path& folder,
                     Overwrite overwrite = Overwrite::no) const;
  /// Those that data has to supply, in order: the targets, or else the others.
  std::vector<std::string> input_names(bool targets) const;
  /// The names that a label's classes had in training, in the order of their scores; else empty.
  std::vector<std::string> classes(std::string_view label,
                                   CallSite site = CallSite::current()) const;

  /// For `forward`. A model starts in inference mode.
  void set_mode(Mode mode);
  Mode mode() const;
  /// One pass over the arrays as they are. Returns the outputs, and the loss if its inputs are fed.
  Arrays forward(const Arrays& feed);
  /// Back through the last `forward`, from the gradients of some of its results; by default, from
  /// the loss. Returns the gradient of each trainable parameter, and each input that requires one.
  Arrays backward(const Arrays& upstream = {});

  /// Parameters and buffers, by their paths.
  Arrays weights() const;
  Array weight(const std::string& name) const;
  /// Changes those that are given, or none if one is unknown or misshapen.
  void set_weights(const Arrays& weights);
  /// From a safetensors file or a run. The nodes named as `fresh`, such as a new head, get their
  /// initial values instead. Returns warnings, as of arrays that are not used.
  Diagnostics load_weights(const std::filesystem::path& path,
                           const std::vector<std::string>& fresh = {});
  /// Gives every weight its initial values again.
  void reset();

  /// Frozen ones included, in the order of the flat vectors.
  std::vector<std::string> parameter_names() const;
  int64_t parameter_count() const;
  std::vector<float> flat_parameters() const;
  void set_flat_parameters(std::span<const float> values);
  /// From the last `backward`; zeros for frozen parameters.
  std::vector<float> flat_gradients() const;
};

}  // namespace dagweft

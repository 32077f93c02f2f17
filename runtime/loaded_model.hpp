#pragma once

#include <mutex>
#include <set>

#include <dagweft/backend/backend.hpp>
#include <dagweft/data/fitted.hpp>
#include <dagweft/ir/model/network.hpp>
#include <dagweft/ir/passes/decompose.hpp>
#include <dagweft/runtime/ranks/ranks.hpp>
#include <dagweft/runtime/weight_match.hpp>
#include <dagweft/support/listener.hpp>

namespace dagweft {

struct Calibration;

/// The options that give a network the sizes and classes which were found in the data.
BuildOptions build_options(const Fitted& fitted, Mode mode);

/// A model with weights: what trainers, evaluators and predictors work on.
///
/// A weight gets its values only when a program that uses it has been compiled, and so has chosen
/// its layout. They go straight to the backend, which holds the only copy.
class LoadedModel {
 public:
  /// Throws an Error if the model has a fault. The backend's communicator must be `ranks.steps()`.
  LoadedModel(Document document, std::unique_ptr<Backend> backend, Fitted fitted = {},
              Ranks& ranks = Ranks::alone());

  const Document& document() const { return document_; }
  const Fitted& fitted() const { return fitted_; }
  /// What training has learnt about reading these weights' outputs. It is empty at first.
  const Calibration& calibration() const;
  /// Null clears it. Predictors and evaluators that exist must not be used afterwards.
  void set_calibration(std::shared_ptr<const Calibration> calibration) {
    calibration_ = std::move(calibration);
  }
  /// The processes that share its training.
  Ranks& ranks() const { return *ranks_; }
  /// The network for inference, at `train.batch_size`.
  const Network& network() const { return network_; }
  const Object& settings() const { return network_.train; }
  int64_t batch_size() const { return settings()["batch_size"].integer(); }
  uint64_t seed() const { return settings()["seed"].integer(); }

  /// The network for a batch of that many rows. `sizes` are of the other named dimensions, and
  /// `fed` is as in `BuildOptions`.
  Network build(Mode mode, int64_t rows, const DimensionSizes& sizes = {},
                const NodePaths& fed = {}) const;
  KeepWhole keeps() const;
  /// The program must not outlive this model, nor the `sibling` that it is compiled on. Threads
  /// with a sibling each may compile and run programs at once, as long as none changes a weight.
  std::unique_ptr<Program> compile(const Graph& graph, Backend* sibling = nullptr);
  std::unique_ptr<Backend> sibling_backend() const { return backend_->sibling(); }
  /// What the graph would compile to. It touches no memory for weights or activations.
  ProgramReport plan(const Graph& graph) const { return backend_->compile(graph)->report(); }

  /// The parameters and buffers, in the model's order.
  const std::vector<ArrayEntry>& weight_entries() const { return weight_entries_; }
  /// Throws an Error for an unknown name.
  const ArrayEntry& weight_entry(const std::string& name) const;
  /// False for a constant that only a weights file can fill, until one does.
  bool has_values(const std::string& weight) const;
  /// The optimizer's variables, in every program compiled so far.
  const std::vector<ArrayEntry>& optimizer_entries() const { return optimizer_entries_; }
  /// Whether a compiled program uses a variable of that name.
  bool is_in_use(std::string_view variable) const { return in_use_.contains(variable); }

  /// These two throw an Error for an unknown name or another shape.
  Array read(const std::string& variable) const;
  void write(const std::string& variable, Array values);
  /// Valid while this model lasts.
  ArraySource weights() const;

  /// Gives every weight its initial values again.
  void reset();
  void clear_optimizer_state();

  /// Takes all weights from the source, which it may keep. Throws an Error that lists what is
  /// missing or misshapen, and then changes nothing. Returns warnings, as of unused arrays.
  Diagnostics load(ArraySource source, const LoadOptions& options);
  /// Takes those that fit, and keeps no copy of them once a program has them.
  void adopt(Arrays weights);
  /// Reads what no program has needed yet, and lets go of the source, whose file may then change.
  void close_source();

 private:
  Array first_values(const std::string& weight) const;
  void restart_from(ArraySource source);

  Document document_;
  std::unique_ptr<Backend> backend_;
  Fitted fitted_;
  std::shared_ptr<const Calibration> calibration_;
  Ranks* ranks_;
  Network network_;

  struct Weight {
    const Node* node;
    size_t entry;
    bool in_source = false;
  };
  std::map<std::string, Weight, std::less<>> weights_;
  std::vector<ArrayEntry> weight_entries_;
  std::vector<ArrayEntry> optimizer_entries_;
  std::set<std::string, std::less<>> in_use_;
  ArraySource source_;
  Arrays written_early_;  ///< Weights that were written before any program used them.
  std::unique_ptr<std::mutex> compiling_ = std::make_unique<std::mutex>();
};

}  // namespace dagweft

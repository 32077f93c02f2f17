#pragma once

#include <dagweft/api/manual_pass.hpp>
#include <dagweft/api/model_builder.hpp>
#include <dagweft/api/model_mutex.hpp>
#include <dagweft/runtime/serving/server.hpp>
#include <dagweft/runtime/stored/load.hpp>
#include <dagweft/train/evaluator.hpp>
#include <dagweft/train/report/outcome.hpp>

namespace dagweft {

/// A model's weights and programs. It makes them when they are first needed, and again after an
/// edit of the model, carrying the weights over.
class Runtime {
 public:
  explicit Runtime(const ModelBuilder& builder) : builder_(builder) {}
  /// `builder` is a copy of the other's.
  Runtime(const ModelBuilder& builder, const Runtime& other);

  /// Each throws an Error if the model has a fault.
  LoadedModel& loaded() { return *live().loaded; }
  ManualPass& manual_pass() { return live().manual_pass; }
  Evaluator& evaluator();
  Server& server();

  /// For a caller that is about to change the weights, which thereby lose their calibration.
  LoadedModel& loaded_to_write();
  /// Whether the tensor or node of that name has weights that may be more than initial values.
  bool has_weights_under(const std::string& name) const;
  bool has_weights() const { return has_weights_; }
  void reset();

  Arrays forward(const Arrays& feed);
  const RunFacts& facts() const { return facts_; }
  void set_facts(RunFacts facts);
  void set_calibration(std::shared_ptr<const Calibration> calibration);
  /// Takes the weights of that file or run, and what a run has fitted for them.
  Diagnostics load_weights(const std::filesystem::path& path,
                           const std::vector<std::string>& fresh);
  /// Records that `facts` belong to the present weights.
  void tie_facts_to_weights();
  /// The preprocessing that belongs to weights which the network still has.
  Fitted inherited(const Network& network) const;
  void set_threads(int threads);
  int threads() const { return threads_; }

  /// The weights that are more than initial values, copied.
  Arrays present_weights() const;
  /// Replaces the model by one that training has loaded, from that version of the builder.
  void adopt(std::shared_ptr<LoadedModel> loaded, uint64_t version, RunFacts facts,
             const Session& session, int64_t copies = 1);
  /// After cross-validation, the loaded model is the mean of this many copies of the builder's.
  int64_t copies() const { return copies_; }

  /// All that it holds besides `present_weights`, and the way back for a new one.
  Object stored_state() const;
  void restore(const Json& state, Arrays weights);

  Mode mode = Mode::inference;
  /// While it is set, the loaded model is being trained and must not be replaced.
  bool is_fitting = false;

  struct LastFit {
    Records records;
    RunOutcome outcome;
  };
  /// Empty once anything else has written the weights.
  std::optional<LastFit> last_fit;

 private:
  struct Live {
    explicit Live(std::shared_ptr<LoadedModel> model) : loaded(std::move(model)) {}

    std::shared_ptr<LoadedModel> loaded;
    ManualPass manual_pass{*loaded};
    std::optional<Evaluator> evaluator;
    std::optional<Server> server;
  };

  Live& live();

  const ModelBuilder& builder_;
  std::unique_ptr<Live> live_;
  uint64_t live_version_ = 0;
  Arrays carried_weights_;  ///< Of a copy, until it is first used.
  bool has_weights_ = false;
  int64_t copies_ = 1;
  RunFacts facts_;
  std::map<std::string, Sizes> fitted_weights_;  ///< Those that `facts_` belong to.
  int threads_ = 0;
  Ranks* ranks_ = &Ranks::alone();
  int claimed_threads_ = 0;
  int32_t training_passes_ = 0;
};

/// What a module and its tensors share.
struct ModuleState : std::enable_shared_from_this<ModuleState> {
  explicit ModuleState(ModelBuilder first = {}) : builder(std::move(first)), runtime(builder) {}
  ModuleState(const ModuleState& other)
      : enable_shared_from_this(other), builder(other.builder), runtime(builder, other.runtime) {}

  /// Throws an Error for an empty handle.
  static ModuleState& of(const Tensor& tensor, const Span& span);
  Tensor tensor_at(ModelBuilder::Slot slot);
  /// The tensors that those references name. It skips any that name none.
  Tensors tensors_named(std::span<const Json> references);
  /// Throws an Error if the tensor is another module's.
  ModelBuilder::Slot slot_of(const Tensor& tensor, const Span& span) const;

  ModelBuilder builder;
  Runtime runtime;
  ModelMutex mutex;
};

}  // namespace dagweft

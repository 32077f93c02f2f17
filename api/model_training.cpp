// Training a model.

#include <dagweft/api/jobs/loading.hpp>
#include <dagweft/api/jobs/training.hpp>
#include <dagweft/api/mean_of_copies.hpp>
#include <dagweft/api/model.hpp>
#include <dagweft/api/runtime.hpp>
#include <dagweft/ir/attributes.hpp>

namespace dagweft {
namespace {

/// The caller's arrays outlive the call, so they are not copied.
std::optional<DataSource> borrowed_if_any(const Arrays& arrays) {
  if (arrays.empty()) return std::nullopt;
  return DataRef(arrays).source();
}

/// What a part starts from. It is a copy, since parts may train side by side.
class CopiedTrainee : public Trainee {
 public:
  CopiedTrainee(StoredModel model, Fitted inherited, Arrays weights)
      : model_(std::move(model)), inherited_(std::move(inherited)), weights_(std::move(weights)) {}

  StoredModel model() const override { return model_; }
  Fitted inherited(const Network& /*network*/) const override { return inherited_; }
  ArraySource weights_for_trials() const override { return source_of(weights_); }
  void start(LoadedModel& loaded, const Listener& /*listener*/) override { loaded.adopt(weights_); }
  std::unique_ptr<Trainee> for_part(const std::string& /*name*/) const override {
    return std::make_unique<CopiedTrainee>(*this);
  }

 private:
  StoredModel model_;
  Fitted inherited_;
  Arrays weights_;
};

/// Of the weights of several copies, those of that one, or else of the first.
Arrays weights_of_copy(Arrays all, const std::string& copy) {
  Arrays own;
  for (const std::string& prefix : {copy + ".", copy_name(1) + ".", std::string()}) {
    for (auto& [name, values] : all) {
      if (name.starts_with(prefix)) own.try_emplace(name.substr(prefix.size()), std::move(values));
    }
  }
  return own;
}

/// A `Model`, which trains on from its present weights. It cannot be edited while it is trained.
class ModelTrainee : public Trainee {
 public:
  ModelTrainee(ModuleState& state, const Session& session)
      : runtime_(state.runtime),
        session_(session),
        document_(state.builder.document()),
        version_(state.builder.version()) {}
  ModelTrainee(const ModelTrainee&) = delete;
  ModelTrainee& operator=(const ModelTrainee&) = delete;
  ~ModelTrainee() override { runtime_.is_fitting = false; }

  StoredModel model() const override { return {document_, runtime_.facts()}; }
  Fitted inherited(const Network& network) const override { return runtime_.inherited(network); }
  ArraySource weights_for_trials() const override { return source_of(runtime_.present_weights()); }
  void start(LoadedModel& loaded, const Listener& /*listener*/) override {
    if (runtime_.copies() > 1) {
      throw Error(Code::usage,
                  "this model is the mean of its folds' models, and not one to train on", {},
                  "keep `folds`, or start anew with `reset`");
    }
    loaded.adopt(runtime_.present_weights());
  }
  void on_ready(const std::shared_ptr<LoadedModel>& loaded, const RunFacts& facts) override {
    runtime_.adopt(loaded, version_, facts, session_);
    runtime_.is_fitting = true;
  }
  std::unique_ptr<Trainee> for_part(const std::string& name) const override {
    runtime_.is_fitting = true;
    Arrays weights = runtime_.present_weights();
    if (runtime_.copies() > 1) weights = weights_of_copy(std::move(weights), name);
    return std::make_unique<CopiedTrainee>(
        model(), inherited(build_network(document_, {.mode = Mode::training})), std::move(weights));
  }
  void on_assembled(const StoredModel& whole, const ArraySource& weights, int64_t copies) override {
    auto loaded = std::make_shared<LoadedModel>(load_model(whole, {}, session_));
    loaded->adopt(read_all(weights));
    runtime_.adopt(loaded, version_, whole.facts, session_, copies);
  }

 private:
  Runtime& runtime_;
  const Session& session_;
  Document document_;
  uint64_t version_;
};

Listener listener_of(const FitOptions& options) {
  if (options.on_warning || !options.on_message) return {options.on_message, options.on_warning};
  return {options.on_message,
          [&](const Diagnostics& warnings) { options.on_message(render(warnings)); }};
}

TrainingOptions training_of(const std::optional<DataSource>& data, const FitOptions& options,
                            const Session& session) {
  if (options.resume && options.run.empty()) {
    throw Error(Code::usage, "there is no run to resume", {},
                "name its folder with the option `run`");
  }
  return {.folder = options.run,
          .if_run_exists = policy_for_training(options.resume, options.overwrite == Overwrite::yes),
          .tune = options.tune,
          .train = data,
          .validation = options.validation_data ? options.validation_data->source()
                                                : borrowed_if_any(options.validation),
          .exempts_host_memory = true,
          .callbacks = {.on_epoch = options.on_epoch,
                        .on_note = session.listener.on_note,
                        .on_debug = session.listener.on_note,
                        .should_stop = options.should_stop}};
}

/// The validator's own advice is for a model file.
void require_loss(const Network& network) {
  if (network.loss || has_errors(network.diagnostics)) return;
  throw Error(Code::usage, "the model has no loss", {}, "give it one with `add_loss`");
}

/// A model that has weights goes on from them. Only a node that cannot learn is loaded again.
void take_starting_weights(Runtime& runtime, StartingWeights start, const Listener& listener) {
  const bool goes_on = runtime.has_weights();
  if (!start.weights.empty() && !goes_on)
    listener.warn(runtime.load_weights(start.weights, start.left_out()));
  if (start.of_nodes.empty()) return;
  for (const Node* variable : runtime.loaded().network().graph.nodes_of(OpId::variable)) {
    if (!goes_on || !attr::Variable(*variable).trainable()) continue;
    std::erase_if(start.of_nodes,
                  [&](const auto& source) { return is_under(variable->name(), source.first); });
  }
  listener.warn(load_node_weights(runtime.loaded_to_write(), start.of_nodes));
  RunFacts facts = runtime.facts();
  facts.fitted = runtime.inherited(runtime.loaded().network());
  facts.fitted.sizes = runtime.facts().fitted.sizes;
  listener.warn(inherit_preprocessing(runtime.loaded().network(), start.of_nodes, facts.fitted));
  runtime.set_facts(std::move(facts));
  runtime.tie_facts_to_weights();
}

std::vector<Object> fit_on(ModuleState& state, const std::optional<DataSource>& data,
                           const FitOptions& options) {
  const std::scoped_lock lock(state.mutex);
  Runtime& runtime = state.runtime;
  if (runtime.is_fitting) throw Error(Code::usage, "`fit` cannot be called while it runs");
  state.mutex.mark_fitting();
  on_launched_ranks({runtime.threads(), listener_of(options)}, [&](const Session& session) {
    require_loss(state.builder.network());
    take_starting_weights(runtime, starting_weights(state.builder.document()), session.listener);
    ModelTrainee trainee(state, session);
    TrainingOutcome outcome = train_model(trainee, training_of(data, options, session), session);
    runtime.set_calibration(outcome.facts.calibration);
    runtime.last_fit = {std::move(outcome.result.records), std::move(outcome.report)};
  });
  return runtime.last_fit->records.all();
}

}  // namespace

std::vector<Object> Model::fit(const Arrays& data, const FitOptions& options) {
  return fit_on(state(), borrowed_if_any(data), options);
}

std::vector<Object> Model::fit(const DataRef& data, const FitOptions& options) {
  return fit_on(state(), data.source(), options);
}

}  // namespace dagweft

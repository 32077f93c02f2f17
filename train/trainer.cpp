#include <dagweft/train/trainer.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/passes/step.hpp>
#include <dagweft/support/random.hpp>
#include <dagweft/train/frozen_prefix.hpp>
#include <dagweft/train/ranks/replicas.hpp>
#include <dagweft/train/settings_check.hpp>

namespace dagweft {
namespace {

// Names in a saved state. No variable's name starts or ends like these.
constexpr const char* batches_key = ":batches";
constexpr const char* history_key = ":history";
constexpr const char* history_keys_key = ":history_keys";
constexpr const char* meter_key = ":meter";
constexpr std::string_view best_suffix = ":best";

void require_consistent(bool is_consistent) {
  if (!is_consistent)
    throw Error(Code::run, "the saved count of batches does not fit the saved epochs");
}

/// One row has no variance to normalize by, or to learn running statistics from.
void require_company(const BatchPlan& plan, const Graph& forward) {
  if (std::ranges::count(plan.shapes(), 1, &Batch::rows) == 0) return;
  for (const Node* norm : forward.nodes_of(OpId::batch_norm)) {
    if (forward.type(norm->inputs[0]).rank() > 2) continue;
    throw Error(
        Code::train_settings,
        fmt::format("`{}` needs two samples in a batch, but some sample has no other of its length",
                    norm->provenance.origin->path),
        norm->provenance.origin->span,
        "use `layer_norm`, or give the model a mask or lengths, so that lengths can be mixed");
  }
}

BatchPlan plan_training(const LoadedModel& loaded, const Network& network, const Dataset& data,
                        Batching::Kind kind) {
  const Graph forward = forward_step(network.graph, {loss_of(network)});
  require_feedable(forward, data);
  const auto is_trainable = [](const Node* variable) {
    return attr::Variable(*variable).trainable();
  };
  if (std::ranges::none_of(forward.nodes_of(OpId::variable), is_trainable)) {
    throw Error(Code::train_settings,
                "the loss depends on no trainable parameter, so there is nothing to train",
                network.train["loss"].span);
  }
  BatchPlan plan(loaded, data, kind, axis_range(0, data.size()),
                 !forward.nodes_of(OpId::batch_norm).empty());
  if (kind != Batching::Kind::as_they_come) require_company(plan, forward);
  return plan;
}

/// Ranks keep none, since a rank may not fail between their agreement and its step. The count of
/// epochs plays no part, or a run that is resumed for more of them would round otherwise.
NodePaths prefix_to_keep(const LoadedModel& loaded, const Network& network, const Dataset& train,
                         const std::optional<Dataset>& validation) {
  if (loaded.ranks().size() > 1 || !network.loss) return {};
  return frozen_prefix_ends(loaded, network, train,
                            train.size() + (validation ? validation->size() : 0));
}

}  // namespace

Trainer::Trainer(LoadedModel& loaded, const Dataset& train, std::optional<Dataset> validation)
    : Trainer(loaded, train, std::move(validation),
              loaded.build(Mode::training, loaded.batch_size(), train.sizes())) {}

Trainer::Trainer(LoadedModel& loaded, Dataset train, std::optional<Dataset> validation,
                 const Network& network)
    : loaded_(loaded),
      train_(std::move(train)),
      validation_(std::move(validation)),
      prefix_ends_(prefix_to_keep(loaded, network, train_, validation_)),
      stepper_(loaded, train_.varying(), prefix_ends_),
      evaluator_(loaded, Detail::epoch, loaded.settings()["average_weights"].is_object(),
                 loaded.ranks(), prefix_ends_),
      batching_(batching_for_loss(loaded, network, train_)),
      plan_(plan_training(loaded, network, train_, batching_.kind)),
      timetable_(network.train, train_.size(), plan_.size()),
      history_(loaded.settings(), timetable_, validation_.has_value()),
      debugging_programs_(loaded) {
  if (!prefix_ends_.empty()) train_prefix_.emplace(loaded, train_, prefix_ends_);
  if (!prefix_ends_.empty() && validation_)
    validation_prefix_.emplace(loaded, *validation_, prefix_ends_);
  compile_steps();
  order_epoch(0);
}

// Always in one order: the first program chooses the weights' layouts, and those affect rounding.
void Trainer::compile_steps() {
  const auto compile = [&](const Batch& batch, bool updates) {
    for (size_t loss = 0; loss < stepper_.loss_count(); ++loss)
      threads_ = std::max(threads_, stepper_.program(batch, updates, loss).report().threads);
  };
  const int64_t last = plan_.size() - 1;
  const int64_t first_update = std::min(loaded_.settings()["accumulate"].integer() - 1, last);
  if (batching_.kind == Batching::Kind::as_they_come) {
    for (const int64_t place : {int64_t{0}, first_update, last}) {
      compile(plan_[place], timetable_.updates_at(place));
    }
    return;
  }
  // Any ragged batch may come at any place. Only ranks need every program now, since nothing may
  // fail between their agreement and a step.
  const std::vector<Batch> shapes = plan_.shapes();
  stepper_.reserve(shapes.size() * (first_update > 0 ? 2 : 1));
  for (const Batch& batch :
       std::span(shapes).first(loaded_.ranks().size() > 1 ? shapes.size() : 1)) {
    if (first_update > 0) compile(batch, false);
    compile(batch, true);
  }
}

std::vector<std::string> Trainer::remarks() const {
  std::vector<std::string> remarks = stepper_.meter().remarks();
  if (!batching_.remark.empty()) remarks.push_back(batching_.remark);
  return remarks;
}

int64_t Trainer::batches_in_epoch() const {
  return batches_ - std::ssize(history_.records()) * timetable_.batches_per_epoch();
}

bool Trainer::is_at_end_of_epoch() const {
  return batches_in_epoch() == timetable_.batches_per_epoch() || batches_ == timetable_.batches();
}

bool Trainer::is_finished() const {
  if (batches_in_epoch() > 0) return unfinished_record_.has_value();
  return batches_ == timetable_.batches() || history_.has_run_out_of_patience();
}

void Trainer::order_epoch(int64_t epoch) {
  const uint64_t key = derive_key(derive_key(loaded_.seed(), "order"), epoch);
  loaded_.settings()["shuffle"].boolean() ? plan_.shuffle(key) : plan_.follow_samples();
  augmentation_ = derive_key(key, "augmentation");
  ordered_epoch_ = epoch;
}

Batch Trainer::next_batch(size_t loss) {
  const int64_t epoch = std::ssize(history_.records());
  if (ordered_epoch_ != epoch) order_epoch(epoch);
  const int64_t step = timetable_.step_of(batches_ + 1);
  const Schedule& schedule = history_.schedule(loss);
  Batch batch = plan_[batches_in_epoch()];
  if (train_prefix_) train_prefix_->fill(batch.samples);
  batch.augmentation = augmentation_;
  batch.scalars = {.batch = static_cast<int32_t>(batches_ + 1),
                   .update = static_cast<int32_t>(step),
                   .learning_rate = static_cast<float>(schedule.learning_rate(step)),
                   .momentum = static_cast<float>(schedule.momentum(step)),
                   .average_share = static_cast<float>(schedule.average_share(step))};
  return batch;
}

bool Trainer::train_batch() {
  const bool updates = timetable_.updates_at(batches_in_epoch());
  bool finite = true;
  for (size_t loss = 0; loss < stepper_.loss_count(); ++loss)
    finite &= stepper_.step(next_batch(loss), updates, loss);
  ++batches_;
  return finite;
}

bool Trainer::fill_validation_prefix(const ShouldStop& should_stop) {
  for (int64_t sample = 0; validation_prefix_ && sample < validation_->size(); ++sample) {
    if (should_stop && should_stop()) return false;
    validation_prefix_->fill({&sample, 1});
  }
  return true;
}

bool Trainer::close_epoch(const ShouldStop& should_stop) {
  if (!fill_validation_prefix(should_stop)) return false;
  Object record = {{"epoch", history_.records().size() + 1},
                   {"step", step()},
                   {"lr", history_.schedule().learning_rate(step())}};
  for (const Member& figure : stepper_.meter().report(loaded_.ranks())) {
    record.set(figure.key, figure.value);
  }
  if (validation_) {
    const Object report = evaluator_.evaluate(*validation_, should_stop);
    if (report.empty()) return false;
    for (const Member& figure : report) {
      record.set(std::string(validation_prefix) + figure.key, figure.value);
    }
  }
  if (batches_in_epoch() < timetable_.batches_per_epoch()) {
    unfinished_record_ = std::move(record);
    return true;
  }
  if (history_.is_best(record)) {
    for (const ArrayEntry& weight : loaded_.weight_entries()) {
      if (!changes(weight.name)) continue;
      best_weights_.erase(weight.name);  // Or there would be two for a moment.
      best_weights_[weight.name] = loaded_.read(current_result(weight.name));
    }
  }
  history_.add(record);
  stepper_.meter().clear();
  return true;
}

Records Trainer::records() const {
  Records records = history_.records();
  if (unfinished_record_) records.push_back(*unfinished_record_);
  return records;
}

Object Trainer::last_record() const {
  return unfinished_record_ ? *unfinished_record_ : history_.records().back();
}

int64_t Trainer::best_epoch() const {
  const bool is_last = unfinished_record_ && history_.is_best(*unfinished_record_);
  return is_last ? std::ssize(history_.records()) + 1 : history_.best_epoch();
}

std::string Trainer::current_result(const std::string& weight) const {
  const std::string average = weight + std::string(average_suffix);
  const bool has_updated = timetable_.step_of(batches_ + 1) > 1;
  return has_updated && loaded_.is_in_use(average) ? average : weight;
}

bool Trainer::result_is_stored(const std::string& weight) const {
  return best_epoch() == history_.best_epoch() && best_weights_.contains(weight);
}

ArraySource Trainer::result() const {
  return {loaded_.weight_entries(), [this](const std::string& name) {
            if (result_is_stored(name)) return best_weights_.at(name);
            return loaded_.read(current_result(name));
          }};
}

void Trainer::keep_result() {
  const ArraySource weights = result();
  for (const ArrayEntry& weight : weights.entries) {
    if (!result_is_stored(weight.name) && current_result(weight.name) == weight.name) continue;
    loaded_.write(weight.name, weights.read(weight.name));
  }
}

ArraySource Trainer::state() const {
  ArraySource state =
      source_of(Arrays{{batches_key, Array({}, {static_cast<int32_t>(batches_)}, DType::int32)},
                       {meter_key, packed(stepper_.meter().state())},
                       {history_keys_key, packed(history_.records().stored_keys())}});
  state.entries.push_back(packed_entry(history_key, history_.records().stored_numbers()));
  const auto add = [&](const std::vector<ArrayEntry>& entries) {
    state.entries.insert(state.entries.end(), entries.begin(), entries.end());
  };
  add(loaded_.weight_entries());
  if (batches_ > 0) add(loaded_.optimizer_entries());
  for (const auto& [name, values] : best_weights_) {
    state.entries.push_back(entry_of(name + std::string(best_suffix), values));
  }
  state.read = [this, read_progress = std::move(state.read)](const std::string& name) {
    if (name == history_key) return packed(history_.records().stored_numbers());
    if (name == batches_key || name == meter_key || name == history_keys_key)
      return read_progress(name);
    if (!name.ends_with(best_suffix)) return loaded_.read(name);
    return best_weights_.at(name.substr(0, name.size() - best_suffix.size()));
  };
  return state;
}

void Trainer::restore(const ArraySource& state) {
  const Array counter = state.read(batches_key);
  require_consistent(counter.dtype() == DType::int32 && counter.size() == 1);
  const int64_t batches = counter.ints()[0];
  if (batches > timetable_.batches()) {
    throw Error(Code::train_settings,
                fmt::format("the run has taken {} steps, but the model now asks for only {}",
                            timetable_.step_of(batches), timetable_.steps()),
                {}, "raise `train.epochs` or `train.max_steps`");
  }
  batches_ = batches;
  unfinished_record_.reset();
  history_ = History(loaded_.settings(), timetable_, validation_.has_value());
  const Records records(unpacked(state.read(history_keys_key)), unpacked(state.read(history_key)));
  for (size_t epoch = 0; epoch < records.size(); ++epoch) history_.add(records[epoch]);
  require_consistent(batches_in_epoch() >= 0 &&
                     batches_in_epoch() <= timetable_.batches_per_epoch());
  stepper_.meter().restore(unpacked(state.read(meter_key)));

  if (train_prefix_) train_prefix_->clear();
  if (validation_prefix_) validation_prefix_->clear();
  best_weights_.clear();
  for (const ArrayEntry& weight : loaded_.weight_entries()) {
    loaded_.write(weight.name, state.read(weight.name));
    if (history_.best_epoch() == 0 || !changes(weight.name)) continue;
    best_weights_[weight.name] = state.read(weight.name + std::string(best_suffix));
  }
  if (batches_ == 0) return loaded_.clear_optimizer_state();
  for (const ArrayEntry& entry : loaded_.optimizer_entries()) {
    loaded_.write(entry.name, state.read(entry.name));
  }
}

void Trainer::follow_leader() {
  const auto take = [this](const ArraySource& leaders) {
    restore(leaders);
    stepper_.meter().clear_metrics();
  };
  hand_out(loaded_.ranks(), [this] { return state(); }, take);
}

std::vector<std::string> Trainer::describe_debugged_nodes() {
  if (!has_debugged_nodes(loaded_.network())) return {};
  const Batch batch = next_batch();
  std::vector<std::string> lines = debug_lines(debugging_programs_.run(batch, [&] {
    return debugging_graph(loaded_, batch.network(loaded_, Mode::training), true);
  }));
  for (std::string& line : lines) line = fmt::format("step {}, {}", batch.scalars.update, line);
  return lines;
}

Diagnostic Trainer::trace_next_batch() {
  const bool updates = timetable_.updates_at(batches_in_epoch());
  for (size_t loss = 0;; ++loss) {
    const Batch batch = next_batch(loss);
    const Graph step = stepper_.graph(batch.rows(), updates, batch.sizes(), loss);
    Diagnostic fault = trace_non_finite(loaded_, loaded_.ranks(), step, batch,
                                        fmt::format("at step {}", batch.scalars.update));
    const bool is_last = loss + 1 == stepper_.loss_count();
    if (is_last || loaded_.ranks().any(static_cast<bool>(fault.span))) return fault;
  }
}

}  // namespace dagweft

#include <dagweft/train/trainer.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <dagweft/data/shuffle.hpp>

#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/passes/step.hpp>
#include <dagweft/support/random.hpp>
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

Timetable make_timetable(const LoadedModel& loaded, const Dataset& data) {
  const Network network = loaded.build(Mode::training, loaded.batch_size());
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
  // One row has no variance to normalize by, or to learn running statistics from.
  return {network.train, data.size(), !forward.nodes_of(OpId::batch_norm).empty()};
}

}  // namespace

Trainer::Trainer(LoadedModel& loaded, Dataset train, std::optional<Dataset> validation)
    : loaded_(loaded),
      train_(std::move(train)),
      validation_(std::move(validation)),
      stepper_(loaded),
      evaluator_(loaded, Detail::epoch, loaded.settings()["average_weights"].is_object(),
                 loaded.ranks()),
      timetable_(make_timetable(loaded, train_)),
      history_(loaded.settings(), timetable_, validation_.has_value()),
      debugging_programs_(loaded) {
  // Always in this order: the first program chooses the weights' layouts, and those affect
  // rounding.
  const int64_t last = timetable_.batches_per_epoch() - 1;
  const int64_t first_update = std::min(loaded.settings()["accumulate"].integer() - 1, last);
  for (const int64_t batch : {int64_t{0}, first_update, last}) {
    const Program& step = stepper_.program(timetable_.rows_in(batch), timetable_.updates_at(batch));
    threads_ = std::max(threads_, step.report().threads);
  }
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

Batch Trainer::next_batch() {
  const int64_t epoch = std::ssize(history_.records());
  if (ordered_epoch_ != epoch) {
    const uint64_t key = derive_key(derive_key(loaded_.seed(), "order"), epoch);
    const bool shuffles = loaded_.settings()["shuffle"].boolean();
    order_ = shuffles ? shuffled(train_.size(), key) : axis_range(0, train_.size());
    augmentation_ = derive_key(key, "augmentation");
    ordered_epoch_ = epoch;
  }
  const int64_t place = batches_in_epoch();
  const int64_t step = timetable_.step_of(batches_ + 1);
  const Schedule& schedule = history_.schedule();
  return {train_,
          std::span(order_).subspan(timetable_.first_row(place), timetable_.rows_in(place)),
          augmentation_,
          {.batch = static_cast<int32_t>(batches_ + 1),
           .update = static_cast<int32_t>(step),
           .learning_rate = static_cast<float>(schedule.learning_rate(step)),
           .momentum = static_cast<float>(schedule.momentum(step)),
           .average_share = static_cast<float>(schedule.average_share(step))}};
}

bool Trainer::train_batch() {
  const bool finite = stepper_.step(next_batch(), timetable_.updates_at(batches_in_epoch()));
  ++batches_;
  return finite;
}

bool Trainer::close_epoch(const ShouldStop& should_stop) {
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
  const Batch batch = next_batch();
  const Graph step = stepper_.graph(batch.rows(), timetable_.updates_at(batches_in_epoch()));
  return trace_non_finite(loaded_, loaded_.ranks(), step, batch,
                          fmt::format("at step {}", batch.scalars.update));
}

}  // namespace dagweft

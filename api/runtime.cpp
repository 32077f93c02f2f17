#include <dagweft/api/runtime.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include <dagweft/api/mean_of_copies.hpp>
#include <dagweft/data/sources/media_columns.hpp>
#include <dagweft/runtime/memory.hpp>
#include <dagweft/train/inheritance.hpp>
#include <dagweft/train/sizing/backend_choices.hpp>

namespace dagweft {

Runtime::Runtime(const ModelBuilder& builder, const Runtime& other)
    : mode(other.mode),
      last_fit(other.last_fit),
      builder_(builder),
      carried_weights_(other.present_weights()),
      has_weights_(other.has_weights_),
      copies_(other.copies_),
      facts_(other.facts_),
      fitted_weights_(other.fitted_weights_),
      threads_(other.threads_),
      training_passes_(other.training_passes_) {}

Arrays Runtime::present_weights() const {
  if (!live_ || !has_weights_) return carried_weights_;
  Arrays weights;
  for (const ArrayEntry& entry : live_->loaded->weight_entries()) {
    if (live_->loaded->has_values(entry.name))
      weights[entry.name] = live_->loaded->read(entry.name);
  }
  return weights;
}

bool Runtime::has_weights_under(const std::string& name) const {
  const auto is_its = [&](const std::string& weight) {
    return is_under(weight, copies_ > 1 ? copy_name(1) + "." + name : name);
  };
  if (!live_) return std::ranges::any_of(carried_weights_, is_its, &Arrays::value_type::first);
  return has_weights_ &&
         std::ranges::any_of(live_->loaded->weight_entries(), is_its, &ArrayEntry::name);
}

Runtime::Live& Runtime::live() {
  if (live_ && live_version_ == builder_.version()) return *live_;
  if (is_fitting) throw Error(Code::usage, "a model cannot be changed while `fit` runs");
  StoredModel model{builder_.document(), facts_};
  if (copies_ > 1) model.document = mean_of_copies(model.document, facts_.fitted, copies_);
  const Session session{.threads = threads_ > 0 ? threads_ : claimed_threads_, .ranks = ranks_};
  // What the caller's own program holds does not count towards `train.memory_limit`.
  choose_memory_budget(model, session, resident_bytes());
  auto next = std::make_unique<Live>(std::make_shared<LoadedModel>(load_model(model, {}, session)));
  if (has_weights_) next->loaded->adopt(present_weights());
  carried_weights_.clear();
  live_ = std::move(next);
  live_version_ = builder_.version();
  return *live_;
}

Evaluator& Runtime::evaluator() {
  Live& current = live();
  return current.evaluator ? *current.evaluator : current.evaluator.emplace(*current.loaded);
}

Server& Runtime::server() {
  Live& current = live();
  return current.server ? *current.server
                        : current.server.emplace(*current.loaded, threads_, media_columns);
}

LoadedModel& Runtime::loaded_to_write() {
  manual_pass().forget_forward();
  set_calibration(nullptr);
  last_fit.reset();
  has_weights_ = true;
  return loaded();
}

void Runtime::reset() {
  if (std::exchange(copies_, 1) > 1) live_version_ = 0;
  loaded_to_write().reset();
  has_weights_ = false;
  fitted_weights_.clear();
  training_passes_ = 0;
}

Arrays Runtime::forward(const Arrays& feed) {
  ManualPass& pass = manual_pass();
  if (mode == Mode::training) {
    has_weights_ = true;  // Running statistics move.
    ++training_passes_;
  }
  return pass.forward(feed, mode, training_passes_);
}

void Runtime::set_facts(RunFacts facts) {
  facts_ = std::move(facts);
  live_version_ = 0;
}

void Runtime::set_calibration(std::shared_ptr<const Calibration> calibration) {
  if (calibration == facts_.calibration) return;
  facts_.calibration = std::move(calibration);
  if (!live_) return;
  live_->evaluator.reset();
  live_->server.reset();
  live_->loaded->set_calibration(facts_.calibration);
}

Diagnostics Runtime::load_weights(const std::filesystem::path& path,
                                  const std::vector<std::string>& fresh) {
  const std::optional<RunFacts> theirs = facts_of_weights(path);
  const Fitted* const fitted = theirs ? &theirs->fitted : nullptr;
  Diagnostics warnings = dagweft::load_weights(loaded_to_write(), path, {.fresh = fresh});
  const auto is_fresh = [&](const auto& weight) { return matches_any(weight.first, fresh); };
  if (fitted) tie_facts_to_weights();
  std::erase_if(fitted_weights_, is_fresh);
  if (fitted && to_json(*fitted) != to_json(facts_.fitted)) set_facts({*fitted});
  if (fitted && !fresh.empty()) {
    Fitted kept = inherited(loaded().network());
    kept.sizes = fitted->sizes;
    set_facts({kept});
  }
  if (theirs && fresh.empty()) set_calibration(theirs->calibration);
  return warnings;
}

void Runtime::tie_facts_to_weights() {
  fitted_weights_.clear();
  for (const ArrayEntry& entry : loaded().weight_entries())
    fitted_weights_[entry.name] = entry.shape;
}

Fitted Runtime::inherited(const Network& network) const {
  if (fitted_weights_.empty()) return {};
  std::set<std::string> kept;
  for (const Node* variable : network.graph.nodes_of(OpId::variable)) {
    const std::string prefix = copies_ > 1 ? copy_name(1) + "." : "";
    auto before = fitted_weights_.find(prefix + variable->name());
    if (before == fitted_weights_.end()) before = fitted_weights_.find(variable->name());
    const Sizes shape = sizes_of(network.graph.type(variable->outputs[0]).shape);
    if (before != fitted_weights_.end() && before->second == shape) kept.insert(variable->name());
  }
  return inherited_preprocessing(network, facts_.fitted,
                                 [&](const std::string& weight) { return kept.contains(weight); });
}

void Runtime::adopt(std::shared_ptr<LoadedModel> loaded, uint64_t version, RunFacts facts,
                    const Session& session, int64_t copies) {
  copies_ = copies;
  live_ = std::make_unique<Live>(std::move(loaded));
  live_version_ = version;
  facts_ = std::move(facts);
  ranks_ = session.ranks;
  claimed_threads_ = session.threads;
  carried_weights_.clear();
  has_weights_ = true;
  last_fit.reset();
  tie_facts_to_weights();
}

void Runtime::set_threads(int threads) {
  if (threads < 0)
    throw Error(Code::usage, fmt::format("the count of threads cannot be {}", threads));
  threads_ = threads;
  live_version_ = 0;
}

ModuleState& ModuleState::of(const Tensor& tensor, const Span& span) {
  if (!tensor.state_)
    throw Error(Code::usage, "this tensor is empty", span, "assign to it before using it");
  return *tensor.state_;
}

Tensor ModuleState::tensor_at(ModelBuilder::Slot slot) {
  Tensor tensor;
  tensor.state_ = shared_from_this();
  tensor.item_ = slot.item;
  tensor.output_ = slot.output;
  return tensor;
}

Tensors ModuleState::tensors_named(std::span<const Json> references) {
  Tensors tensors;
  for (const Json& reference : references) {
    const auto slot = reference.is_text() ? builder.find(reference.text()) : std::nullopt;
    if (slot) tensors.push_back(tensor_at(*slot));
  }
  return tensors;
}

ModelBuilder::Slot ModuleState::slot_of(const Tensor& tensor, const Span& span) const {
  if (&of(tensor, span) == this) return {tensor.item_, tensor.output_};
  throw Error(Code::usage, fmt::format("`{}` belongs to another model or block", tensor.name()),
              span, "a copy has tensors of its own, which `tensor(name)` finds");
}

}  // namespace dagweft

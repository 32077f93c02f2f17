#include <dagweft/api/jobs/sweep/comparison.hpp>

#include <algorithm>

#include <fmt/format.h>

#include <dagweft/data/input_spec.hpp>
#include <dagweft/ir/model/sections.hpp>
#include <dagweft/runtime/heads.hpp>
#include <dagweft/train/metrics/catalogue.hpp>
#include <dagweft/train/run/parts.hpp>
#include <dagweft/train/settings_check.hpp>

namespace dagweft {
namespace {

constexpr std::array scale_settings = {"standardize", "mean", "std"};

/// By path, the settings that say which rows are held out and what their targets are.
Object held_out_settings(const Network& network) {
  const Object& data = network.data;
  Object settings = {{"train.folds", folds_of(network.train)}};
  for (const std::string key : {"validation", "test", "split", "seed", "table"})
    settings.set("data." + key, data[key]);
  if (data["validation"].is_null() || data["validation"].is_number())
    settings.set("data.train", data["train"]);
  for (const Member& setting : members_of(data["window"])) {
    if (setting.key != "length") settings.set("data.window." + setting.key, setting.value);
  }
  for (const InputSpec& input : input_specs(network, true)) {
    for (const Member& setting : input.settings) {
      const bool names_target =
          input.is_target && std::ranges::count(scale_settings, setting.key) == 0;
      const bool drops_rows = setting.key == "missing" && setting.value == Json("drop");
      const bool cuts_text = setting.key == "tokenizer" && data["window"].is_object();
      if (names_target || drops_rows || cuts_text)
        settings.set(fmt::format("data.inputs.{}.{}", input.name, setting.key), setting.value);
    }
  }
  return settings;
}

std::string first_difference(const Object& one, const Object& other) {
  for (const Object* side : {&one, &other}) {
    for (const Member& member : *side) {
      if (one[member.key] != other[member.key]) return member.key;
    }
  }
  return {};
}

/// The nodes from the loss back to the predictions, the weights and the inputs.
Json::List loss_formula(const Network& network) {
  std::set<Value> predictions;
  for (const Head& head : find_heads(network)) predictions.insert(head.prediction);
  for (const Output& output : network.graph.outputs) predictions.insert(output.value);
  const Value loss = network.loss->value;
  predictions.erase(loss);

  std::vector<size_t> reached;
  for (size_t index = 0; index < network.parts.size(); ++index) {
    const LayerInstance& part = network.parts[index];
    if (part.kind == LayerInstance::Kind::op && std::ranges::count(part.outputs, loss) > 0)
      reached = {index};
  }
  Json::List formula;
  for (size_t next = 0; next < reached.size(); ++next) {
    const LayerInstance& part = network.parts[reached[next]];
    formula.insert(formula.end(), {part.origin->op, part.attributes});
    for (const auto& [place, number] : part.numbers) formula.emplace_back(number);
    for (const auto [index, output] : part.inputs) {
      const LayerInstance& source = network.parts[index];
      const bool is_learnt =
          !source.variables.empty() && source.kind != LayerInstance::Kind::constant;
      if (is_learnt || source.kind == LayerInstance::Kind::input ||
          predictions.contains(source.outputs[output])) {
        continue;
      }
      if (std::ranges::count(reached, index) == 0) reached.push_back(index);
    }
  }
  return formula;
}

/// Equal for two models whose losses on the same rows can be compared.
Json meaning_of_loss(const Network& network) {
  // The targets' scales and the classes' weights are fitted to the training data.
  Json::List meaning = {loss_formula(network), network.data["train"]};
  for (const InputSpec& input : input_specs(network, true)) {
    if (input.is_target) meaning.emplace_back(input.settings);
  }
  return meaning;
}

int64_t validation_rows(const std::vector<Splits>& parts) {
  int64_t rows = 0;
  for (const Splits& part : parts) rows += part.validation ? part.validation->size() : 0;
  return rows;
}

Error unfair_trial(const std::string& values, std::string_view what, std::string help) {
  return Error(Code::train_settings,
               fmt::format("the trials cannot be compared: `{}` changes {}", values, what), {},
               std::move(help));
}

std::vector<Measure> measures_of(const Network& network, Detail detail) {
  std::vector<Measure> measures = choose_measures(network, measured_heads(network), detail);
  std::erase_if(measures, [](const Measure& each) { return each.metric == "confusion_matrix"; });
  return measures;
}

/// What makes each epoch measure that key too.
std::vector<std::string> overrides_to_measure(const Network& network, const std::string& key) {
  const std::vector<Measure> usual = measures_of(network, Detail::epoch);
  if (key == "loss" || std::ranges::count(usual, key, &Measure::key) > 0) return {};
  const std::vector<Measure> all = measures_of(network, Detail::full);
  const auto wanted = std::ranges::find(all, key, &Measure::key);
  if (wanted == all.end()) {
    std::vector<std::string_view> keys = {"loss"};
    for (const Measure& measure : all) keys.emplace_back(measure.key);
    throw Error(Code::train_settings, fmt::format("the model has no figure `{}`", key), {},
                "it has " + quoted_list(keys, "and"));
  }
  std::set<std::string> metrics = {wanted->metric};
  for (const Measure& measure : usual) metrics.insert(measure.metric);
  return {"train.metrics=" + to_string(Json::List(metrics.begin(), metrics.end()))};
}

}  // namespace

Comparison::Comparison(const Network& written, std::filesystem::path directory,
                       const Session& session)
    : written_(written), directory_(std::move(directory)), session_(session) {
  const std::vector<Splits> parts = open_parts(written, session.listener.on_note);
  fingerprint_ = fingerprint_of(parts.back().train) + fingerprint_of(parts.back().validation);
  held_out_rows_ = validation_rows(parts);
  counted_windows_.insert(to_string(written.data["window"]));
  if (held_out_rows_ == 0) {
    throw Error(Code::train_settings,
                "a sweep compares its trials on validation data, and there is none", {},
                R"(add "validation": 0.2 to `data`, or set `train.folds`)");
  }
}

std::vector<Splits> Comparison::open_parts(const Network& network, const Notify& note) const {
  const DataRequest request{.network = network, .note = note, .threads = session_.threads};
  const int64_t folds = folds_of(network.train);
  if (folds > 0) return open_folds(request, directory_, folds);
  return {open_splits(request, directory_)};
}

void Comparison::admit(const Network& trial, const std::string& values) {
  constexpr const char* advice =
      "keep that the same in all trials, or train each and `eval` them on one file";
  const std::string path = first_difference(held_out_settings(written_), held_out_settings(trial));
  if (!path.empty())
    throw unfair_trial(values, fmt::format("the held-out rows or their targets, by `{}`", path),
                       advice);
  // Windows of any length have the same held-out targets, unless some lack that much past.
  if (counted_windows_.insert(to_string(trial.data["window"])).second &&
      validation_rows(open_parts(trial, {})) != held_out_rows_) {
    throw unfair_trial(values, "which windows are held out", advice);
  }
  if (changes_loss_.empty() && meaning_of_loss(trial) != meaning_of_loss(written_))
    changes_loss_ = values;
  if (changes_top_k_.empty() && trial.train["top_k"] != written_.train["top_k"])
    changes_top_k_ = values;
}

std::string Comparison::metric_beside_the_loss() const {
  const std::vector<Measure> measures = measures_of(written_, Detail::full);
  for (const char* key : {"log_loss", "rmse", "accuracy"}) {
    if (std::ranges::count(measures, key, &Measure::key) == 0) continue;
    session_.listener.note(
        fmt::format("`{}` changes what the loss means, so trials are compared by `{}{}`",
                    changes_loss_, validation_prefix, key));
    return key;
  }
  return "loss";
}

std::pair<std::string, std::vector<std::string>> Comparison::choose_metric(
    std::string requested) const {
  std::string key = std::move(requested);
  const bool is_open = key.empty();
  if (is_open)
    key = written_.train["monitor"].is_text() ? written_.train["monitor"].text() : "loss";
  if (key.starts_with(validation_prefix)) key.erase(0, validation_prefix.size());
  if (is_open && key == "loss" && !changes_loss_.empty()) key = metric_beside_the_loss();
  const std::string& unfair = key == "loss" ? changes_loss_ : changes_top_k_;
  if (!unfair.empty() && (key == "loss" || key.ends_with("top_k_accuracy")))
    throw unfair_trial(
        unfair, fmt::format("what `{}` means", key),
        "keep that the same in all trials, or compare them by another metric if the model has one");
  return {std::string(validation_prefix) + key, overrides_to_measure(written_, key)};
}

}  // namespace dagweft

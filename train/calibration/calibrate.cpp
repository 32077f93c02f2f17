#include <dagweft/train/calibration/calibrate.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

#include <dagweft/runtime/batch.hpp>
#include <dagweft/runtime/classes.hpp>
#include <dagweft/runtime/units/units.hpp>
#include <dagweft/train/calibration/fitting.hpp>
#include <dagweft/train/forecast/forecast_figures.hpp>
#include <dagweft/train/metrics/taps.hpp>
#include <dagweft/train/ranks/replicas.hpp>

namespace dagweft {
namespace {

/// Of one head in one pass. Beyond that, an even sample of the rows serves.
constexpr double most_observed_values = 2e6;
constexpr int64_t most_stored_shares = 1000;
constexpr int64_t most_stored_errors = 20'000;
constexpr int64_t most_errors_a_column = 200;

/// Gathers a head's values over the parts of one pass, and then fits to them.
class Collector {
 public:
  virtual ~Collector() = default;
  virtual Observer observer(const ModelOnData& part, size_t head) = 0;
  virtual void fit(HeadCalibration& calibration) = 0;
};

/// A regression's targets and, on held-out rows, its predictions. They are in the user's units.
class ValueCollector : public Collector {
 public:
  ValueCollector(int64_t columns, bool predicts)
      : predicts_(predicts), targets_(columns), predictions_(columns), noises_(columns) {}

  Observer observer(const ModelOnData& part, size_t head) override {
    const Network& network = part.model.network();
    const Scaling scaling = units_of_step(network.graph, find_heads(network)[head],
                                          part.model.fitted(), part.data.varying())
                                .scaling;
    for (size_t column = 0; column < noises_.size() && !scaling.empty(); ++column) {
      noises_[column] = 1e-5 * scaling.deviation[scaling.entry_of(column)];
    }
    return {head,
            [this](Network& built, const Head& own, LengthMasks& masks) {
              const Exprs taps = regression_taps(built.graph, own, masks);
              return predicts_ ? Exprs{taps[1], taps[0]} : Exprs{taps[1]};
            },
            [this, scaling](const Program& program, size_t first) {
              const auto tapped = [&](size_t output) {
                return scaling.undone(output_as<float>(program, output));
              };
              add(tapped(first), predicts_ ? tapped(first + 1) : std::vector<double>());
            }};
  }

  void fit(HeadCalibration& calibration) override {
    const int64_t kept = std::min(most_stored_errors / std::ssize(targets_), most_errors_a_column);
    calibration.columns.resize(targets_.size());
    for (size_t index = 0; index < targets_.size(); ++index) {
      ColumnCalibration& column = calibration.columns[index];
      predicts_ ? fit_errors(column, predictions_[index], targets_[index], kept)
                : fit_targets(column, std::move(targets_[index]), noises_[index]);
    }
  }

 private:
  void add(const std::vector<double>& targets, const std::vector<double>& predictions) {
    for (size_t at = 0; at < targets.size(); ++at) {
      if (!std::isfinite(targets[at]) || (predicts_ && !std::isfinite(predictions[at]))) continue;
      targets_[at % targets_.size()].push_back(targets[at]);
      if (predicts_) predictions_[at % targets_.size()].push_back(predictions[at]);
    }
  }

  bool predicts_;
  // By column.
  std::vector<std::vector<double>> targets_;
  std::vector<std::vector<double>> predictions_;
  std::vector<double> noises_;
};

class ShareCollector : public Collector {
 public:
  ShareCollector(const Head& head, int64_t classes, int64_t labels)
      : is_binary_(head.task == Task::binary),
        uncounted_(uncounted_label(head)),
        classes_(classes),
        counts_(labels, std::vector<double>(classes)) {}

  Observer observer(const ModelOnData& /*part*/, size_t head) override {
    return {head,
            [](Network& built, const Head& own, LengthMasks& masks) {
              return Exprs{labels_tap(built.graph, own, masks)};
            },
            [this](const Program& program, size_t first) {
              for (size_t at = 0; const int32_t label : output_as<int32_t>(program, first)) {
                std::vector<double>& counts = counts_[at++ % counts_.size()];
                if (label != uncounted_ && label >= 0 && label < classes_) ++counts[label];
              }
            }};
  }

  void fit(HeadCalibration& calibration) override {
    for (const std::vector<double>& counts : counts_) {
      const double rows = std::max(std::accumulate(counts.begin(), counts.end(), 0.0), 1.0);
      for (const double count : std::span(counts).subspan(is_binary_ ? 1 : 0)) {
        calibration.shares.push_back(count / rows);
      }
    }
  }

 private:
  bool is_binary_;
  int64_t uncounted_;
  int64_t classes_;
  std::vector<std::vector<double>> counts_;  ///< By label, and then by class.
};

class LogitCollector : public Collector {
 public:
  /// `initial` has no temperature other than 1.
  LogitCollector(const Head& head, int64_t classes, const Calibration& initial)
      : uncounted_(uncounted_label(head)),
        classes_(classes),
        logits_a_row_(head.task == Task::binary ? 1 : classes),
        initial_(initial) {}

  Observer observer(const ModelOnData& /*part*/, size_t head) override {
    return {head,
            [this](Network& built, const Head& own, LengthMasks& masks) {
              return Exprs{logits_tap(built, own, {}), logits_tap(built, own, initial_),
                           labels_tap(built.graph, own, masks)};
            },
            [this](const Program& program, size_t first) {
              add(output_as<float>(program, first), output_as<float>(program, first + 1),
                  output_as<int32_t>(program, first + 2));
            }};
  }

  void fit(HeadCalibration& calibration) override {
    calibration.temperature = fit_temperature(logits_, labels_);
  }

 private:
  void add(std::span<const float> logits, std::span<const float> corrected,
           std::span<const int32_t> labels) {
    for (size_t row = 0; row < labels.size(); ++row) {
      const std::span<const float> own = logits.subspan(row * logits_a_row_, logits_a_row_);
      if (labels[row] == uncounted_ || labels[row] < 0 || labels[row] >= classes_) continue;
      if (!std::ranges::all_of(own, [](float logit) { return std::isfinite(logit); })) continue;
      if (logits_a_row_ < classes_) logits_.emplace_back();
      for (size_t at = row * logits_a_row_; const float logit : own)
        logits_.push_back({logit, corrected[at++] - logit});
      labels_.push_back(labels[row]);
    }
  }

  int64_t uncounted_;
  int64_t classes_;
  int64_t logits_a_row_;
  const Calibration& initial_;
  std::vector<ShiftedLogit> logits_;
  std::vector<int32_t> labels_;
};

/// Null if the pass has nothing to learn of that head.
std::unique_ptr<Collector> collector_for(const ModelOnData& part, const Head& head,
                                         const Calibration& calibration, bool is_held_out) {
  const Graph& graph = part.model.network().graph;
  const int64_t width = width_of(graph, head, part.data.varying());
  if (head.task != Task::regression && is_held_out) {
    if (!calibration[head.name].temperature) return nullptr;
    return std::make_unique<LogitCollector>(head, width, calibration);
  }
  // A target that the model computes with its weights, as a teacher's, has no trivial answer.
  if (depends_on_weights(graph, head.target) || !graph.type(head.target).depends_on(batch_name))
    return nullptr;
  if (head.task == Task::regression) {
    if (width > most_calibrated_columns) return nullptr;
    return std::make_unique<ValueCollector>(width, is_held_out);
  }
  const int64_t labels = separate_labels(graph, head, part.data.varying());
  if (std::max(width, labels) > most_stored_shares) return nullptr;
  return std::make_unique<ShareCollector>(head, width, labels);
}

void fit_to(std::span<const ModelOnData> parts, bool are_held_out, Calibration& calibration) {
  if (rows_of(parts) == 0) return;
  const LoadedModel& first = parts[0].model;
  const std::vector<Head> heads = find_heads(first.network());
  std::map<size_t, std::unique_ptr<Collector>> collectors;
  int64_t values_a_row = 1;
  for (size_t index = 0; index < heads.size(); ++index) {
    auto collector = collector_for(parts[0], heads[index], calibration, are_held_out);
    if (!collector) continue;
    collectors[index] = std::move(collector);
    const Value largest = are_held_out ? heads[index].prediction : heads[index].target;
    const int64_t values = product(sizes_of(first.network().graph.type(largest).shape));
    values_a_row = std::max(values_a_row, values / first.batch_size());
  }
  const double share = most_observed_values / static_cast<double>(values_a_row * rows_of(parts));
  for (const ModelOnData& part : parts) {
    std::vector<Observer> observers;
    observers.reserve(collectors.size());
    for (const auto& [head, collector] : collectors)
      observers.push_back(collector->observer(part, head));
    observe(part, share, observers);
  }
  for (const auto& [head, collector] : collectors)
    collector->fit(calibration.heads[heads[head].name]);
}

/// A class of weight 0 has learnt nothing to correct, so it gets the smallest correction.
std::vector<double> weights_to_correct(const Network& network, const Head& head,
                                       const Fitted& fitted) {
  std::vector<double> weights = loss_weights_of(head, class_names(network.graph, head, fitted));
  const double largest = weights.empty() ? 0 : std::ranges::max(weights);
  const double neutral = head.task == Task::binary ? 1 : largest;
  std::ranges::replace(weights, 0.0, neutral);
  if (std::ranges::count(weights, neutral) == std::ssize(weights)) weights.clear();
  return weights;
}

}  // namespace

std::shared_ptr<const Calibration> initial_calibration(const LoadedModel& loaded) {
  const Network& network = loaded.network();
  require_heads_for_settings(network);
  Calibration calibration;
  for (const Head& head : find_heads(network)) {
    if (head.task == Task::regression) continue;
    HeadCalibration& own = calibration.heads[head.name];
    own.class_weights = weights_to_correct(network, head, loaded.fitted());
    if (network.train["temperature_scaling"] == Json(true)) own.temperature = 1;
  }
  return std::make_shared<const Calibration>(std::move(calibration));
}

std::shared_ptr<const Calibration> calibrate(std::span<const ModelOnData> training,
                                             std::span<const ModelOnData> held_out) {
  Calibration calibration = *initial_calibration(training[0].model);
  fit_to(training, false, calibration);
  fit_to(held_out, true, calibration);
  if (training[0].data.grid())
    calibration.heads[std::string(forecast_head)] =
        calibrate_forecaster(training[0].data, held_out);
  return std::make_shared<const Calibration>(std::move(calibration));
}

std::shared_ptr<const Calibration> calibrate(LoadedModel& loaded, const Splits& splits) {
  std::vector<ModelOnData> parts = {{loaded, splits.train}};
  if (splits.validation) parts.push_back({loaded, *splits.validation});
  return calibrate(std::span(parts).first(1), std::span(parts).subspan(1), loaded.ranks());
}

std::shared_ptr<const Calibration> calibrate(std::span<const ModelOnData> training,
                                             std::span<const ModelOnData> held_out, Ranks& ranks) {
  std::shared_ptr<const Calibration> own = std::make_shared<const Calibration>();
  if (ranks.leads()) own = calibrate(training, held_out);
  if (ranks.size() == 1) return own;
  return std::make_shared<const Calibration>(
      calibration_from_json(leaders_object(ranks, to_json(*own).object())));
}

}  // namespace dagweft

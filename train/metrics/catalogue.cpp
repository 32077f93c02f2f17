#include <dagweft/train/metrics/catalogue.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include <dagweft/train/metrics/probabilities.hpp>

namespace dagweft {
namespace {

/// Past this many classes or columns, a figure for each is too slow to keep or too much to read.
constexpr int64_t max_default_width = 100;

/// A set of tasks.
using Suits = unsigned;
constexpr Suits only(Task task) { return 1U << static_cast<unsigned>(task); }
constexpr Suits any_classes = only(Task::classification) | only(Task::binary);

struct MetricKind {
  std::string_view name;
  Suits suits;
  bool higher_is_better;
};

constexpr std::array metric_kinds = {
    MetricKind{"accuracy", any_classes | only(Task::matching), true},
    MetricKind{"top_k_accuracy", only(Task::classification) | only(Task::matching), true},
    MetricKind{"precision", any_classes, true},
    MetricKind{"recall", any_classes, true},
    MetricKind{"f1", any_classes, true},
    MetricKind{"auc", any_classes, true},
    MetricKind{"pr_auc", any_classes, true},
    MetricKind{"log_loss", any_classes, false},
    MetricKind{"brier", any_classes, false},
    MetricKind{"ece", any_classes, false},
    MetricKind{"perplexity", only(Task::classification), false},
    MetricKind{"mae", only(Task::regression), false},
    MetricKind{"rmse", only(Task::regression), false},
    MetricKind{"r2", only(Task::regression), true},
    MetricKind{"error_rate", only(Task::transcription), false},
    MetricKind{"confusion_matrix", any_classes, false},
};

bool applies(const MetricKind& kind, Task task) { return (kind.suits & only(task)) != 0; }

bool is_in_full_report(std::string_view metric, const Graph& graph, const Head& head) {
  const TensorType& scores = graph.type(head.prediction);
  const int64_t width = width_of(graph, head);
  if (metric == "top_k_accuracy") return false;
  if (metric == "perplexity") return scores.rank() == 3;
  // Every score is too much to keep of sequences and images.
  if (needs_every_score(metric)) return scores.rank() <= 2 && width <= max_default_width;
  return metric != "confusion_matrix" || width <= max_default_width;
}

bool is_wanted(std::string_view metric, const Network& network, const Head& head, Detail detail) {
  if (detail == Detail::full && is_in_full_report(metric, network.graph, head)) return true;
  const Json& listed = network.train["metrics"];
  if (listed.is_list()) return std::ranges::count(listed.list(), Json(metric)) > 0;
  if (head.task == Task::regression) return width_of(network.graph, head) <= max_default_width;
  return metric == "accuracy" || metric == "error_rate";
}

std::unique_ptr<MetricAccumulator> accumulator_of_task(const MeasuredHead& measured,
                                                       const MetricNames& metrics) {
  switch (measured.head.task) {
    case Task::regression: return make_regression_accumulator(measured);
    case Task::matching: return make_matching_accumulator(measured, metrics);
    case Task::transcription: return make_transcription_accumulator(measured);
    default: return make_class_accumulator(measured, metrics);
  }
}

}  // namespace

std::vector<Measure> choose_measures(const Network& network, const std::vector<Head>& heads,
                                     Detail detail) {
  std::vector<Measure> measures;
  for (size_t index = 0; index < heads.size(); ++index) {
    for (const MetricKind& kind : metric_kinds) {
      const auto has_it = [&](const Head& head) { return applies(kind, head.task); };
      if (!has_it(heads[index]) || !is_wanted(kind.name, network, heads[index], detail)) continue;
      const std::string metric(kind.name);
      const bool shared = std::ranges::count_if(heads, has_it) > 1;
      measures.push_back({shared ? heads[index].name + "." + metric : metric, metric, index});
    }
  }
  return measures;
}

std::unique_ptr<MetricAccumulator> make_accumulator(const MeasuredHead& measured, size_t head,
                                                    std::span<const Measure> measures) {
  MetricNames metrics;
  for (const Measure& measure : measures) {
    if (measure.head == head) metrics.push_back(measure.metric);
  }
  if (metrics.empty()) return nullptr;
  auto accumulator = accumulator_of_task(measured, metrics);
  accumulator->clear();
  return accumulator;
}

std::string remark_on(std::string_view metric, const Object& context) {
  const auto from = [&](std::string_view key, fmt::format_string<const std::string&> sentence) {
    return context[key].is_text() ? fmt::format(sentence, context[key].text()) : "";
  };
  if (metric == "precision" || metric == "recall" || metric == "f1" || metric == "pr_auc") {
    return from("positive_class", "of the class `{}`");
  }
  if (metric == "season") return "the baseline is seasonal naive: it repeats so many last steps";
  if (metric == "threshold") return from("positive_class", "`{}` is chosen above this probability");
  if (metric == "majority_rate") return from("majority_class", "of always answering `{}`");
  if (metric == "mae" || metric == "rmse" || metric == "width")
    return from("units", "in units of {}");
  return metric == "loss" ? from("loss_units", "in {} units") : "";
}

bool higher_is_better(std::string_view key) {
  return std::ranges::any_of(metric_kinds, [&](const MetricKind& kind) {
    return kind.higher_is_better && key.ends_with(kind.name);
  });
}

}  // namespace dagweft

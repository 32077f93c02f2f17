#include <dagweft/train/metrics/catalogue.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include <dagweft/train/metrics/probabilities.hpp>

namespace dagweft {
namespace {

/// Past this many classes or columns, a figure for each is too slow to keep or too much to read.
constexpr int64_t max_default_width = 100;

enum class Suits { classes, classes_and_binary, regression };

struct MetricKind {
  std::string_view name;
  Suits suits;
  bool higher_is_better;
};

constexpr std::array metric_kinds = {
    MetricKind{"accuracy", Suits::classes_and_binary, true},
    MetricKind{"top_k_accuracy", Suits::classes, true},
    MetricKind{"precision", Suits::classes_and_binary, true},
    MetricKind{"recall", Suits::classes_and_binary, true},
    MetricKind{"f1", Suits::classes_and_binary, true},
    MetricKind{"auc", Suits::classes_and_binary, true},
    MetricKind{"pr_auc", Suits::classes_and_binary, true},
    MetricKind{"log_loss", Suits::classes_and_binary, false},
    MetricKind{"brier", Suits::classes_and_binary, false},
    MetricKind{"ece", Suits::classes_and_binary, false},
    MetricKind{"perplexity", Suits::classes, false},
    MetricKind{"mae", Suits::regression, false},
    MetricKind{"rmse", Suits::regression, false},
    MetricKind{"r2", Suits::regression, true},
    MetricKind{"confusion_matrix", Suits::classes_and_binary, false},
};

bool applies(const MetricKind& kind, Task task) {
  if (kind.suits == Suits::classes) return task == Task::classification;
  return (kind.suits == Suits::regression) == (task == Task::regression);
}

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
  return metric == "accuracy";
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
  auto accumulator = measured.head.task == Task::regression
                         ? make_regression_accumulator(measured)
                         : make_class_accumulator(measured, metrics);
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

#include <algorithm>
#include <cmath>
#include <numeric>

#include <dagweft/ir/prims.hpp>
#include <dagweft/runtime/batch.hpp>
#include <dagweft/train/metrics/accumulator.hpp>

namespace dagweft {
namespace {

Expr with_classes_last(Expr x, int64_t class_axis) {
  Sizes axes = axis_range(0, x.rank());
  axes.erase(axes.begin() + class_axis);
  axes.push_back(class_axis);
  return permute(x, axes);
}

/// The chance that a positive scores above a negative, with ties counting half.
std::optional<double> area_under_curve(std::vector<std::pair<double, bool>> scored) {
  std::ranges::sort(scored);
  double negatives = 0;
  double wins = 0;
  for (auto tie = scored.begin(); tie != scored.end();) {
    const auto end =
        std::find_if(tie + 1, scored.end(), [&](const auto& s) { return s.first != tie->first; });
    const auto positives = std::count_if(tie, end, [](const auto& s) { return s.second; });
    const auto tied_negatives = static_cast<double>(end - tie - positives);
    wins += static_cast<double>(positives) * (negatives + tied_negatives / 2);
    negatives += tied_negatives;
    tie = end;
  }
  const double pairs = negatives * (static_cast<double>(scored.size()) - negatives);
  return pairs > 0 ? std::optional(wins / pairs) : std::nullopt;
}

class ClassAccumulator : public MetricAccumulator {
 public:
  ClassAccumulator(const Head& head, ClassList list, const MetricNames& metrics, int64_t top_k)
      : list_(std::move(list)),
        classes_(std::ssize(list_.names)),
        scores_a_row_(head.task == Task::binary ? 1 : classes_),
        binary_(head.task == Task::binary),
        threshold_(head.takes_probabilities ? 0.5F : 0.0F),
        ignored_(head.ignored_label),
        top_k_(std::ranges::count(metrics, "top_k_accuracy") > 0 ? top_k : 0),
        keeps_scores_(std::ranges::count(metrics, "auc") > 0),
        keeps_confusion_(std::ranges::count(metrics, "confusion_matrix") > 0),
        sums_surprise_(std::ranges::count(metrics, "perplexity") > 0) {
    sum_count = keeps_confusion_ ? confusion(classes_, 0) : confusion(0, 0);
  }

  Exprs taps(Graph& graph, const Head& head, LengthMasks& masks) const override {
    Expr scores{&graph, head.prediction};
    Expr labels{&graph, head.target};
    const auto padding = static_cast<double>(ignored_.value_or(-100));
    if (binary_) {
      const Expr is_yes = compare(OpId::gt, cast(labels, DType::float32), 0.5);
      return {scores, masks.filled(cast(is_yes, DType::int32), padding)};
    }

    scores = with_classes_last(scores, head.class_axis);
    if (labels.dtype() == DType::float32) {
      labels = emit(prim::Argmax{.dim = head.class_axis}, {labels});
    }
    labels = masks.filled(labels, padding);
    if (!sums_surprise_) return {scores, labels};
    // Where the loss computes just this, the two nodes are merged.
    const Shape rows(scores.shape().begin(), scores.shape().end() - 1);
    return {scores, labels,
            emit(prim::SoftmaxCrossEntropy{.ignore_index = ignored_.value_or(-100)},
                 {scores, reshape(cast(labels, DType::int32), rows)})};
  }

  void add(const Program& program, size_t first_output) override {
    const std::span<const float> scores = output_as<float>(program, first_output);
    const std::span<const int32_t> labels = output_as<int32_t>(program, first_output + 1);
    for (size_t row = 0; row < labels.size(); ++row) {
      const int32_t label = labels[row];
      if (label == ignored_ || label < 0 || label >= classes_) continue;
      add_row(scores.subspan(row * scores_a_row_, scores_a_row_), label);
    }
    if (!sums_surprise_) return;
    const std::span<const float> losses = output_as<float>(program, first_output + 2);
    totals[surprise] += std::accumulate(losses.begin(), losses.end(), 0.0);
  }

  Json value(std::string_view metric) const override {
    const double rows = sum_over_classes(actual(0));
    if (rows == 0) return {};
    if (metric == "accuracy") return sum_over_classes(hits(0)) / rows;
    if (metric == "top_k_accuracy") return totals[top_k_hits] / rows;
    if (metric == "perplexity") return std::exp(totals[surprise] / rows);
    if (metric == "auc") return mean_auc();
    if (metric == "confusion_matrix") return confusion_matrix();
    return list_.positive ? figure_of_class(metric, *list_.positive) : mean_hit_rate(metric);
  }

  Object context() const override {
    Object context;
    if (const double rows = sum_over_classes(actual(0)); rows > 0) {
      const int64_t majority =
          std::ranges::max(list_.order, {}, [&](int64_t label) { return totals[actual(label)]; });
      context.set("majority_rate", totals[actual(majority)] / rows);
      context.set("majority_class", list_.names[majority]);
    }
    if (list_.positive) context.set("positive_class", list_.names[*list_.positive]);
    if (!keeps_confusion_) return context;
    Json::List names;
    Object figures;
    for (const int64_t label : list_.order) {
      names.emplace_back(list_.names[label]);
      figures.set(list_.names[label], figures_of_class(label));
    }
    context.set("classes", std::move(names));
    context.set("per_class", std::move(figures));
    return context;
  }

 private:
  // Places in `totals`.
  static constexpr size_t top_k_hits = 0;
  static constexpr size_t surprise = 1;
  static size_t hits(int64_t label) { return 2 + label; }
  size_t predicted(int64_t label) const { return hits(classes_) + label; }
  size_t actual(int64_t label) const { return predicted(classes_) + label; }
  size_t confusion(int64_t label, int64_t choice) const {
    return actual(classes_) + label * classes_ + choice;
  }

  void add_row(std::span<const float> scores, int32_t label) {
    const int64_t choice = binary_ ? int64_t{scores[0] > threshold_} : first_maximum(scores);
    totals[hits(label)] += choice == label ? 1 : 0;
    ++totals[predicted(choice)];
    ++totals[actual(label)];
    if (keeps_confusion_) ++totals[confusion(label, choice)];
    if (top_k_ > 0 && rank_of(scores, label) < top_k_) ++totals[top_k_hits];
    if (keeps_scores_) keep_scores(scores, label);
  }

  /// This avoids branches, which would be mispredicted in every row.
  static int64_t first_maximum(std::span<const float> scores) {
    int64_t place = 0;
    float largest = scores[0];
    for (int64_t index = 1; index < std::ssize(scores); ++index) {
      place += (index - place) * int64_t{scores[index] > largest};
      largest = std::max(largest, scores[index]);
    }
    return place;
  }

  /// As in `first_maximum`, the earlier class wins a tie.
  static int64_t rank_of(std::span<const float> scores, int32_t label) {
    const float own = scores[label];
    return std::ranges::count_if(scores.first(label), [&](float other) { return other >= own; }) +
           std::ranges::count_if(scores.subspan(label), [&](float other) { return other > own; });
  }

  /// The label, then for each class that has a curve a number that rises with its probability.
  void keep_scores(std::span<const float> scores, int32_t label) {
    totals.push_back(label);
    if (classes_ == 2) return totals.push_back(binary_ ? scores[0] : scores[1] - scores[0]);
    const double largest = std::ranges::max(scores);
    double sum = 0;
    for (const float score : scores) sum += std::exp(score - largest);
    for (const float score : scores) totals.push_back(score - largest - std::log(sum));
  }

  /// Two classes have the same area, so one curve serves.
  int64_t first_scored_class() const { return classes_ == 2 ? 1 : 0; }

  double sum_over_classes(size_t first) const {
    return std::accumulate(&totals[first], &totals[first] + classes_, 0.0);
  }

  bool occurs(int64_t label) const { return totals[predicted(label)] + totals[actual(label)] > 0; }

  /// Precision, recall and F1 all divide hits by a blend of the predicted and the actual count.
  double hit_rate(std::string_view metric, int64_t label) const {
    const double share = metric == "recall" ? 0 : metric == "precision" ? 1 : 0.5;
    const double base = share * totals[predicted(label)] + (1 - share) * totals[actual(label)];
    return base > 0 ? totals[hits(label)] / base : 0;
  }

  double mean_hit_rate(std::string_view metric) const {
    double sum = 0;
    double present = 0;
    for (int64_t label = 0; label < classes_; ++label) {
      sum += hit_rate(metric, label);
      if (occurs(label)) ++present;
    }
    return sum / present;
  }

  Json figure_of_class(std::string_view metric, int64_t label) const {
    return occurs(label) ? Json(hit_rate(metric, label)) : Json();
  }

  Object figures_of_class(int64_t label) const {
    Object figures;
    for (const char* metric : {"precision", "recall", "f1"}) {
      figures.set(metric, figure_of_class(metric, label));
    }
    figures.set("support", static_cast<int64_t>(totals[actual(label)]));
    return figures;
  }

  Json mean_auc() const {
    const int64_t curves = classes_ - first_scored_class();
    double sum = 0;
    double defined = 0;
    for (int64_t curve = 0; curve < curves; ++curve) {
      const auto positive = static_cast<double>(first_scored_class() + curve);
      std::vector<std::pair<double, bool>> scored;
      for (size_t row = sum_count; row + curves < totals.size(); row += 1 + curves) {
        scored.emplace_back(totals[row + 1 + curve], totals[row] == positive);
      }
      const std::optional<double> area = area_under_curve(std::move(scored));
      sum += area.value_or(0);
      defined += area ? 1 : 0;
    }
    return defined > 0 ? Json(sum / defined) : Json();
  }

  Json confusion_matrix() const {
    Json::List rows;
    for (const int64_t label : list_.order) {
      Sizes counts;
      for (const int64_t choice : list_.order) {
        counts.push_back(static_cast<int64_t>(totals[confusion(label, choice)]));
      }
      rows.emplace_back(counts);
    }
    return rows;
  }

  ClassList list_;
  int64_t classes_;
  int64_t scores_a_row_;
  bool binary_;
  float threshold_;
  std::optional<int64_t> ignored_;
  int64_t top_k_;
  bool keeps_scores_;
  bool keeps_confusion_;
  bool sums_surprise_;
};

}  // namespace

std::unique_ptr<MetricAccumulator> make_class_accumulator(const Graph& graph, const Head& head,
                                                          const Fitted& fitted,
                                                          const MetricNames& metrics,
                                                          int64_t top_k) {
  return std::make_unique<ClassAccumulator>(head, classes_of(graph, head, fitted), metrics, top_k);
}

}  // namespace dagweft

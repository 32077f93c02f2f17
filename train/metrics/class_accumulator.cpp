#include <algorithm>
#include <cmath>
#include <numeric>

#include <dagweft/ir/prims.hpp>
#include <dagweft/runtime/batch.hpp>
#include <dagweft/runtime/classes.hpp>
#include <dagweft/train/metrics/accumulator.hpp>
#include <dagweft/train/metrics/probabilities.hpp>
#include <dagweft/train/metrics/taps.hpp>

namespace dagweft {
namespace {

/// A class that training never saw costs the baseline much, but not infinitely, as in scikit-learn.
float log_of_share(double share) {
  return static_cast<float>(std::log(std::max(share, std::numeric_limits<double>::epsilon())));
}

double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

class ClassAccumulator : public MetricAccumulator {
 public:
  ClassAccumulator(const MeasuredHead& measured, const MetricNames& metrics)
      : list_(classes_of(measured.network.graph, measured.head, measured.fitted)),
        classes_(std::ssize(list_.names)),
        binary_(measured.head.task == Task::binary),
        uncounted_(uncounted_label(measured.head)),
        metrics_(metrics),
        top_k_(wants("top_k_accuracy") ? measured.network.train["top_k"].integer() : 0),
        keeps_scores_(std::ranges::any_of(metrics, needs_every_score)),
        keeps_confusion_(wants("confusion_matrix")),
        sums_surprise_(wants("perplexity") || wants("log_loss")),
        calibration_(measured.calibration),
        decision_(measured.network, measured.head, measured.fitted, calibration_) {
    const std::vector<double>& shares = calibration_[measured.head.name].shares;
    const int64_t labels =
        separate_labels(measured.network.graph, measured.head, measured.options.ragged);
    if (measured.options.detail == Detail::full &&
        std::ssize(shares) == (binary_ ? labels : classes_))
      training_shares_ = shares;
    sum_count = answers(binary_ ? std::ssize(training_shares_) : 0, 0);
  }

  Exprs taps(Network& network, const Head& head, LengthMasks& masks) const override {
    const Expr scores = logits_tap(network, head, calibration_);
    const Expr labels = labels_tap(network.graph, head, masks);
    if (binary_ || !sums_surprise_) return {scores, labels};
    // Where the loss computes just this, the two nodes are merged.
    const Shape rows(scores.shape().begin(), scores.shape().end() - 1);
    return {scores, labels,
            emit(prim::SoftmaxCrossEntropy{.ignore_index = uncounted_},
                 {scores, reshape(cast(labels, DType::int32), rows)})};
  }

  void add(const Program& program, size_t first_output) override {
    const std::span<const float> scores = output_as<float>(program, first_output);
    const std::span<const int32_t> labels = output_as<int32_t>(program, first_output + 1);
    for (int64_t row = 0; row < std::ssize(labels); ++row) {
      const int32_t label = labels[row];
      if (label == uncounted_ || label < 0 || label >= classes_) continue;
      binary_ ? add_answer(scores[row], label, row, 1)
              : add_scores(scores.subspan(row * classes_, classes_), label, 1);
    }
    if (binary_ || !sums_surprise_) return;
    const std::span<const float> losses = output_as<float>(program, first_output + 2);
    totals[surprise] += std::accumulate(losses.begin(), losses.end(), 0.0);
  }

  void absorb(const MetricAccumulator& other) override {
    if (dynamic_cast<const ClassAccumulator&>(other).list_.names != list_.names ||
        other.sum_count != sum_count)
      throw Error(Code::run,
                  "the models differ in their classes, so their figures cannot be pooled");
    merge(other.totals);
  }

  Json value(std::string_view metric) const override {
    const double rows = sum_over_classes(actual(0));
    if (rows == 0) return {};
    if (metric == "accuracy") return sum_over_classes(hits(0)) / rows;
    if (metric == "top_k_accuracy") return totals[top_k_hits] / rows;
    if (metric == "log_loss") return totals[surprise] / rows;
    if (metric == "perplexity") return std::exp(totals[surprise] / rows);
    if (metric == "auc") return probabilities().auc();
    if (metric == "pr_auc") return probabilities().average_precision();
    if (metric == "brier") return probabilities().brier_score();
    if (metric == "ece") return probabilities().calibration_error();
    if (metric == "confusion_matrix") return confusion_matrix();
    return list_.positive ? figure_of_class(metric, *list_.positive) : mean_hit_rate(metric);
  }

  Object curves() const override {
    if (!keeps_scores_ || !list_.positive) return {};
    return {{"precision_recall", probabilities().precision_recall_curve()}};
  }

  Object context() const override {
    Object context;
    if (const double rows = sum_over_classes(actual(0)); rows > 0) {
      const int64_t majority =
          std::ranges::max(list_.order, {}, [&](int64_t label) { return totals[actual(label)]; });
      context.set("majority_rate", totals[actual(majority)] / rows);
      context.set("majority_class", list_.names[majority]);
    }
    if (list_.positive) {
      context.set("positive_class", list_.names[*list_.positive]);
      context.set("threshold", decision_.threshold(*list_.positive));
    }
    if (!training_shares_.empty()) context.set("baseline", baseline());
    if (keeps_scores_) context.set("reliability", probabilities().reliability());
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

  /// How often one of a binary head's labels was no (0) or yes (1). Only the baseline needs it.
  size_t answers(int64_t label, int64_t answer) const {
    return confusion(keeps_confusion_ ? classes_ : 0, 0) + 2 * label + answer;
  }

  bool wants(std::string_view metric) const { return std::ranges::count(metrics_, metric) > 0; }

  ClassProbabilities probabilities() const {
    return {classes_, list_.positive, std::span(totals).subspan(sum_count), row_counts_};
  }

  void add_choice(std::span<const float> scores, int32_t label, int64_t choice, double count) {
    totals[hits(label)] += choice == label ? count : 0;
    totals[predicted(choice)] += count;
    totals[actual(label)] += count;
    if (keeps_confusion_) totals[confusion(label, choice)] += count;
    if (keeps_scores_) ClassProbabilities::append_row(totals, scores, label);
  }

  void add_answer(float logit, int32_t answer, int64_t element, double count) {
    add_choice({&logit, 1}, answer, int64_t{logit + decision_.bias_of_yes(element) > 0}, count);
    if (sums_surprise_) totals[surprise] += count * softplus(answer == 1 ? -logit : logit);
    if (!training_shares_.empty())
      totals[answers(element % std::ssize(training_shares_), answer)] += count;
  }

  void add_scores(std::span<const float> scores, int32_t label, double count) {
    add_choice(scores, label,
               decision_.is_plain() ? first_maximum(scores) : decision_.choice(scores), count);
    if (top_k_ > 0 && rank_of(scores, label) < top_k_) totals[top_k_hits] += count;
  }

  /// The figures of a model that gives each of these rows the training rows' shares.
  Object baseline() const {
    ClassAccumulator trivial = *this;
    trivial.clear();
    trivial.decision_ = {};
    std::vector<float> logits(training_shares_.size());
    std::ranges::transform(training_shares_, logits.begin(), log_of_share);
    for (int32_t label = 0; label < std::ssize(logits); ++label) {
      if (!binary_) {
        trivial.add_scores(logits, label, trivial.row_counts_.emplace_back(totals[actual(label)]));
        trivial.totals[surprise] -= totals[actual(label)] * logits[label];
        continue;
      }
      const float logit = logits[label] - log_of_share(1 - training_shares_[label]);
      for (const int32_t answer : {0, 1}) {
        trivial.add_answer(logit, answer, label,
                           trivial.row_counts_.emplace_back(totals[answers(label, answer)]));
      }
    }
    Object figures;
    for (const std::string& metric : metrics_) {
      if (metric != "confusion_matrix") figures.set(metric, trivial.value(metric));
    }
    return figures;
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
  bool binary_;
  int64_t uncounted_;
  MetricNames metrics_;
  int64_t top_k_;
  bool keeps_scores_;
  bool keeps_confusion_;
  bool sums_surprise_;
  Calibration calibration_;
  Decision decision_;
  std::vector<double> training_shares_;  ///< Empty unless it gives baselines.
  std::vector<double> row_counts_;       ///< Of the baseline's few distinct rows.
};

}  // namespace

std::unique_ptr<MetricAccumulator> make_class_accumulator(const MeasuredHead& measured,
                                                          const MetricNames& metrics) {
  return std::make_unique<ClassAccumulator>(measured, metrics);
}

}  // namespace dagweft

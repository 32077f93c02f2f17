#pragma once

#include <algorithm>
#include <optional>
#include <span>

#include <dagweft/support/json.hpp>

namespace dagweft {

inline bool needs_every_score(std::string_view metric) {
  return metric == "auc" || metric == "pr_auc" || metric == "brier" || metric == "ece";
}

/// The figures that need every row's probabilities, as scikit-learn computes them. Each is null
/// where it is undefined.
class ClassProbabilities {
 public:
  /// A row is its label, and then the logit of the second of two classes, or else each class's
  /// log-probability. `counts` says how often each row occurs; if it is empty, once.
  ClassProbabilities(int64_t classes, std::optional<int64_t> positive, std::span<const double> rows,
                     std::span<const double> counts);

  /// Appends the row of a sample with those logits. A single logit is the second class's.
  static void append_row(std::vector<double>& rows, std::span<const float> logits, int32_t label);

  // Of the positive class, or else the mean of each class against the rest.
  Json auc() const;
  Json average_precision() const;

  /// The mean squared error of the positive class's probability, or else its sum over the classes.
  Json brier_score() const;
  /// For each tenth of the probabilities that occurs: its `rows`, their mean `probability`, and the
  /// `share` that came true. They are of the positive class, or else of each row's likeliest.
  Json reliability() const;
  /// The mean gap between the two, over the rows.
  Json calibration_error() const;
  /// Up to a few hundred points of [recall, precision] of the positive class, as the threshold
  /// falls.
  Json precision_recall_curve() const;

 private:
  /// The rows of a class, and the others, that score at least some threshold.
  struct Cut {
    double positives = 0;
    double negatives = 0;
  };

  size_t size() const { return rows_.size() / stride_; }
  int64_t label_of(size_t row) const { return static_cast<int64_t>(rows_[row * stride_]); }
  double count_of(size_t row) const { return counts_.empty() ? 1 : counts_[row]; }
  /// It rises with the class's probability.
  double score_of(size_t row, int64_t label) const;
  double probability_of(size_t row, int64_t label) const;
  int64_t likeliest_of(size_t row) const;
  /// One with no rows, and then one at each distinct score, from the highest.
  std::vector<Cut> cuts_of(int64_t label) const;
  template <class Area>
  Json mean_area(const Area& area_of) const;

  int64_t classes_;
  std::optional<int64_t> positive_;
  size_t stride_;
  std::span<const double> rows_;
  std::span<const double> counts_;
};

/// How many classes come before that one. The earlier class wins a tie.
inline int64_t rank_of(std::span<const float> scores, int32_t label) {
  const float own = scores[label];
  return std::ranges::count_if(scores.first(label), [&](float other) { return other >= own; }) +
         std::ranges::count_if(scores.subspan(label), [&](float other) { return other > own; });
}

}  // namespace dagweft

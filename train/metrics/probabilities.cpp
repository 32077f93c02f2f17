#include <dagweft/train/metrics/probabilities.hpp>

#include <algorithm>
#include <array>
#include <cmath>

namespace dagweft {
namespace {

constexpr int reliability_bins = 10;
/// A curve leaves out points that are nearer than this to the one before.
constexpr double least_curve_step = 0.005;

}  // namespace

ClassProbabilities::ClassProbabilities(int64_t classes, std::optional<int64_t> positive,
                                       std::span<const double> rows, std::span<const double> counts)
    : classes_(classes),
      positive_(positive),
      stride_(classes == 2 ? 2 : 1 + classes),
      rows_(rows),
      counts_(counts) {}

void ClassProbabilities::append_row(std::vector<double>& rows, std::span<const float> logits,
                                    int32_t label) {
  rows.push_back(label);
  if (logits.size() <= 2)
    return rows.push_back(logits.size() == 1 ? logits[0] : logits[1] - logits[0]);
  const double largest = std::ranges::max(logits);
  double sum = 0;
  for (const float logit : logits) sum += std::exp(logit - largest);
  const double normalizer = largest + std::log(sum);
  for (const float logit : logits) rows.push_back(logit - normalizer);
}

double ClassProbabilities::score_of(size_t row, int64_t label) const {
  const double* const scores = &rows_[row * stride_ + 1];
  if (classes_ != 2) return scores[label];
  return label == 1 ? scores[0] : -scores[0];
}

double ClassProbabilities::probability_of(size_t row, int64_t label) const {
  const double score = score_of(row, label);
  return classes_ == 2 ? 1 / (1 + std::exp(-score)) : std::exp(score);
}

int64_t ClassProbabilities::likeliest_of(size_t row) const {
  const std::span<const double> scores = rows_.subspan(row * stride_ + 1, classes_);
  return std::ranges::max_element(scores) - scores.begin();
}

std::vector<ClassProbabilities::Cut> ClassProbabilities::cuts_of(int64_t label) const {
  std::vector<std::pair<double, size_t>> ranked;
  ranked.reserve(size());
  for (size_t row = 0; row < size(); ++row) {
    const double score = score_of(row, label);
    if (count_of(row) > 0) ranked.emplace_back(std::isnan(score) ? -HUGE_VAL : score, row);
  }
  std::ranges::sort(ranked, std::greater());
  std::vector<Cut> cuts(1);
  for (size_t place = 0; place < ranked.size(); ++place) {
    const auto [score, row] = ranked[place];
    if (place == 0 || score != ranked[place - 1].first) cuts.push_back(cuts.back());
    (label_of(row) == label ? cuts.back().positives : cuts.back().negatives) += count_of(row);
  }
  return cuts;
}

/// `area_of` gives the part that lies between two cuts. A class counts only if some rows have it
/// and some do not.
template <class Area>
Json ClassProbabilities::mean_area(const Area& area_of) const {
  double sum = 0;
  double defined = 0;
  for (int64_t label = 0; label < classes_ && size() > 0; ++label) {
    if (positive_ && label != *positive_) continue;
    const std::vector<Cut> cuts = cuts_of(label);
    if (cuts.back().positives == 0 || cuts.back().negatives == 0) continue;
    for (size_t cut = 1; cut < cuts.size(); ++cut) {
      sum += area_of(cuts[cut - 1], cuts[cut], cuts.back());
    }
    ++defined;
  }
  return defined > 0 ? Json(std::min(sum / defined, 1.0)) : Json();
}

Json ClassProbabilities::auc() const {
  return mean_area([](const Cut& before, const Cut& cut, const Cut& all) {
    const double recall = (before.positives + cut.positives) / 2 / all.positives;
    return recall * (cut.negatives - before.negatives) / all.negatives;
  });
}

Json ClassProbabilities::average_precision() const {
  return mean_area([](const Cut& before, const Cut& cut, const Cut& all) {
    const double precision = cut.positives / (cut.positives + cut.negatives);
    return precision * (cut.positives - before.positives) / all.positives;
  });
}

Json ClassProbabilities::brier_score() const {
  double sum = 0;
  double rows = 0;
  for (size_t row = 0; row < size(); ++row) {
    for (int64_t label = classes_ == 2 ? 1 : 0; label < classes_; ++label) {
      const double error = probability_of(row, label) - (label_of(row) == label ? 1 : 0);
      sum += count_of(row) * error * error;
    }
    rows += count_of(row);
  }
  return rows > 0 ? Json(sum / rows) : Json();
}

Json ClassProbabilities::reliability() const {
  struct Bin {
    double rows = 0;
    double expected = 0;
    double seen = 0;
  };
  std::array<Bin, reliability_bins> bins;
  for (size_t row = 0; row < size(); ++row) {
    const int64_t label = positive_ ? *positive_ : likeliest_of(row);
    const double probability = probability_of(row, label);
    if (std::isnan(probability)) continue;
    const auto upper_edge = static_cast<int>(std::ceil(probability * reliability_bins));
    Bin& bin = bins[std::clamp(upper_edge, 1, reliability_bins) - 1];
    bin.rows += count_of(row);
    bin.expected += count_of(row) * probability;
    if (label_of(row) == label) bin.seen += count_of(row);
  }
  Json::List listed;
  for (const Bin& bin : bins) {
    if (bin.rows == 0) continue;
    listed.emplace_back(Object{{"rows", static_cast<int64_t>(bin.rows)},
                               {"probability", bin.expected / bin.rows},
                               {"share", bin.seen / bin.rows}});
  }
  return listed;
}

Json ClassProbabilities::calibration_error() const {
  const Json bins = reliability();
  double sum = 0;
  double rows = 0;
  for (const Json& bin : bins.list()) {
    const double gap = std::abs(bin["probability"].number() - bin["share"].number());
    // A smaller gap is only the rounding of the logits.
    if (gap > std::numeric_limits<float>::epsilon()) sum += bin["rows"].number() * gap;
    rows += bin["rows"].number();
  }
  return rows > 0 ? Json(sum / rows) : Json();
}

Json ClassProbabilities::precision_recall_curve() const {
  if (!positive_) return {};
  const std::vector<Cut> cuts = cuts_of(*positive_);
  if (cuts.back().positives == 0) return {};
  Json::List points;
  std::vector<double> last = {-1, -1};
  for (const Cut& cut : std::span(cuts).subspan(1)) {
    const std::vector point = {cut.positives / cuts.back().positives,
                               cut.positives / (cut.positives + cut.negatives)};
    const double step = std::max(point[0] - last[0], std::abs(point[1] - last[1]));
    if (step >= least_curve_step || &cut == &cuts.back()) points.emplace_back(last = point);
  }
  return points;
}

}  // namespace dagweft

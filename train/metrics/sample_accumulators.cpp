// Metrics of losses that have no fixed classes: each is one count over another.

#include <algorithm>
#include <numeric>

#include <dagweft/ir/ops/ctc.hpp>
#include <dagweft/ir/prims.hpp>
#include <dagweft/runtime/batch.hpp>
#include <dagweft/train/metrics/accumulator.hpp>
#include <dagweft/train/metrics/probabilities.hpp>
#include <dagweft/train/metrics/taps.hpp>

namespace dagweft {
namespace {

/// How often a sample picks its partner from its batch. A short batch has fewer candidates.
class MatchingAccumulator : public MetricAccumulator {
 public:
  MatchingAccumulator(const MeasuredHead& measured, MetricNames metrics)
      : metrics_(std::move(metrics)),
        uncounted_(uncounted_label(measured.head)),
        top_k_(measured.network.train["top_k"].integer()) {
    sum_count = first_of_top_k + 2;
  }

  Exprs taps(Network& network, const Head& head, LengthMasks& masks) const override {
    return {logits_tap(network, head, {}), labels_tap(network.graph, head, masks)};
  }

  void add(const Program& program, size_t first_output) override {
    const std::span<const float> scores = output_as<float>(program, first_output);
    const std::span<const int32_t> labels = output_as<int32_t>(program, first_output + 1);
    const int64_t candidates = std::ssize(scores) / std::ssize(labels);
    for (int64_t row = 0; row < std::ssize(labels); ++row) {
      if (labels[row] == uncounted_ || labels[row] < 0 || labels[row] >= candidates) continue;
      const int64_t rank = rank_of(scores.subspan(row * candidates, candidates), labels[row]);
      ++totals[rows];
      for (const auto& [first, k] :
           {std::pair(first_of_top_1, int64_t{1}), {first_of_top_k, top_k_}}) {
        totals[first] += rank < k ? 1 : 0;
        totals[first + 1] +=
            std::min(static_cast<double>(k) / static_cast<double>(candidates), 1.0);
      }
    }
  }

  Json value(std::string_view metric) const override { return share_at(first_of(metric)); }

  /// The baseline is a choice at random.
  Object context() const override {
    Object baseline;
    for (const std::string& metric : metrics_) baseline.set(metric, share_at(first_of(metric) + 1));
    return {{"baseline", baseline}};
  }

 private:
  // Places in `totals`. Each count of hits is followed by the count that chance would give.
  static constexpr size_t rows = 0;
  static constexpr size_t first_of_top_1 = 1;
  static constexpr size_t first_of_top_k = 3;

  static size_t first_of(std::string_view metric) {
    return metric == "accuracy" ? first_of_top_1 : first_of_top_k;
  }
  Json share_at(size_t place) const {
    return totals[rows] > 0 ? Json(totals[place] / totals[rows]) : Json();
  }

  MetricNames metrics_;
  int64_t uncounted_;
  int64_t top_k_;
};

using Labels = std::vector<int32_t>;

/// Levenshtein's.
int64_t edit_distance(const Labels& from, const Labels& to) {
  std::vector<int64_t> costs(to.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const int32_t label : from) {
    int64_t diagonal = costs[0]++;
    for (size_t place = 1; place <= to.size(); ++place) {
      const int64_t replaced = diagonal + (label != to[place - 1] ? 1 : 0);
      diagonal = costs[place];
      costs[place] = std::min({replaced, diagonal + 1, costs[place - 1] + 1});
    }
  }
  return costs.back();
}

/// The edits that turn the greedy transcripts into the targets, for each label of those.
class TranscriptionAccumulator : public MetricAccumulator {
 public:
  explicit TranscriptionAccumulator(const Head& head)
      : blank_(static_cast<int32_t>(head.attributes["blank"].integer())),
        given_lengths_(head.further_operands.size()) {
    sum_count = 2;
  }

  Exprs taps(Network& network, const Head& head, LengthMasks& /*masks*/) const override {
    Graph& graph = network.graph;
    Exprs taps = {emit(prim::Argmax{.dim = 2}, {Expr{&graph, head.prediction}}),
                  Expr{&graph, head.target}};
    for (const Value lengths : head.further_operands) taps.push_back({&graph, lengths});
    return taps;
  }

  void add(const Program& program, size_t first_output) override {
    const int64_t samples = program.outputs()[first_output].type.shape[0].size;
    // Of the likeliest classes (0), or of the targets (1). The loss has checked the lengths.
    const auto row_of = [&](size_t tap, int64_t sample) {
      const std::span<const int32_t> all = output_as<int32_t>(program, first_output + tap);
      const int64_t width = std::ssize(all) / samples;
      const auto row = all.subspan(sample * width,
                                   tap < given_lengths_
                                       ? output_as<int32_t>(program, first_output + 2 + tap)[sample]
                                       : width);
      return Labels(row.begin(), row.end());
    };
    for (int64_t sample = 0; sample < samples; ++sample) {
      Labels transcript = row_of(0, sample);
      transcript.erase(std::ranges::unique(transcript).begin(), transcript.end());
      std::erase(transcript, blank_);
      Labels target = row_of(1, sample);
      std::erase(target, ctc_padding);
      totals[edits] += static_cast<double>(edit_distance(transcript, target));
      totals[labels] += static_cast<double>(target.size());
    }
  }

  Json value(std::string_view /*metric*/) const override {
    return totals[labels] > 0 ? Json(totals[edits] / totals[labels]) : Json();
  }

  /// The baseline is an empty transcript.
  Object context() const override { return {{"baseline", Object{{"error_rate", 1.0}}}}; }

 private:
  // Places in `totals`.
  static constexpr size_t edits = 0;
  static constexpr size_t labels = 1;

  int32_t blank_;
  size_t given_lengths_;
};

}  // namespace

std::unique_ptr<MetricAccumulator> make_matching_accumulator(const MeasuredHead& measured,
                                                             const MetricNames& metrics) {
  return std::make_unique<MatchingAccumulator>(measured, metrics);
}

std::unique_ptr<MetricAccumulator> make_transcription_accumulator(const MeasuredHead& measured) {
  return std::make_unique<TranscriptionAccumulator>(measured.head);
}

}  // namespace dagweft

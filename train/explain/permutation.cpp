#include <dagweft/train/explain/permutation.hpp>

#include <algorithm>
#include <bit>
#include <cmath>

#include <dagweft/data/shuffle.hpp>
#include <dagweft/support/random.hpp>

namespace dagweft {
namespace {

/// The true values of one output, in the user's units.
class TrueValues {
 public:
  TrueValues(const PredictedQuantity& quantity, const Dataset& data,
             std::span<const int64_t> samples)
      : width_(quantity.label.width) {
    std::vector<int32_t> bits(samples.size() * width_);
    data.read(quantity.label.input, samples, bits.data());
    std::vector<float> values(bits.size());
    std::ranges::transform(bits, values.begin(), [&](int32_t one) {
      return quantity.label.is_whole ? static_cast<float>(one) : std::bit_cast<float>(one);
    });
    values_ = quantity.prediction.units.scaling.undone(values);
  }

  bool is_known(const PredictedQuantity& quantity, int64_t row) const {
    const double truth = values_[row * width_ + quantity.first];
    const std::optional<Head>& head = quantity.prediction.head;
    return !std::isnan(truth) && !(head && head->ignored_label == truth);
  }

  double loss(const PredictedQuantity& quantity, int64_t row,
              const std::vector<double>& answer) const {
    const auto surprise = [&](size_t label) { return -std::log(std::max(answer[label], 1e-15)); };
    const double* const truth = &values_[row * width_ + quantity.first];
    if (quantity.classes.empty()) return (answer[0] - *truth) * (answer[0] - *truth);
    if (quantity.width == 1) return *truth * surprise(1) + (1 - *truth) * surprise(0);
    if (width_ == 1) return surprise(static_cast<size_t>(*truth));
    double total = 0;
    for (size_t label = 0; label < answer.size(); ++label) total += truth[label] * surprise(label);
    return total;
  }

 private:
  int64_t width_;
  std::vector<double> values_;
};

/// One cycle through all rows, so that none keeps its own values.
Sizes donors_of(int64_t rows, uint64_t key) {
  const Sizes order = shuffled(rows, key);
  Sizes donors(rows);
  for (int64_t place = 0; place < rows; ++place) donors[order[place]] = order[(place + 1) % rows];
  return donors;
}

}  // namespace

std::vector<std::string> targets_of(const std::vector<PredictedQuantity>& quantities) {
  std::vector<std::string> targets;
  for (const PredictedQuantity& quantity : quantities) {
    if (std::ranges::count(targets, quantity.target) == 0) targets.push_back(quantity.target);
  }
  return targets;
}

bool has_labels(const Subject& subject, const Dataset& data) {
  return std::ranges::all_of(subject.quantities(), [&](const PredictedQuantity& quantity) {
    return data.has(quantity.label.input);
  });
}

void add_shuffled_losses(Subject& subject, const Dataset& data, std::span<const int64_t> samples,
                         const Shuffling& shuffling, ShuffledLosses& losses) {
  const std::vector<PredictedQuantity>& quantities = subject.quantities();
  const std::vector<std::string> targets = targets_of(quantities);
  const int64_t count = std::ssize(samples);
  const int64_t repeats = shuffling.repeats;
  losses.rows += count;
  losses.unshuffled.resize(targets.size());
  losses.shuffled.resize(shuffling.features.size(),
                         std::vector(repeats, std::vector<LossSum>(targets.size())));

  std::map<size_t, TrueValues> truths;
  Sizes target_of;
  for (const PredictedQuantity& quantity : quantities) {
    truths.try_emplace(quantity.output, quantity, data, samples);
    target_of.push_back(std::ranges::find(targets, quantity.target) - targets.begin());
  }
  std::vector<Sizes> donors(repeats);
  for (int64_t repeat = 0; repeat < repeats; ++repeat)
    donors[repeat] = donors_of(count, derive_key(shuffling.seed, repeat));

  // The rows as they are come first, and then a trial for each feature and repeat.
  const auto splicer = [&](int64_t sample) {
    const int64_t trial = sample / count - 1;
    if (trial < 0) return Splice{sample};
    return Splice{sample % count, donors[trial % repeats][sample % count],
                  std::span(shuffling.features).subspan(trial / repeats, 1)};
  };
  std::vector<double> first_losses(count * quantities.size());
  const auto add = [&](int64_t sample, const std::vector<OutputRows>& outputs, int64_t row) {
    const int64_t trial = sample / count - 1;
    std::vector<LossSum>& sums =
        trial < 0 ? losses.unshuffled : losses.shuffled[trial / repeats][trial % repeats];
    for (size_t index = 0; index < quantities.size(); ++index) {
      const PredictedQuantity& quantity = quantities[index];
      const TrueValues& truth = truths.at(quantity.output);
      if (!truth.is_known(quantity, sample % count)) continue;
      const double loss = truth.loss(quantity, sample % count, quantity.answer(outputs, row));
      double& first = first_losses[sample % count * quantities.size() + index];
      if (trial < 0) first = loss;
      LossSum& sum = sums[target_of[index]];
      sum = {sum.loss + loss, sum.change + std::abs(loss - first), sum.count + 1};
    }
  };
  subject.predict(HeldRows(subject.features(), data, samples),
                  count * (1 + std::ssize(shuffling.features) * repeats), splicer, add);
}

}  // namespace dagweft

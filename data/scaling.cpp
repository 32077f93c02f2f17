#include <dagweft/data/scaling.hpp>

#include <algorithm>
#include <cfloat>
#include <cmath>

#include <fmt/format.h>

#include <dagweft/support/parallel.hpp>

namespace dagweft {
namespace {

/// The elements in a row that share an entry. Those of a channel follow the size of the sample.
int64_t run_in(const Scaling& scaling, int64_t sample_size) {
  return scaling.run == 1 ? 1 : std::max<int64_t>(sample_size / std::ssize(scaling.mean), 1);
}

bool is_uniform(const Scaling& scaling) {
  return std::ranges::count(scaling.mean, scaling.mean[0]) == std::ssize(scaling.mean) &&
         std::ranges::count(scaling.deviation, scaling.deviation[0]) == std::ssize(scaling.mean);
}

class ScaledSamples final : public DerivedSamples {
 public:
  ScaledSamples(const SharedSamples& from, const Scaling& scaling)
      : DerivedSamples(from), scaling_(resized(scaling, size())) {
    mean_.assign(scaling_.mean.begin(), scaling_.mean.end());
    for (const double deviation : scaling_.deviation)
      factor_.push_back(static_cast<float>(1 / deviation));
  }

  void read(Rows rows, void* destination, AugmentationKey key) const override {
    inner().read(rows, destination, key);
    auto* values = static_cast<float*>(destination);
    for (const int64_t row : rows) {
      scale({values, static_cast<size_t>(size_of_row(row))});
      values += size_of_row(row);
    }
  }

 private:
  void scale(std::span<float> sample) const {
    const int64_t run = run_in(scaling_, std::ssize(sample));
    for (size_t first = 0; first < sample.size(); first += run * mean_.size()) {
      float* const values = &sample[first];
      if (run == 1) {
        for (size_t at = 0; at < mean_.size(); ++at)
          values[at] = (values[at] - mean_[at]) * factor_[at];
        continue;
      }
      for (size_t entry = 0; entry < mean_.size(); ++entry) {
        const float mean = mean_[entry];
        const float factor = factor_[entry];
        for (float& value : std::span(values + entry * run, run)) value = (value - mean) * factor;
      }
    }
  }

  Scaling scaling_;
  std::vector<float> mean_;
  std::vector<float> factor_;
};

/// A scaling that changes nothing, with an entry for each feature or channel. The steps of a ragged
/// axis share their entries.
Scaling neutral_scaling(const InputSpec& input, const Sizes& shape, bool pixels,
                        const Ragged* ragged) {
  const int64_t size = product(shape);
  bool has_channels = shape.size() > 2 || (shape.size() == 2 && input.is_convolved);
  if (ragged) has_channels = ragged->axis > 0;
  int64_t entries = shape.empty() || pixels || (ragged && shape.size() == 1) ? 1 : shape.back();
  if (has_channels) entries = shape[0];
  return {std::vector<double>(entries, 0), std::vector<double>(entries, 1),
          has_channels || pixels ? size / entries : 1};
}

void take_given(const InputSpec& input, std::string_view setting, std::vector<double>& entries) {
  if (input[setting].is_null()) return;
  const std::vector<double> given = input[setting].numbers();
  if (given.size() != 1 && given.size() != entries.size()) {
    throw Error(fmt::format("`{}` has {} values, but `{}` has {} channels or features", setting,
                            given.size(), input.name, entries.size()),
                input[setting].span);
  }
  for (size_t entry = 0; entry < entries.size(); ++entry) {
    entries[entry] = given[entry % given.size()];
  }
}

void add_sample(std::span<const float> values, int64_t run, std::vector<Moments>& moments) {
  for (size_t at = 0; at < values.size();) {
    for (Moments& entry : moments) {
      Moments local = entry;
      for (const float value : values.subspan(at, run)) local.add(value);
      entry = local;
      at += run;
    }
  }
}

void standardize(Scaling& scaling, const Samples& samples, Rows rows, int threads) {
  std::vector<float> first(samples.size());
  samples.read(rows.first(1), first.data(), {});
  std::vector<Moments> total(scaling.mean.size());
  for (size_t entry = 0; entry < scaling.mean.size(); ++entry) {
    total[entry] = Moments(first[entry * run_in(scaling, samples.size_of_row(rows[0]))]);
  }
  // A fixed number of parts, so that the sums do not depend on the number of threads.
  constexpr int64_t part_count = 16;
  std::vector<std::vector<Moments>> parts(part_count, total);
  run_jobs(part_count, threads, [&](int64_t part) {
    std::vector<float> values(samples.size());
    const size_t end = rows.size() * (part + 1) / part_count;
    for (size_t at = rows.size() * part / part_count; at < end; ++at) {
      samples.read(rows.subspan(at, 1), values.data(), {});
      const int64_t size = samples.size_of_row(rows[at]);
      add_sample(std::span(values).first(size), run_in(scaling, size), parts[part]);
    }
  });
  for (size_t entry = 0; entry < total.size(); ++entry) {
    for (const std::vector<Moments>& part : parts) total[entry].merge(part[entry]);
    scaling.mean[entry] = total[entry].mean();
    scaling.deviation[entry] = total[entry].deviation();
  }
}

}  // namespace

void Moments::merge(const Moments& other) {
  count_ += other.count_;
  sum_ += other.sum_;
  squares_ += other.squares_;
}

double Moments::deviation() const {
  const double variance = (squares_ - sum_ * sum_ / count_) / count_;
  return std::sqrt(std::max(variance, 0.0));
}

double safe_deviation(double mean, double deviation, bool is_float32) {
  const double rounding = std::abs(mean) * (is_float32 ? 2 * FLT_EPSILON : 64 * DBL_EPSILON);
  return deviation > rounding ? deviation : std::max(deviation, 1.0);
}

void require_training_rows(const InputSpec& input, Rows rows, std::string_view what) {
  if (!rows.empty()) return;
  throw Error(fmt::format("input `{}` needs the {} of the data that the model was trained on",
                          input.name, what),
              {}, "use the folder of a trained run in place of the model");
}

Scaling stated_scaling(const InputSpec& input, const Sizes& shape, bool pixels,
                       const Ragged* ragged) {
  if (!input.standardized() && input["mean"].is_null() && input["std"].is_null()) return {};
  if (input.dtype != DType::float32) {
    throw Error(fmt::format("`{}` is {}, so it cannot be scaled", input.name, input.declared),
                input["standardize"].span);
  }
  Scaling scaling = neutral_scaling(input, shape, pixels, ragged);
  take_given(input, "mean", scaling.mean);
  take_given(input, "std", scaling.deviation);
  return scaling;
}

Scaling fit_scaling(const InputSpec& input, const ScaledReading& read, StoredValues values,
                    Rows rows, int threads) {
  const SharedSamples samples = read({});
  Scaling scaling = stated_scaling(input, samples->shape(), values.pixels, samples->ragged());
  if (!input.standardized()) return scaling;
  require_training_rows(input, rows, "mean and deviation");
  standardize(scaling, *samples, rows, threads);
  for (size_t entry = 0; entry < scaling.mean.size(); ++entry) {
    scaling.deviation[entry] = safe_deviation(scaling.mean[entry], scaling.deviation[entry], true);
  }
  if (!scaling.needs_doubles()) return scaling;

  // Samples are float32, so that was only an estimate. Scaled by it, they keep their detail.
  Scaling rest = scaling;
  standardize(rest, *read(scaling), rows, threads);
  for (size_t entry = 0; entry < scaling.mean.size(); ++entry) {
    double& deviation = scaling.deviation[entry];
    const double mean = scaling.mean[entry] += rest.mean[entry] * deviation;
    deviation = safe_deviation(mean, deviation * rest.deviation[entry], values.is_float32);
  }
  return scaling;
}

Scaling resized(const Scaling& scaling, int64_t sample_size) {
  if (is_uniform(scaling)) return {{scaling.mean[0]}, {scaling.deviation[0]}, sample_size};
  if (sample_size % std::ssize(scaling.mean) != 0) {
    throw Error("the run's scaling does not fit the model's input");
  }
  return {scaling.mean, scaling.deviation, run_in(scaling, sample_size)};
}

void require_scaling_for(const InputSpec& input, const Scaling& scaling, const Sizes& shape,
                         const Ragged* ragged) {
  const int64_t entries = std::ssize(scaling.mean);
  if (scaling.empty() || shape.empty() || is_uniform(scaling)) return;
  if (!ragged && product(shape) == product(Sizes{scaling.run, entries})) return;
  const size_t axis = scaling.run == 1 ? shape.size() - 1 : 0;
  const bool varies = ragged && ragged->axis == axis;
  if (varies || (shape[axis] != entries && !input.shape[axis].fixed())) {
    throw input.mismatch(
        fmt::format("its scaling was fitted to each of {} places along `{}`, which here {}",
                    entries, to_string(input.shape[axis]),
                    varies ? "differs from sample to sample" : fmt::format("is {}", shape[axis])),
        {}, "to take any length, train with a last axis of features, or with `mean` and `std`");
  }
}

SharedSamples scaled(SharedSamples samples, const Scaling& scaling) {
  if (scaling.empty()) return samples;
  return std::make_shared<ScaledSamples>(samples, scaling);
}

}  // namespace dagweft

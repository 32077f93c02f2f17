#include <dagweft/data/scaling.hpp>

#include <algorithm>
#include <cfloat>
#include <cmath>

#include <fmt/format.h>

#include <dagweft/support/parallel.hpp>

namespace dagweft {
namespace {

class ScaledSamples final : public DerivedSamples {
 public:
  ScaledSamples(const SharedSamples& from, const Scaling& scaling)
      : DerivedSamples(from->shape(), from),
        run_(scaling.run),
        mean_(scaling.mean.begin(), scaling.mean.end()) {
    for (const double deviation : scaling.deviation)
      factor_.push_back(static_cast<float>(1 / deviation));
    require_fitting(scaling, size());
  }

  void read(Rows rows, void* destination, AugmentationKey key) const override {
    inner().read(rows, destination, key);
    auto* values = static_cast<float*>(destination);
    for (const float* end = values + rows.size() * size(); values < end;
         values += run_ * mean_.size()) {
      if (run_ == 1) {
        for (size_t at = 0; at < mean_.size(); ++at)
          values[at] = (values[at] - mean_[at]) * factor_[at];
        continue;
      }
      for (size_t entry = 0; entry < mean_.size(); ++entry) {
        const float mean = mean_[entry];
        const float factor = factor_[entry];
        for (float& value : std::span(values + entry * run_, run_)) value = (value - mean) * factor;
      }
    }
  }

 private:
  int64_t run_;
  std::vector<float> mean_;
  std::vector<float> factor_;
};

/// A scaling that changes nothing, with an entry for each feature or channel.
Scaling neutral_scaling(const InputSpec& input, const Sizes& shape, bool pixels) {
  const int64_t size = product(shape);
  const bool has_channels = shape.size() > 2 || (shape.size() == 2 && input.is_convolved);
  int64_t entries = shape.empty() || pixels ? 1 : shape.back();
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
    total[entry] = Moments(first[entry * scaling.run]);
  }
  // A fixed number of parts, so that the sums do not depend on the number of threads.
  constexpr int64_t part_count = 16;
  std::vector<std::vector<Moments>> parts(part_count, total);
  run_jobs(part_count, threads, [&](int64_t part) {
    std::vector<float> values(samples.size());
    const size_t end = rows.size() * (part + 1) / part_count;
    for (size_t at = rows.size() * part / part_count; at < end; ++at) {
      samples.read(rows.subspan(at, 1), values.data(), {});
      add_sample(values, scaling.run, parts[part]);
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

Scaling stated_scaling(const InputSpec& input, const Sizes& shape, bool pixels) {
  if (!input.standardized() && input["mean"].is_null() && input["std"].is_null()) return {};
  if (input.dtype != DType::float32) {
    throw Error(fmt::format("`{}` is {}, so it cannot be scaled", input.name, input.declared),
                input["standardize"].span);
  }
  Scaling scaling = neutral_scaling(input, shape, pixels);
  take_given(input, "mean", scaling.mean);
  take_given(input, "std", scaling.deviation);
  return scaling;
}

Scaling fit_scaling(const InputSpec& input, const ScaledReading& read, StoredValues values,
                    Rows rows, int threads) {
  const SharedSamples samples = read({});
  Scaling scaling = stated_scaling(input, samples->shape(), values.pixels);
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

void require_fitting(const Scaling& scaling, int64_t sample_size) {
  if (scaling.empty() || sample_size % product(Sizes{scaling.run, std::ssize(scaling.mean)}) == 0)
    return;
  throw Error("the run's scaling does not fit the model's input");
}

SharedSamples scaled(SharedSamples samples, const Scaling& scaling) {
  if (scaling.empty()) return samples;
  return std::make_shared<ScaledSamples>(samples, scaling);
}

}  // namespace dagweft

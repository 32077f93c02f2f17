#include <dagweft/data/arrays/custom_reader.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include <dagweft/data/augment.hpp>
#include <dagweft/data/files.hpp>
#include <dagweft/data/pixel_scale.hpp>
#include <dagweft/data/scaling.hpp>
#include <dagweft/data/split.hpp>
#include <dagweft/support/random.hpp>

namespace dagweft {
namespace {

/// Reading a whole source may take as long as an epoch, so some questions are put to a few samples.
int64_t spot_check_step(int64_t rows) { return 1 + rows / 64; }

std::string place_in_source(const CustomSource& source, int64_t row) {
  return fmt::format("{}, sample {}", source.name(), row);
}

/// One input of a custom source. Its values are checked as they are read.
class CustomSamples final : public Samples {
 public:
  /// `given` is the shape of the source's arrays, and `shape` what the input makes of it.
  CustomSamples(const CustomSource& source, InputSpec input, Sizes given, Sizes shape)
      : Samples(std::move(shape)),
        source_(source),
        input_(std::move(input)),
        given_(std::move(given)) {}

  void read(Rows rows, void* destination, AugmentationKey key) const override {
    for (const int64_t row : rows) {
      CustomSource::Request request{input_.name, row};
      if (key && is_augmented()) request.seed = derive_key(derive_key(*key, "source"), row);
      store(source_.read(request), row, destination);
      destination = advance(destination, 1);
    }
  }

  uint64_t fingerprint() const override {
    const int64_t rows = source_.size();
    uint64_t hash = rows;
    for (int64_t row = 0; row < rows; row += spot_check_step(rows)) {
      const Array sample = source_.read({input_.name, row});
      hash = hash_bytes(bytes_of(sample.bytes()), hash);
    }
    return hash;
  }

  bool is_augmented() const override { return source_.is_augmented(); }

 private:
  void store(const Array& sample, int64_t row, void* destination) const {
    if (sample.shape() != given_) {
      throw Error(
          Code::data_mismatch,
          fmt::format("{}: `{}` is {}, but in sample 0 it is {}", place_in_source(source_, row),
                      input_.name, to_string(sample.shape()), to_string(given_)),
          {}, "pad the samples to one shape");
    }
    const bool is_float = input_.dtype == DType::float32;
    if (is_float && sample.dtype() == DType::float32 &&
        std::ranges::all_of(sample.floats(), [](float value) { return std::isfinite(value); })) {
      std::ranges::copy(sample.floats(), static_cast<float*>(destination));
      return;
    }
    for (int64_t at = 0; at < size(); ++at) {
      const double value = sample.at(at);
      const std::string fault = input_.fault(value, shape().empty() ? 0 : at % shape().back());
      if (!fault.empty()) {
        throw Error(Code::data_value,
                    fmt::format("{}: `{}` holds {}, which {}", place_in_source(source_, row),
                                input_.name, value, fault));
      }
      if (is_float) {
        static_cast<float*>(destination)[at] = static_cast<float>(value);
      } else {
        static_cast<int32_t*>(destination)[at] = static_cast<int32_t>(value);
      }
    }
  }

  const CustomSource& source_;
  InputSpec input_;
  Sizes given_;
};

class CustomReader final : public SourceReader {
 public:
  CustomReader(const ReadJob& job, const CustomSource& source)
      : job_(job), source_(source), rows_(source.size()) {
    if (rows_ < 0 || rows_ > INT32_MAX) {
      throw Error(Code::limit, fmt::format("{} has the size {}, which must be from 1 to {}", name(),
                                           rows_, INT32_MAX));
    }
    if (!job.request->id_columns.empty()) {
      throw Error(fmt::format("{} is no table, so it has no column `{}`", name(),
                              job.request->id_columns[0]));
    }
  }

  std::string name() const override { return source_.name(); }
  int64_t rows() const override { return rows_; }
  std::string place_of(int64_t row) const override { return place_in_source(source_, row); }

  std::vector<double> classes(const InputSpec& target) override {
    if (!target.is_single()) return {};
    InputSpec as_floats = target;
    as_floats.dtype = DType::float32;
    DimensionSizes sizes;
    std::vector<int64_t> all(rows_);
    std::iota(all.begin(), all.end(), 0);
    std::vector<float> values(rows_);
    plain_samples(as_floats, sizes)->read(all, values.data(), {});
    std::vector<double> labels(values.begin(), values.end());
    if (target.dtype == DType::float32 && !are_binary(labels)) return {};
    return labels;
  }

  std::vector<bool> complete_rows(const InputSpec& /*input*/) override {
    return std::vector<bool>(rows_, true);
  }

  SeriesKeys series_keys() override {
    throw Error(fmt::format("{} is no table, so it has no columns", name()),
                job_.settings["window"].span);
  }

  void fit(const InputSpec& input, Rows rows, Fitted& fitted) override {
    const FittedInput& inherited = job_.inherited(input);
    FittedInput& learnt = fitted.inputs[input.name] = inherited;
    if (!input["classes"].is_null()) learnt.classes = setting_texts(input["classes"]);
    const SharedSamples plain = plain_samples(input, fitted.sizes);
    const bool is_first_data = !job_.fitted || !job_.fitted->inputs.contains(input.name);
    if (is_first_data && input.dtype == DType::float32 && !rows.empty())
      learnt.range = range_of(*plain, rows_, spot_check_step(rows_));
    if (input.takes_scaling_of(inherited)) return;
    const auto read = [&](const Scaling& scaling) { return scaled(plain, scaling); };
    learnt.scaling = fit_scaling(input, read, {.is_float32 = true}, rows, job_.request->threads);
  }

  SharedSamples samples(const InputSpec& input, const Fitted& fitted,
                        DimensionSizes& sizes) override {
    const FittedInput& learnt = fitted[input.name];
    const SharedSamples plain = plain_samples(input, sizes);
    if (learnt.pixels && input.dtype == DType::float32)
      require_scale_of_pixels(name(), input, range_of(*plain, rows_, spot_check_step(rows_)));
    require_scaling_for(input, learnt.scaling, plain->shape(), nullptr);
    return scaled(augmented(input, plain, plain->shape()), learnt.scaling);
  }

 private:
  /// A named dimension keeps the size that it had in training if it can, and else takes this
  /// source's.
  SharedSamples plain_samples(const InputSpec& input, DimensionSizes& sizes) {
    const Sizes given = source_.read({input.name, 0}).shape();
    for (DimensionSizes bound : {sizes, settled_}) {
      const std::optional<Sizes> shape =
          product(given) > 0 ? input.match(given, bound) : std::nullopt;
      if (!shape) continue;
      for (const Dim& dim : input.shape) {
        if (!dim.fixed()) settled_[dim.name()] = sizes[dim.name()] = bound.at(dim.name());
      }
      return std::make_shared<CustomSamples>(source_, input, given, *shape);
    }
    throw input.mismatch(fmt::format("{} has samples of shape {}", name(), to_string(given)),
                         sizes);
  }

  const ReadJob& job_;
  const CustomSource& source_;
  int64_t rows_;
  DimensionSizes settled_;  ///< By this source's own samples.
};

}  // namespace

std::unique_ptr<SourceReader> read_custom_source(const ReadJob& job, const CustomSource& source) {
  return std::make_unique<CustomReader>(job, source);
}

}  // namespace dagweft

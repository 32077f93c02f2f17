#pragma once

#include <functional>

#include <dagweft/data/input_spec.hpp>
#include <dagweft/data/samples.hpp>

namespace dagweft {

/// The mean and the deviation of the values added, however far they lie from zero.
class Moments {
 public:
  /// `near` is any value like those to come.
  explicit Moments(double near = 0) : near_(near) {}

  void add(double value) {
    const double offset = value - near_;
    count_ += 1;
    sum_ += offset;
    squares_ += offset * offset;
  }
  /// The other must have the same `near`.
  void merge(const Moments& other);

  bool empty() const { return count_ == 0; }
  double mean() const { return near_ + sum_ / count_; }
  double deviation() const;

 private:
  double near_;
  double count_ = 0;
  double sum_ = 0;
  double squares_ = 0;
};

/// The deviation to divide by. It is at least 1 for values that differ only by the rounding of
/// their type, since those are one constant.
double safe_deviation(double mean, double deviation, bool is_float32);

/// Throws an Error if there are no rows from which to learn `what` about the input.
void require_training_rows(const InputSpec& input, Rows rows, std::string_view what);

/// As `fit_scaling`, but of `mean` and `std` alone, for samples of that shape.
Scaling stated_scaling(const InputSpec& input, const Sizes& shape, bool pixels,
                       const Ragged* ragged = nullptr);

/// What the values of a source are.
struct StoredValues {
  bool pixels = false;
  bool is_float32 = false;
};

/// The source's samples under a scaling, which may be empty. It applies one that `needs_doubles`
/// before it rounds them.
using ScaledReading = std::function<SharedSamples(const Scaling&)>;

/// The scaling that the input's settings ask for: by feature, by channel, or as one for pixels
/// that have no axis of channels.
Scaling fit_scaling(const InputSpec& input, const ScaledReading& read, StoredValues values,
                    Rows rows, int threads);

/// The same scaling, which must not be empty, for samples of that size. Throws an Error unless it
/// has an entry for each of their features or channels.
Scaling resized(const Scaling& scaling, int64_t sample_size);

/// Throws an Error if the scaling ties a named dimension to another size than such samples have.
void require_scaling_for(const InputSpec& input, const Scaling& scaling, const Sizes& shape,
                         const Ragged* ragged);

SharedSamples scaled(SharedSamples samples, const Scaling& scaling);

}  // namespace dagweft

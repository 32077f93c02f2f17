#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>

#include <dagweft/ir/types.hpp>

namespace dagweft {

using Rows = std::span<const int64_t>;
/// Seeds random augmentation; empty outside training.
using AugmentationKey = std::optional<uint64_t>;

/// How samples differ in length.
struct Ragged {
  size_t axis = 0;               ///< Of one sample's shape.
  std::vector<int64_t> lengths;  ///< For each row; at least 1.
  double pad = 0;                ///< What a batch fills short samples up with.
};

/// One input's values for each row of a source. Scaling, augmentation and windows are wrappers.
class Samples {
 public:
  explicit Samples(Sizes shape) : shape_(std::move(shape)), size_(product(shape_)) {}
  /// The shape's length along the ragged axis is ignored.
  Samples(Sizes shape, Ragged ragged) : Samples(with_longest(std::move(shape), ragged)) {
    ragged_ = std::make_shared<const Ragged>(std::move(ragged));
  }
  virtual ~Samples() = default;

  /// Of one sample; the longest, if they are ragged.
  const Sizes& shape() const { return shape_; }
  int64_t size() const { return size_; }
  /// Null if all samples have the same shape.
  const Ragged* ragged() const { return ragged_.get(); }
  int64_t size_of_row(int64_t row) const {
    return ragged_ ? size_ / shape_[ragged_->axis] * ragged_->lengths[row] : size_;
  }
  int64_t size_of_rows(Rows rows) const {
    int64_t total = 0;
    for (const int64_t row : rows) total += size_of_row(row);
    return total;
  }
  /// The place that many samples further on in a destination. Values are float32 or int32; a bool
  /// is an int32 until it is fed to a program.
  void* advance(void* destination, int64_t samples) const {
    return static_cast<std::byte*>(destination) + samples * size_ * sizeof(int32_t);
  }

  /// Writes the rows one after another, each at its own length. Called from several threads at
  /// once.
  virtual void read(Rows rows, void* destination, AugmentationKey key) const = 0;
  virtual uint64_t fingerprint() const = 0;
  /// Whether what `read` writes depends on its key.
  virtual bool is_augmented() const { return false; }

 protected:
  Samples(const Samples& like) = default;

 private:
  static Sizes with_longest(Sizes shape, const Ragged& ragged) {
    shape[ragged.axis] = std::ranges::max(ragged.lengths);
    return shape;
  }

  Sizes shape_;
  int64_t size_;
  std::shared_ptr<const Ragged> ragged_;
};

using SharedSamples = std::shared_ptr<const Samples>;

/// Samples made from other samples.
class DerivedSamples : public Samples {
 public:
  DerivedSamples(Sizes shape, SharedSamples from)
      : Samples(std::move(shape)), inner_(std::move(from)) {}
  DerivedSamples(Sizes shape, Ragged ragged, SharedSamples from)
      : Samples(std::move(shape), std::move(ragged)), inner_(std::move(from)) {}
  /// With the same shape and lengths.
  explicit DerivedSamples(SharedSamples from) : Samples(*from), inner_(std::move(from)) {}

  uint64_t fingerprint() const override { return inner_->fingerprint(); }
  bool is_augmented() const override { return inner_->is_augmented(); }

 protected:
  const Samples& inner() const { return *inner_; }

 private:
  SharedSamples inner_;
};

}  // namespace dagweft

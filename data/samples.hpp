#pragma once

#include <memory>
#include <optional>
#include <span>

#include <dagweft/ir/types.hpp>

namespace dagweft {

using Rows = std::span<const int64_t>;
/// Seeds random augmentation; empty outside training.
using AugmentationKey = std::optional<uint64_t>;

/// One input's values for each row of a source. Scaling, augmentation and windows are wrappers.
class Samples {
 public:
  explicit Samples(Sizes shape) : shape_(std::move(shape)), size_(product(shape_)) {}
  virtual ~Samples() = default;

  /// Of one sample.
  const Sizes& shape() const { return shape_; }
  int64_t size() const { return size_; }
  /// The place that many samples further on in a destination. Values are float32 or int32; a bool
  /// is an int32 until it is fed to a program.
  void* advance(void* destination, int64_t samples) const {
    return static_cast<std::byte*>(destination) + samples * size_ * sizeof(int32_t);
  }

  /// Called from several threads at once.
  virtual void read(Rows rows, void* destination, AugmentationKey key) const = 0;
  virtual uint64_t fingerprint() const = 0;

 private:
  Sizes shape_;
  int64_t size_;
};

using SharedSamples = std::shared_ptr<const Samples>;

/// Samples made from other samples.
class DerivedSamples : public Samples {
 public:
  DerivedSamples(Sizes shape, SharedSamples from)
      : Samples(std::move(shape)), inner_(std::move(from)) {}

  uint64_t fingerprint() const override { return inner_->fingerprint(); }

 protected:
  const Samples& inner() const { return *inner_; }

 private:
  SharedSamples inner_;
};

}  // namespace dagweft

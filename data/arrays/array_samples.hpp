#pragma once

#include <dagweft/data/arrays/stored_array.hpp>
#include <dagweft/data/scaling.hpp>

namespace dagweft {

/// The rows of an array, in an input's type.
class ArraySamples final : public Samples {
 public:
  ArraySamples(StoredArray array, Sizes shape, DType dtype, bool pixels)
      : Samples(std::move(shape)), array_(std::move(array)), dtype_(dtype), pixels_(pixels) {}

  void read(Rows rows, void* destination, AugmentationKey /*key*/) const override {
    if (dtype_ != DType::float32) return array_.read(rows, static_cast<int32_t*>(destination));
    const std::span values(static_cast<float*>(destination), rows.size() * size());
    array_.read(rows, values.data());
    if (!pixels_) return;
    for (float& value : values) value *= 1.0F / 255;
  }

  uint64_t fingerprint() const override { return hash_bytes(array_.bytes()); }

 private:
  StoredArray array_;
  DType dtype_;
  bool pixels_;
};

/// Scales the values while they are doubles.
class ExactlyScaledSamples final : public Samples {
 public:
  ExactlyScaledSamples(StoredArray array, Sizes shape, const Scaling& scaling)
      : Samples(std::move(shape)), array_(std::move(array)), scaling_(resized(scaling, size())) {}

  void read(Rows rows, void* destination, AugmentationKey /*key*/) const override {
    thread_local std::vector<double> values;
    values.resize(rows.size() * size());
    array_.read(rows, values.data());
    for (size_t at = 0; at < values.size(); ++at) {
      const size_t entry = scaling_.entry_of(at);
      static_cast<float*>(destination)[at] =
          static_cast<float>((values[at] - scaling_.mean[entry]) / scaling_.deviation[entry]);
    }
  }

  uint64_t fingerprint() const override { return hash_bytes(array_.bytes()); }

 private:
  StoredArray array_;
  Scaling scaling_;
};

}  // namespace dagweft

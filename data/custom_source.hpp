#pragma once

#include <optional>

#include <dagweft/ir/array.hpp>

namespace dagweft {

/// Samples that a program makes or reads for itself, by their numbers, like a `Dataset` of
/// PyTorch's. They are asked for as batches need them, so they need not fit in memory.
class CustomSource {
 public:
  struct Request {
    std::string_view input;
    int64_t index;  ///< Of the sample, from 0.
    /// For a source that `is_augmented`, in training: new in each epoch, and the same for all
    /// inputs of a sample. Else empty.
    std::optional<uint64_t> seed = {};
  };

  virtual ~CustomSource() = default;

  virtual int64_t size() const = 0;
  /// One input of one sample, without a batch axis, and of the same shape for every sample. Several
  /// threads call it at once, and equal requests must get equal arrays. What it throws comes out of
  /// the call that reads the source.
  virtual Array read(const Request& request) const = 0;
  /// Whether it makes random changes to training samples, which must follow from the request's
  /// seed.
  virtual bool is_augmented() const { return false; }
  /// What messages call it.
  virtual std::string name() const { return "the data source"; }
};

}  // namespace dagweft

#pragma once

#include <functional>

#include <dagweft/support/json.hpp>

namespace dagweft {

/// The choices of the fast backend that are a matter of speed alone. The defaults suit most models
/// on most processors; any others change results only by rounding.
struct Tuning {
  /// Of a core's cache, for the operands of one task on one slice.
  int64_t slice_percent = 100;
  /// The matrix rows that repay reading a weight as large as that cache.
  int64_t rows_per_weight = 1024;
  /// Threads divide a matrix that is this large beside the rows that pass through it.
  int64_t matrix_percent = 100;
  /// The fewest channels for which a 3x3 convolution uses Winograd, as the harmonic mean of its
  /// input and output channels.
  int64_t winograd_channels = 16;
  /// Whether backward computes normalized activations and dropout's masks again.
  int64_t recompute_normalized = 1;
  /// The fewest FLOPs that are worth another thread.
  int64_t work_per_thread = 2'000'000;

  bool operator==(const Tuning& other) const = default;
};

Object to_json(const Tuning& tuning);
/// Keys that are missing keep their defaults. Throws an Error for a value that is out of range.
Tuning tuning_from_json(const Json& json);

/// Tries each candidate of each choice in turn, and keeps those that `seconds` finds clearly
/// faster.
Tuning tune(const std::function<double(const Tuning&)>& seconds);

}  // namespace dagweft

#pragma once

#include <functional>

#include <dagweft/support/json.hpp>

namespace dagweft {

/// The fast backend's choices that affect only speed. The defaults suit most models on most
/// processors, and other values change results only by rounding.
struct Tuning {
  /// The share of a core's cache that one task's operands may take for one slice.
  int64_t slice_percent = 100;
  /// The rows of a matmul that amortize reading a weight as large as that cache.
  int64_t rows_per_weight = 1024;
  /// Threads split a weight matrix, and not the rows that multiply it, once it is this large
  /// compared with them.
  int64_t matrix_percent = 100;
  /// The fewest channels for which a 3x3 convolution uses Winograd, as the harmonic mean of its
  /// input and output channels.
  int64_t winograd_channels = 8;
  /// Whether backward computes normalized activations and dropout's masks again.
  int64_t recompute_normalized = 1;
  /// The fewest FLOPs that are worth another thread.
  int64_t work_per_thread = 2'000'000;
  /// The activations, in MiB, above which threads take their samples through a stage in rounds. At
  /// 0, each sample is a round.
  int64_t round_mb = 128;

  bool operator==(const Tuning& other) const = default;
};

Object to_json(const Tuning& tuning);
/// Keys that are missing keep their defaults. Throws an Error for a value that is out of range.
Tuning tuning_from_json(const Json& json);

/// Tries the candidate values of each setting in turn, and keeps those that `seconds` finds clearly
/// faster.
Tuning tune(const std::function<double(const Tuning&)>& seconds);

}  // namespace dagweft

#pragma once

#include <cstdint>
#include <span>

// The forward-backward algorithm of CTC. A path's states are the labels, with a blank before and
// after each. At each time it stays, moves on by one, or skips a blank between different labels.

namespace dagweft::onednn {

struct CtcSample {
  const float* log_probs;  ///< [times, classes]
  int64_t times;
  int64_t classes;
  std::span<const int32_t> labels;
  int32_t blank;
};

/// Of the scratch memory for samples up to that size.
int64_t ctc_scratch_floats(int64_t times, int64_t labels, bool with_gradient);

/// Infinite if no path spells the labels. Otherwise it adds the loss's gradient to `gradient`,
/// which is laid out as `log_probs`, unless that is null.
float ctc_loss(const CtcSample& sample, float* scratch, float* gradient);

}  // namespace dagweft::onednn

#pragma once

#include <dagweft/ir/array.hpp>
#include <dagweft/ir/expr.hpp>

namespace dagweft {

/// In samples.
struct Framing {
  int64_t size;
  int64_t window;  ///< Of Hann's shape, in the middle of the frame.
  int64_t hop;
  bool is_normalized;  ///< The window's squares sum to 1.
};

/// The short-time Fourier transform, made of ops that have gradients and can be exported.
///
/// It is one step of Cooley and Tukey's. The signal is dealt out into phases, a strided convolution
/// transforms the frames of each, and one small matrix combines the phases. With R of them, that
/// takes about 1/R of the multiplications of a single convolution.
class Stft {
 public:
  explicit Stft(const Framing& framing);

  int64_t size() const { return framing_.size; }
  int64_t bins() const { return size() / 2 + 1; }
  /// A frame's results hold every bin, out of order and some of them twice.
  int64_t places() const { return phases_ * phase_bins(); }
  int64_t place_of(int64_t bin) const;

  /// From [signals, 1, time] to the squared magnitudes [signals, frames, places].
  Expr energies(Expr signals) const;

 private:
  int64_t phase_size() const { return size() / phases_; }
  int64_t phase_bins() const { return phase_size() / 2 + 1; }
  Array filters_of(int64_t phase) const;
  Array combination() const;

  Framing framing_;
  int64_t phases_ = 1;
  std::vector<double> window_;
};

}  // namespace dagweft

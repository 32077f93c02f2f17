#include <dagweft/ir/layers/stft.hpp>

#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>

#include <dagweft/ir/layers/common.hpp>
#include <dagweft/ir/prims.hpp>

namespace dagweft {
namespace {

/// `exp(-2 pi i k / count)` for each k.
std::vector<std::complex<double>> roots_of_unity(int64_t count) {
  std::vector<std::complex<double>> roots(count);
  for (int64_t step = 0; step < count; ++step) {
    const double turns = static_cast<double>(step) / static_cast<double>(count);
    roots[step] = std::polar(1.0, -2 * std::numbers::pi * turns);
  }
  return roots;
}

/// The periodic one, with zeros around it to fill the frame.
std::vector<double> hann_window(const Framing& framing) {
  std::vector<double> window((framing.size - framing.window) / 2);
  double energy = 0;
  for (const std::complex<double> root : roots_of_unity(framing.window))
    energy += std::pow(window.emplace_back((1 - root.real()) / 2), 2);
  for (double& weight : window) weight /= framing.is_normalized ? std::sqrt(energy) : 1;
  window.resize(framing.size);
  return window;
}

}  // namespace

Stft::Stft(const Framing& framing) : framing_(framing), window_(hann_window(framing)) {
  // Shorter filters save less than it costs to combine them.
  constexpr int64_t least_phase_size = 100;
  for (int64_t count = 2; count * least_phase_size <= size(); ++count) {
    if (size() % count == 0) phases_ = count;
  }
}

int64_t Stft::place_of(int64_t bin) const {
  // A real signal's spectrum is symmetric.
  if (bin % phase_size() >= phase_bins()) bin = size() - bin;
  return bin / phase_size() * phase_bins() + bin % phase_size();
}

/// [2 * phase_bins, 1, phase_size]: what the phase's samples add to the real parts of the first
/// bins, and then to the imaginary ones.
Array Stft::filters_of(int64_t phase) const {
  const std::vector<std::complex<double>> roots = roots_of_unity(size());
  Array filters({2 * phase_bins(), 1, phase_size()});
  float* real = filters.floats().data();
  float* imaginary = real + filters.size() / 2;
  for (int64_t bin = 0; bin < phase_bins(); ++bin) {
    for (int64_t at = phase; at < size(); at += phases_) {
      const std::complex<double> tap = window_[at] * roots[bin * at % size()];
      *real++ = static_cast<float>(tap.real());
      *imaginary++ = static_cast<float>(tap.imag());
    }
  }
  return filters;
}

/// The Fourier transform across phases: from each one's real and imaginary part, to all real parts
/// and then all imaginary ones.
Array Stft::combination() const {
  const std::vector<std::complex<double>> roots = roots_of_unity(phases_);
  Array matrix({2 * phases_, 2 * phases_});
  for (int64_t row = 0; row < phases_; ++row) {
    for (int64_t column = 0; column < 2 * phases_; ++column) {
      const std::complex<double> part(column % 2 == 0, column % 2 == 1);
      const std::complex<double> entry = part * roots[row * (column / 2) % phases_];
      matrix.set(row * 2 * phases_ + column, entry.real());
      matrix.set((phases_ + row) * 2 * phases_ + column, entry.imag());
    }
  }
  return matrix;
}

Expr Stft::energies(Expr signals) const {
  Graph& graph = *signals.graph;
  // Where the hop is no multiple of the phases, a dilation skips the rest of the other samples.
  const int64_t step = std::gcd(phases_, framing_.hop);
  Exprs of_phases;
  for (int64_t phase = 0; phase < phases_; ++phase) {
    const Dim end = signals.dim(2) - (phases_ - 1 - phase);
    const Expr samples =
        emit(prim::Slice{.dim = 2, .start = Dim(phase), .end = end, .step = step}, {signals});
    const Expr parts = emit(prim::Convolution{.stride = Sizes{framing_.hop / step},
                                              .padding = Sizes{0},
                                              .padding_end = Sizes{0},
                                              .dilation = Sizes{phases_ / step}},
                            {samples, constant(graph, filters_of(phase))});
    of_phases.push_back(permute(parts, {0, 2, 1}));
  }
  Expr parts = concat(of_phases, 2);
  if (phases_ > 1) {
    const Shape shape = parts.shape();
    const Expr matrices = expand_matrices(constant(graph, combination()), {shape[0], shape[1]});
    const Expr rows = reshape(parts, {shape[0], shape[1], 2 * phases_, phase_bins()});
    parts = reshape(emit(OpId::batched_matmul, {matrices, rows}), shape);
  }
  const Expr real = slice(parts, 2, 0, places());
  const Expr imaginary = slice(parts, 2, places(), 2 * places());
  return real * real + imaginary * imaginary;
}

}  // namespace dagweft

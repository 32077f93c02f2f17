// Spectrograms, as torchaudio's transforms compute them.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include <dagweft/ir/array.hpp>
#include <dagweft/ir/layers/common.hpp>
#include <dagweft/ir/layers/families.hpp>
#include <dagweft/ir/layers/stft.hpp>
#include <dagweft/ir/ops/pad_and_flip.hpp>
#include <dagweft/ir/prims.hpp>

namespace dagweft {
namespace {

/// Its filters may have about its square in elements.
constexpr int64_t longest_transform = 8192;

Framing framing_of(const Layer& layer) {
  const int64_t size = layer["n_fft"].integer();
  const int64_t window = layer["win_length"].is_null() ? size : layer["win_length"].integer();
  if (window > size) throw OpError("has a `win_length` above its `n_fft`", {}, "win_length");
  return {size, window, layer["hop_length"].is_null() ? window / 2 : layer["hop_length"].integer(),
          layer["normalized"].boolean()};
}

/// As `pad_from_input` on axis 2, whose table of every position would outweigh a long signal.
Expr with_own_ends(Expr x, int64_t margin, std::string_view mode) {
  const Dim length = x.dim(2);
  if (mode == "replicate") {
    const auto repeated = [&](const Dim& at) {
      return expand(slice(x, 2, at, at + 1), {x.dim(0), 1, margin});
    };
    return concat({repeated(0), x, repeated(length - 1)}, 2);
  }
  const int64_t edge = mode == "reflect";
  if (!x.constraints().at_least(length, margin + edge)) {
    throw OpError(fmt::format("needs {} samples to pad in mode `{}`, but gets {}", margin + edge,
                              mode, to_string(length)),
                  R"(with "pad_mode": "constant", any length will do)");
  }
  const Expr head = slice(x, 2, edge, margin + edge);
  const Expr tail = slice(x, 2, length - (margin + edge), length - edge);
  if (mode == "circular") return concat({tail, x, head}, 2);
  const auto mirrored = [](Expr part) { return emit(prim::Flip{.dims = Sizes{2}}, {part}); };
  return concat({mirrored(head), x, mirrored(tail)}, 2);
}

/// The input as [signals, 1, time], with all its padding.
Expr padded_signals(const Layer& layer, const Stft& stft) {
  Expr x = float_input(layer);
  require_rank_at_least(x.shape(), 1);
  x = reshape(x, {product(std::span(x.shape()).first(x.rank() - 1)), 1, x.dim(-1)});
  const std::string& mode = layer["pad_mode"].text();
  const int64_t margin = layer["center"].boolean() ? stft.size() / 2 : 0;
  const int64_t zeros = layer["pad"].integer() + (mode == "constant" ? margin : 0);
  x = pad(x, {{2, zeros, zeros}});
  if (mode != "constant" && margin > 0) x = with_own_ends(x, margin, mode);
  if (x.constraints().at_least(x.dim(2), stft.size())) return x;
  throw OpError(
      fmt::format("needs {} samples for one frame, but gets {}", stft.size(), to_string(x.dim(2))),
      {}, "n_fft");
}

/// The magnitudes to the layer's `power`, from their squares.
Expr to_power(const Layer& layer, Expr energy) {
  const double power = layer["power"].number();
  if (power == 2) return energy;
  // Silence has the gradient 0, where that of a root would be infinite.
  const Expr is_heard = compare(OpId::ne, energy, 0);
  const Expr base = where(is_heard, energy, 1);
  return where(is_heard,
               power == 1 ? emit(OpId::sqrt, {base})
                          : emit(OpId::pow, {base, scalar(layer.graph, power / 2)}),
               0);
}

/// From [signals, frames, bands] to the input's leading axes, followed by [bands, frames].
Expr bands_by_frames(const Layer& layer, Expr frames) {
  Shape shape = layer.x().shape();
  shape.back() = frames.dim(2);
  shape.push_back(frames.dim(1));
  return reshape(permute(frames, {0, 2, 1}), shape);
}

Exprs expand_spectrogram(Layer& layer) {
  const Stft stft(framing_of(layer));
  Array places({stft.bins()}, DType::int32);
  for (int64_t bin = 0; bin < stft.bins(); ++bin)
    places.ints()[bin] = static_cast<int32_t>(stft.place_of(bin));
  const Expr energy = emit(prim::Gather{.dim = 2}, {stft.energies(padded_signals(layer, stft)),
                                                    constant(layer.graph, places)});
  return {bands_by_frames(layer, to_power(layer, energy))};
}

// Slaney's scale is linear up to 1000 Hz, which are 15 mels, and logarithmic above.
double hertz_to_mel(double hertz, bool is_htk) {
  if (is_htk) return 2595 * std::log10(1 + hertz / 700);
  return hertz < 1000 ? 0.015 * hertz : 15 + 27 * std::log(hertz / 1000) / std::log(6.4);
}

double mel_to_hertz(double mel, bool is_htk) {
  if (is_htk) return 700 * (std::pow(10, mel / 2595) - 1);
  return mel < 15 ? mel / 0.015 : 1000 * std::pow(6.4, (mel - 15) / 27);
}

/// [n_mels, places]: a triangle for each band.
Array mel_filters(const Layer& layer, const Stft& stft) {
  const int64_t bands = layer["n_mels"].integer();
  const int64_t whole_nyquist = layer["sample_rate"].integer() / 2;
  const auto nyquist = static_cast<double>(whole_nyquist);
  const double highest = layer["f_max"].is_null() ? nyquist : layer["f_max"].number();
  if (layer["f_min"].number() >= highest) {
    throw OpError(fmt::format("needs its `f_min` to be below {} Hz", highest), {}, "f_min");
  }
  const bool is_htk = layer["mel_scale"].text() == "htk";
  const double low = hertz_to_mel(layer["f_min"].number(), is_htk);
  const double step = (hertz_to_mel(highest, is_htk) - low) / static_cast<double>(bands + 1);
  const auto corner = [&](int64_t index) {
    return mel_to_hertz(low + step * static_cast<double>(index), is_htk);
  };
  const double spacing = nyquist / static_cast<double>(stft.bins() - 1);
  Array filters({bands, stft.places()});
  for (int64_t band = 0; band < bands; ++band) {
    const double left = corner(band);
    const double peak = corner(band + 1);
    const double right = corner(band + 2);
    const double height = layer["norm"].is_null() ? 1 : 2 / (right - left);
    for (int64_t bin = 0; bin < stft.bins(); ++bin) {
      const double hertz = spacing * static_cast<double>(bin);
      const double share =
          std::min((hertz - left) / (peak - left), (right - hertz) / (right - peak));
      filters.set(band * stft.places() + stft.place_of(bin), height * std::max(0.0, share));
    }
  }
  return filters;
}

Exprs expand_mel_spectrogram(Layer& layer) {
  const Stft stft(framing_of(layer));
  const Expr filters = constant(layer.graph, mel_filters(layer, stft));
  const Expr spectra = to_power(layer, stft.energies(padded_signals(layer, stft)));
  return {bands_by_frames(layer, emit(OpId::dense, {spectra, filters}))};
}

Exprs expand_amplitude_to_db(Layer& layer) {
  constexpr double least = 1e-10;
  const Expr x = float_input(layer);
  const double per_decade = layer["stype"].text() == "power" ? 10 : 20;
  const Expr decibels = emit(OpId::log, {emit(OpId::maximum, {x, scalar(layer.graph, least)})}) *
                        (per_decade / std::numbers::ln10);
  if (layer["top_db"].is_null()) return {decibels};
  require_rank_at_least(x.shape(), 2);
  // Of three axes torchaudio takes the first for channels, and so would mix a batch's samples.
  int64_t first = std::max<int64_t>(x.rank() - 3, 0);
  if (x.dim(first).depends_on(batch_name)) ++first;
  const Expr loudest =
      emit(prim::Amax{.dim = axis_range(first, x.rank()), .keepdim = true}, {decibels});
  return {emit(OpId::maximum, {decibels, loudest - layer["top_db"].number()})};
}

Fields stft_fields() {
  return {Field::integer("n_fft", "The samples in a frame.")
              .at_least(2)
              .at_most(longest_transform)
              .defaults_to(400),
          Field::integer("win_length", "Those that the Hann window covers; by default all.")
              .at_least(2),
          count_field("hop_length", "From one frame to the next; by default half of `win_length`."),
          Field::integer("pad", "Zeros at both ends of the signal.")
              .at_least(0)
              .at_most(largest_size)
              .defaults_to(0),
          Field::number("power", "The exponent of the magnitude.").above(0).defaults_to(2.0),
          Field::boolean("normalized", "Scales the window to a sum of squares of 1.")
              .defaults_to(false),
          Field::boolean("center", "Pads so that frame `t` has its centre at `t * hop_length`.")
              .defaults_to(true),
          Field::text("pad_mode", "What that padding holds.")
              .one_of({"reflect", "constant", "replicate", "circular"})
              .defaults_to("reflect")};
}

Fields mel_fields() {
  Fields fields = stft_fields();
  fields.insert(fields.begin(), Field::integer("sample_rate", "The signal's samples a second.")
                                    .at_least(2)
                                    .at_most(largest_size)
                                    .defaults_to(16000));
  fields.insert(
      fields.end(),
      {Field::integer("n_mels", "The bands.")
           .at_least(1)
           .at_most(longest_transform)
           .defaults_to(128),
       Field::number("f_min", "Where the lowest band starts, in Hz.").at_least(0).defaults_to(0.0),
       Field::number("f_max", "Where the highest ends; by default half of `sample_rate`.").above(0),
       Field::text("norm", "Gives each band's filter the same area.").one_of({"slaney"}),
       Field::text("mel_scale", "The formula of mels.")
           .one_of({"htk", "slaney"})
           .defaults_to("htk")});
  return fields;
}

}  // namespace

OpDefs sound_layers() {
  return {
      {.name = "spectrogram",
       .doc = "The power at each frequency in each frame: [..., time] becomes "
              "[..., n_fft / 2 + 1, frames].",
       .attributes = stft_fields(),
       .expand = expand_spectrogram},
      {.name = "mel_spectrogram",
       .doc = "A `spectrogram` in bands of the mel scale: [..., time] becomes "
              "[..., n_mels, frames].",
       .attributes = mel_fields(),
       .expand = expand_mel_spectrogram},
      {.name = "amplitude_to_db",
       .doc = "A spectrogram in decibels. Values below 1e-10 count as that.",
       .attributes = {Field::text("stype", "What the input is: a magnitude, or its square.")
                          .one_of({"power", "magnitude"})
                          .defaults_to("power"),
                      Field::number("top_db",
                                    "Raises what lies further than this below the maximum of the "
                                    "last three axes. `batch` is never one of those.")
                          .at_least(0)},
       .expand = expand_amplitude_to_db},
  };
}

}  // namespace dagweft

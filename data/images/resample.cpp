#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <span>

#include <dagweft/data/images/picture.hpp>

namespace dagweft {
namespace {

/// The pixels from `first` on that make one pixel of the result, and their weights.
struct Taps {
  int64_t first;
  std::vector<float> weights;
};

/// At a distance in pixels of the coarser image. The cubic is Pillow's, with a = -0.5.
double filter_weight(Interpolation filter, double distance) {
  if (filter == Interpolation::bilinear) return std::max(0.0, 1 - distance);
  if (distance < 1) return (1.5 * distance - 2.5) * distance * distance + 1;
  return distance < 2 ? -0.5 * (distance - 1) * (distance - 2) * (distance - 2) : 0;
}

/// The filter widens as the image shrinks, which antialiases it.
std::vector<Taps> filter_taps(Interpolation filter, double start, double extent, int64_t limit,
                              int64_t count) {
  const double step = extent / static_cast<double>(count);
  const double unit = std::max(1.0, step);
  const double radius = filter == Interpolation::bilinear ? unit : 2 * unit;
  std::vector<Taps> all(count);
  for (int64_t index = 0; index < count; ++index) {
    const double centre = start + (static_cast<double>(index) + 0.5) * step;
    Taps& taps = all[index];
    taps.first = std::clamp<int64_t>(std::llround(centre - radius), 0, limit - 1);
    const int64_t end = std::clamp<int64_t>(std::llround(centre + radius), taps.first + 1, limit);
    float total = 0;
    for (int64_t pixel = taps.first; pixel < end; ++pixel) {
      const double distance = std::abs(static_cast<double>(pixel) + 0.5 - centre) / unit;
      total += taps.weights.emplace_back(filter_weight(filter, distance));
    }
    for (float& weight : taps.weights) weight /= total;
  }
  return all;
}

/// Up to four channels, in one register.
using Colour = float __attribute__((vector_size(16)));
using Levels = int32_t __attribute__((vector_size(16)));

/// A pixel of `from` channels as one of `to`, where `white` is the largest value.
Colour recoloured(Colour pixel, int64_t from, int64_t to, float white) {
  if (from == to) return pixel;
  if (from < 3) pixel = Colour{pixel[0], pixel[0], pixel[0], pixel[1]};
  if (from % 2 == 1) pixel[3] = white;
  if (to == 4) return pixel;
  const float cover = pixel[3] / white;
  pixel = pixel * cover + white * (1 - cover);
  if (to == 1) pixel[0] = 0.299F * pixel[0] + 0.587F * pixel[1] + 0.114F * pixel[2];
  return pixel;
}

/// Colours are mixed in proportion to their opacity. This much is added to it, so that pixels which
/// are all transparent keep their colour.
constexpr float least_opacity = 1e-4F;

/// As `mix_rows`, but with each colour premultiplied by its opacity.
template <class Level>
void mix_premultiplied_rows(const Picture& picture, const Taps& taps, int64_t first,
                            std::span<float> line) {
  const int64_t alpha = picture.channels - 1;
  const int64_t row_size = picture.width * picture.channels;
  const uint8_t* row = &picture.bytes[(taps.first * row_size + first) * sizeof(Level)];
  std::ranges::fill(line, 0);
  for (const float weight : taps.weights) {
    for (size_t at = 0; at < line.size(); at += picture.channels) {
      std::array<Level, 4> pixel{};
      std::memcpy(pixel.data(), row + at * sizeof(Level), picture.channels * sizeof(Level));
      const float share = weight * (pixel[alpha] + least_opacity);
      for (int64_t colour = 0; colour < alpha; ++colour) line[at + colour] += share * pixel[colour];
      line[at + alpha] += share;
    }
    row += row_size * sizeof(Level);
  }
}

Colour unpremultiplied(Colour pixel, int64_t alpha) {
  const float opacity = pixel[alpha];
  // With grey and alpha, the last two lanes hold the next pixel.
  pixel = (alpha == 1 ? Colour{pixel[0]} : pixel) / opacity;
  pixel[alpha] = opacity - least_opacity;
  return pixel;
}

/// Mixes the picture's rows into one line, for the values from `first` on.
template <class Level>
void mix_rows(const Picture& picture, const Taps& taps, int64_t first, std::span<float> line) {
  const int64_t row_size = picture.width * picture.channels;
  const uint8_t* row = &picture.bytes[(taps.first * row_size + first) * sizeof(Level)];
  std::ranges::fill(line, 0);
  for (const float weight : taps.weights) {
    for (size_t at = 0; at < line.size(); ++at) {
      Level level;
      std::memcpy(&level, row + at * sizeof level, sizeof level);
      line[at] += weight * level;
    }
    row += row_size * sizeof(Level);
  }
}

Colour mixed_pixel(const float* line, const Taps& taps, int64_t channels) {
  Colour sum{};
  const float* pixel = line + taps.first * channels;
  for (const float weight : taps.weights) {
    Colour colour;
    std::memcpy(&colour, pixel, sizeof colour);
    sum += colour * weight;
    pixel += channels;
  }
  return sum;
}

template <class Level>
std::vector<uint8_t> resample_levels(const Picture& picture, const Region& region, int64_t channels,
                                     int64_t height, int64_t width, Interpolation filter) {
  constexpr float white = std::numeric_limits<Level>::max();
  const int64_t given = picture.channels;
  const bool has_alpha = given % 2 == 0;
  const auto down = filter_taps(filter, region.top, region.height, picture.height, height);
  const auto across = filter_taps(filter, region.left, region.width, picture.width, width);
  const int64_t first = across.front().first * given;
  const int64_t end = (across.back().first + std::ssize(across.back().weights)) * given;
  std::vector<uint8_t> planes(channels * height * width * sizeof(Level));
  // Padded, so that every pixel can be read as four channels.
  std::vector<float> line(end + 3);
  std::vector<std::array<int32_t, 4>> pixels(width);
  for (int64_t y = 0; y < height; ++y) {
    (has_alpha ? mix_premultiplied_rows<Level> : mix_rows<Level>)(picture, down[y], first,
                                                                  {&line[first], &line[end]});
    for (int64_t x = 0; x < width; ++x) {
      Colour colour = mixed_pixel(line.data(), across[x], given);
      if (has_alpha) colour = unpremultiplied(colour, given - 1);
      // A cubic overshoots at edges.
      colour = colour > 0 ? (colour < white ? colour : white) : 0;
      colour = recoloured(colour, given, channels, white);
      pixels[x] =
          std::bit_cast<std::array<int32_t, 4>>(__builtin_convertvector(colour + 0.5F, Levels));
    }
    for (int64_t channel = 0; channel < channels; ++channel) {
      uint8_t* out = &planes[(channel * height + y) * width * sizeof(Level)];
      for (const std::array<int32_t, 4>& pixel : pixels) {
        const auto level = static_cast<Level>(pixel[channel]);
        std::memcpy(out, &level, sizeof level);
        out += sizeof level;
      }
    }
  }
  return planes;
}

}  // namespace

std::vector<uint8_t> resampled_planes(const Picture& picture, const Region& region,
                                      int64_t channels, int64_t height, int64_t width,
                                      Interpolation filter) {
  return (picture.depth == 1
              ? resample_levels<uint8_t>
              : resample_levels<uint16_t>)(picture, region, channels, height, width, filter);
}

}  // namespace dagweft

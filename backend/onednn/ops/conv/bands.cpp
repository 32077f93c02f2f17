#include <dagweft/backend/onednn/ops/conv/bands.hpp>

#include <algorithm>
#include <numeric>

#include <dagweft/backend/onednn/lowering/sharing.hpp>

namespace dagweft::onednn {
namespace {

/// The lines that a dilated window spans.
int64_t line_reach(const Geometry& geometry) {
  return (geometry.weight[2].size - 1) * geometry.dilation[0];
}

/// The output lines whose windows touch those input lines.
Range lines_written(const Geometry& geometry, Range input) {
  const int64_t stride = geometry.stride[0];
  const int64_t top = input.first + geometry.padding[0];
  const int64_t first = (std::max<int64_t>(top - line_reach(geometry), 0) + stride - 1) / stride;
  const int64_t end = std::min((top + input.count - 1) / stride + 1, geometry.output[2].size);
  return {first, end - first};
}

/// The lines under the windows of those output lines. Any outside of the input are padding.
Range lines_under(const Geometry& geometry, Range output) {
  return {output.first * geometry.stride[0] - geometry.padding[0],
          (output.count - 1) * geometry.stride[0] + line_reach(geometry) + 1};
}

Range lines_read(const Geometry& geometry, Range output) {
  const Range under = lines_under(geometry, output);
  const int64_t first = std::max<int64_t>(under.first, 0);
  return {first, std::min(under.end(), geometry.input[2].size) - first};
}

std::optional<Band> with_lines(Band band, Range input, Range output) {
  Geometry& geometry = band.geometry;
  const Range under = lines_under(geometry, output);
  if (input.count <= 0 || output.count <= 0 || input.first < under.first) return std::nullopt;
  geometry.padding[0] = input.first - under.first;
  geometry.padding_end[0] = std::max<int64_t>(under.end() - input.end(), 0);
  geometry.input[2] = input.count;
  geometry.output[2] = output.count;
  band.input.line += input.first;
  band.output.line += output.first;
  return band;
}

Band with_channels(Band band, Side side, Range channels) {
  const bool of_input = side == Side::input;
  (of_input ? band.geometry.input : band.geometry.output)[1] = channels.count;
  band.geometry.weight[of_input ? 1 : 0] = channels.count;
  (of_input ? band.input : band.output).channel += channels.first;
  return band;
}

Band with_groups(const Band& whole, Range groups) {
  const int64_t inputs = whole.geometry.weight[1].size;
  const int64_t outputs = whole.geometry.weight[0].size / whole.geometry.groups;
  Band band = with_channels(whole, Side::output, {groups.first * outputs, groups.count * outputs});
  band.geometry.input[1] = groups.count * inputs;
  band.input.channel += groups.first * inputs;
  band.geometry.groups = groups.count;
  return band;
}

const Shape& images_on(Side side, const Geometry& geometry) {
  return side == Side::input ? geometry.input : geometry.output;
}

}  // namespace

Bands cut_lines(const Bands& bands, Side side, int64_t parts) {
  if (parts == 1) return bands;
  Bands pieces;
  for (const Band& band : bands) {
    const Geometry& geometry = band.geometry;
    // If the input is cut at multiples of the stride, the windows fall on each part as they do on
    // the whole.
    const int64_t unit = side == Side::input ? geometry.stride[0] : 1;
    for (const Range lines : divide(images_on(side, geometry)[2].size, unit, parts)) {
      const std::optional<Band> piece =
          side == Side::input ? with_lines(band, lines, lines_written(geometry, lines))
                              : with_lines(band, lines_read(geometry, lines), lines);
      if (!piece) return {};
      pieces.push_back(*piece);
    }
  }
  return pieces;
}

Bands cut_channels(const Bands& bands, Side side, int64_t parts) {
  Bands pieces;
  for (const Band& band : bands) {
    const int64_t channels = images_on(side, band.geometry)[1].size;
    if (const int64_t groups = band.geometry.groups; groups > 1) {
      const int64_t unit = widest_vector / std::gcd(channels / groups, widest_vector);
      for (const Range range : divide(groups, unit, parts))
        pieces.push_back(with_groups(band, range));
    } else {
      for (const Range range : divide(channels, widest_vector, parts))
        pieces.push_back(with_channels(band, side, range));
    }
  }
  return pieces;
}

}  // namespace dagweft::onednn

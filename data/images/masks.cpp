#include <dagweft/data/images/masks.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <bitset>
#include <cstring>
#include <fstream>

#include <fmt/format.h>

#include <dagweft/support/parallel.hpp>

namespace dagweft {
namespace {

/// Nothing if the file keeps its values only roughly.
std::optional<Picture> exact_picture(const std::string& file,
                                     PixelValues values = PixelValues::colours) {
  std::array<char, jpeg_magic.size()> head{};
  std::ifstream(file, std::ios::binary).read(head.data(), head.size());
  if (std::string_view(head.data(), head.size()) == jpeg_magic) return std::nullopt;
  Picture picture = decode_picture(file, 0, values);
  if (picture.is_lossy) return std::nullopt;
  return picture;
}

uint16_t level_at(const Picture& picture, int64_t index) {
  uint16_t level = 0;
  std::memcpy(&level, &picture.bytes[index * picture.depth], picture.depth);
  return level;
}

/// Nothing if a pixel is coloured or transparent.
std::optional<Mask> grey_values(const Picture& picture) {
  const int64_t channels = picture.channels;
  if (channels == 1 && picture.depth == 1) {
    return Mask{picture.height, picture.width, {picture.bytes.begin(), picture.bytes.end()}};
  }
  const uint16_t opaque = picture.depth == 1 ? UINT8_MAX : UINT16_MAX;
  Mask mask{picture.height, picture.width};
  for (int64_t at = 0; at < picture.height * picture.width * channels; at += channels) {
    const uint16_t grey = mask.values.emplace_back(level_at(picture, at));
    const bool is_grey =
        channels < 3 || (level_at(picture, at + 1) == grey && level_at(picture, at + 2) == grey);
    if (!is_grey || (channels % 2 == 0 && level_at(picture, at + channels - 1) != opaque))
      return std::nullopt;
  }
  return mask;
}

/// Whether it has no value but 0 and one spelling of yes: 1, or white in 8 or 16 bits.
bool is_binary(const Mask& mask) {
  const uint16_t yes = std::ranges::max(mask.values);
  return (yes <= 1 || yes == UINT8_MAX || yes == UINT16_MAX) &&
         std::ranges::all_of(mask.values,
                             [&](uint16_t value) { return value == 0 || value == yes; });
}

/// The values of a file that may be a mask for a float input. A palette counts by its colours
/// if those are black and white, and else by its indices.
std::optional<Mask> mask_for_floats(const std::string& file) {
  const std::optional<Picture> picture = exact_picture(file);
  if (!picture) return std::nullopt;
  std::optional<Mask> mask = grey_values(*picture);
  if (picture->palette.empty() || (mask && is_binary(*mask))) return mask;
  std::optional<Mask> indices = grey_values(decode_picture(file, 0, PixelValues::stored));
  return !mask || std::ranges::max(indices->values) <= 1 ? indices : mask;
}

/// Whether the input takes 0 and 1, and white can therefore mean only 1.
bool takes_yes_or_no(const InputSpec& input) {
  return input.dtype != DType::int32 ||
         (input.index_count(0) == 2 && !input.fault(UINT8_MAX, 0).empty());
}

bool has_one_channel(const InputSpec& input) {
  return input.shape.size() == 2 || (input.shape.size() == 3 && input.shape[0].is_one());
}

Mask mask_values(const InputSpec& input, const std::string& file) {
  std::optional<Mask> mask;
  if (input.dtype == DType::float32) {
    mask = mask_for_floats(file);
  } else if (const std::optional<Picture> picture = exact_picture(file, PixelValues::stored)) {
    mask = grey_values(*picture);
  }
  if (mask) return std::move(*mask);
  const char* const fault = exact_picture(file)
                                ? "coloured or transparent"
                                : "compressed with loss, so its values are not exact";
  throw Error(fmt::format("{} is no mask, which `{}` needs: it is {}", file, input.name, fault), {},
              "save it as a PNG file whose grey values or palette indices are the classes");
}

void require_fitting_values(const InputSpec& input, const Mask& mask, const std::string& file) {
  std::bitset<UINT16_MAX + 1> checked;
  for (int64_t at = 0; at < std::ssize(mask.values); ++at) {
    const uint16_t value = mask.values[at];
    if (checked[value]) continue;
    checked.set(value);
    std::string fault = input.fault(value, 0);
    if (input.dtype == DType::float32 && value > 1) {
      fault = fmt::format(
          "is out of place: `{}` was trained on masks of 0 and 1, or of black and white",
          input.name);
    }
    if (fault.empty()) continue;
    const bool may_be_void = input.dtype == DType::int32 && value == UINT8_MAX;
    throw Error(fmt::format("{}, row {}, column {}: {} {}", file, at / mask.width + 1,
                            at % mask.width + 1, value, fault),
                {},
                may_be_void
                    ? R"(if it marks pixels that do not count, give the loss "ignore_index": 255)"
                    : "");
  }
}

}  // namespace

bool are_binary_masks(const InputSpec& input, const std::vector<std::string>& files, int threads) {
  if (input.dtype != DType::float32 || !has_one_channel(input)) return false;
  std::atomic<bool> are_masks = true;
  std::atomic<bool> has_yes = false;
  run_jobs(std::ssize(files), threads, [&](int64_t index) {
    if (!are_masks) return;
    const std::optional<Mask> mask = mask_for_floats(files[index]);
    const uint16_t yes = mask ? std::ranges::max(mask->values) : 0;
    if (!mask || !is_binary(*mask) || (yes > 1 && !input.is_target)) are_masks = false;
    if (yes > 0) has_yes = true;
  });
  return are_masks && has_yes;
}

MaskStyle mask_style_of(const InputSpec& target, const std::vector<std::string>& files) {
  const int64_t classes = takes_yes_or_no(target) ? 2 : target.index_count(0).value_or(0);
  MaskStyle style;
  bool has_yes = !takes_yes_or_no(target);
  for (const std::string& file : files) {
    const Mask mask = mask_values(target, file);
    Picture picture = decode_picture(file);
    const std::optional<Mask> grey = grey_values(picture);
    // Black and white may be stored as a palette, or in one bit.
    const bool is_plain =
        grey && (picture.palette.empty() || (target.dtype == DType::float32 && is_binary(*grey)));
    if (!is_plain && picture.palette.size() > style.palette.size())
      style.palette = std::move(picture.palette);
    if (!has_yes && std::ranges::max(mask.values) > 0) {
      has_yes = true;
      style.yes = std::ranges::max(is_plain ? grey->values : mask.values);
    }
    // Some programs keep only the colours up to the last that a file uses.
    if (has_yes && (style.palette.empty() || std::ssize(style.palette) >= classes)) break;
  }
  return style;
}

void require_visible_pictures(const InputSpec& target, const std::vector<std::string>& files,
                              int threads) {
  constexpr uint16_t least_visible = 32;
  if (target.standardized() || !target["std"].is_null()) return;
  std::vector<uint16_t> brightest(files.size());
  run_jobs(std::ssize(files), threads, [&](int64_t index) {
    const std::optional<Picture> picture = exact_picture(files[index]);
    const std::optional<Mask> grey = picture ? grey_values(*picture) : std::nullopt;
    brightest[index] = grey ? std::ranges::max(grey->values) : least_visible;
  });
  const auto is_dark = [](uint16_t level) { return level > 0 && level < least_visible; };
  const int64_t dark = std::ranges::count_if(brightest, is_dark);
  if (2 * dark <= std::ssize(files) - std::ranges::count(brightest, 0)) return;
  const auto first = std::ranges::find_if(brightest, is_dark);
  throw Error(
      fmt::format("{} of the {} images for `{}` look like indices, and as pictures would be almost "
                  "0: {} has no value above {}",
                  dark, files.size(), target.name, files[first - brightest.begin()], *first),
      target.span,
      "make the input int32 for classes, give all masks the same two values, or `standardize` "
      "pictures that are so dark");
}

Mask decode_mask(const InputSpec& input, const std::string& file) {
  Mask mask = mask_values(input, file);
  if (takes_yes_or_no(input) && is_binary(mask)) {
    for (uint16_t& value : mask.values) value = std::min<uint16_t>(value, 1);
  }
  require_fitting_values(input, mask, file);
  return mask;
}

std::vector<uint16_t> resampled_mask(const Mask& mask, const Region& region, int64_t height,
                                     int64_t width) {
  const auto nearest_of = [](int64_t index, int64_t count, double start, double extent) {
    return static_cast<int64_t>(start + (static_cast<double>(index) + 0.5) * extent /
                                            static_cast<double>(count));
  };
  std::vector<uint16_t> values;
  values.reserve(height * width);
  for (int64_t y = 0; y < height; ++y) {
    const uint16_t* row =
        &mask.values[nearest_of(y, height, region.top, region.height) * mask.width];
    for (int64_t x = 0; x < width; ++x)
      values.push_back(row[nearest_of(x, width, region.left, region.width)]);
  }
  return values;
}

}  // namespace dagweft

#include <dagweft/data/pixel_scale.hpp>

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

namespace dagweft {
namespace {

Error other_scale(const std::string& source, std::string_view holds, const InputSpec& input,
                  std::string_view trained_on, std::string help) {
  return Error(
      fmt::format("{} holds {}, but `{}` was trained on {}", source, holds, input.name, trained_on),
      {}, std::move(help));
}

std::string_view described(ValueRange range) {
  switch (range) {
    case ValueRange::flags: return "only 0 and 1";
    case ValueRange::fractions: return "numbers from 0 to 1";
    default: return "numbers outside 0 to 1";
  }
}

}  // namespace

ValueRange range_of(const Samples& samples, int64_t rows, int64_t step) {
  bool has_other_than_0 = false;
  bool has_fraction = false;
  bool has_outside = false;
  std::vector<float> values(samples.size());
  for (int64_t row = 0; row < rows && !(has_fraction && has_outside); row += step) {
    samples.read({&row, 1}, values.data(), {});
    for (const float value : values) {
      has_other_than_0 |= value != 0;
      has_fraction |= value != std::trunc(value);
      // Resizing an image can overshoot a little.
      has_outside |= value < -0.25F || value > 1.25F;
    }
  }
  if (has_outside) return has_fraction ? ValueRange::any : ValueRange::whole;
  if (has_fraction) return ValueRange::fractions;
  return has_other_than_0 ? ValueRange::flags : ValueRange::unknown;
}

void require_scale_of_pixels(const std::string& source, const InputSpec& input, ValueRange given) {
  // A mask of 0 and 1 is clear, but an image of them may be black and white, or nearly all black.
  const bool is_mask = given == ValueRange::flags && input.is_target;
  if (given == ValueRange::fractions || given == ValueRange::unknown || is_mask) return;
  throw other_scale(source, described(given), input, "8-bit pixels, which became 0 to 1",
                    "save pixels of 0 to 255 as uint8, or divide them by 255");
}

void require_scale_of_images(const std::string& source, const InputSpec& input,
                             const FittedInput& fitted) {
  if (fitted.range != ValueRange::whole && fitted.range != ValueRange::any) return;
  throw other_scale(source, "images, which become 0 to 1", input, described(fitted.range),
                    "give them as an array, on the scale of training");
}

bool reads_as_pixels(const std::string& source, const InputSpec& input, const FittedInput& fitted,
                     ByteArray array) {
  if (fitted.pixels) {
    if (!input.is_target || !array.has_only_flags) return true;
    throw other_scale(source, "a mask of 0 and 1", input, "8-bit pixels, which became 0 to 1",
                      "save it as bool or float32, or as 0 and 255");
  }
  switch (fitted.range) {
    case ValueRange::unknown: return array.is_idx && array.has_images;
    case ValueRange::whole: return false;
    case ValueRange::flags:
      if (array.has_only_flags) return false;
      break;
    case ValueRange::fractions:
      if (array.has_images && !array.has_only_flags) return true;
      if (array.has_only_flags && (!array.has_images || input.is_target)) return false;
      break;
    case ValueRange::any:
      if (!array.has_images) return false;
  }
  throw other_scale(source, "8-bit values, which may be pixels", input, described(fitted.range),
                    "give them as float32, on the scale of training");
}

}  // namespace dagweft

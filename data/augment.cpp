#include <dagweft/data/augment.hpp>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include <dagweft/data/images/picture.hpp>
#include <dagweft/support/random.hpp>

namespace dagweft {
namespace {

struct Augmentation {
  bool flip = false;
  int64_t shift = 0;
  double crop = 1;
  float brightness = 0;
  float contrast = 0;
  float erase = 0;

  bool operator==(const Augmentation& other) const = default;
};

/// The random choices for one sample. Each has its own place, so that settings do not disturb one
/// another.
class Choices {
 public:
  enum Place : uint8_t {
    flip,
    shift_y,
    shift_x,
    area,
    aspect,
    top,
    left,
    brightness,
    contrast,
    erase,
    erased_height,
    erased_width,
    erased_top,
    erased_left,
  };

  explicit Choices(uint64_t key) : key_(key) {}

  float share(Place place) const { return random_uniform(key_, place); }
  double between(Place place, double low, double high) const {
    return low + (high - low) * share(place);
  }
  /// From `low` to `high`, both included.
  int64_t whole(Place place, int64_t low, int64_t high) const {
    return low + static_cast<int64_t>(between(place, 0, static_cast<double>(high - low + 1)));
  }

 private:
  uint64_t key_;
};

/// Where a pixel of the result lies between two of the source.
struct Blend {
  int32_t first;
  int32_t second;
  float weight;
};

Blend blend_at(int64_t index, int64_t count, double start, double extent, int64_t limit) {
  const double centre =
      start + (static_cast<double>(index) + 0.5) * extent / static_cast<double>(count);
  const double place = std::clamp(centre - 0.5, 0.0, static_cast<double>(limit - 1));
  const auto first = static_cast<int32_t>(place);
  return {first, std::min<int32_t>(first + 1, limit - 1), static_cast<float>(place - first)};
}

// Integers, such as the classes of a mask, pass through as the bits of floats, and are only moved.
class AugmentedImages final : public DerivedSamples {
 public:
  AugmentedImages(const SharedSamples& images, const Sizes& shape, Augmentation settings,
                  bool is_float)
      : DerivedSamples(shape, images),
        settings_(settings),
        is_float_(is_float),
        height_(shape.end()[-2]),
        width_(shape.back()),
        source_height_(images->shape().end()[-2]),
        source_width_(images->shape().back()),
        planes_(size() / (height_ * width_)) {}

  /// Without settings, it only crops the centre.
  bool is_augmented() const override {
    return settings_ != Augmentation() || inner().is_augmented();
  }

  void read(Rows rows, void* destination, AugmentationKey key) const override {
    thread_local std::vector<float> source;
    thread_local std::vector<float> zoomed;
    source.resize(std::max<size_t>(source.size(), inner().size()));
    auto* out = static_cast<float*>(destination);
    const int64_t spare_y = source_height_ - height_;
    const int64_t spare_x = source_width_ - width_;
    for (const int64_t& row : rows) {
      inner().read({&row, 1}, source.data(), key);
      const Choices choices(derive_key(key.value_or(0), row));
      if (!key) {
        move({source.data(), source_height_, source_width_}, spare_y / 2, spare_x / 2, false, out);
      } else if (settings_.crop < 1) {
        zoomed.resize(std::max<size_t>(zoomed.size(), size()));
        zoom(source.data(), random_region(choices), zoomed.data());
        change({zoomed.data(), height_, width_}, 0, 0, choices, out);
      } else {
        change({source.data(), source_height_, source_width_}, spare_y / 2, spare_x / 2, choices,
               out);
      }
      out += size();
    }
  }

 private:
  struct Planes {
    const float* values;
    int64_t height;
    int64_t width;
  };

  void change(Planes from, int64_t top, int64_t left, const Choices& choices, float* out) const {
    const int64_t shift = settings_.shift;
    move(from, top + choices.whole(Choices::shift_y, -shift, shift),
         left + choices.whole(Choices::shift_x, -shift, shift),
         settings_.flip && choices.share(Choices::flip) < 0.5F, out);
    if (!is_float_) return;
    if (settings_.brightness > 0 || settings_.contrast > 0) relight(choices, out);
    if (choices.share(Choices::erase) < settings_.erase) erase(choices, out);
  }

  /// Copies the window at that corner; what lies outside the source is zero.
  void move(Planes from, int64_t top, int64_t left, bool flip, float* out) const {
    const int64_t begin = std::clamp<int64_t>(-left, 0, width_);
    const int64_t end = std::clamp<int64_t>(from.width - left, begin, width_);
    const bool is_covered = end - begin == width_ && top >= 0 && top + height_ <= from.height;
    if (!is_covered) std::fill_n(out, size(), 0.0F);
    if (begin == end) return;
    for (int64_t plane = 0; plane < planes_; ++plane) {
      for (int64_t y = std::max<int64_t>(0, -top); y < std::min(height_, from.height - top); ++y) {
        const float* first =
            from.values + (plane * from.height + top + y) * from.width + left + begin;
        float* line = out + (plane * height_ + y) * width_;
        if (flip) {
          std::reverse_copy(first, first + (end - begin), line + width_ - end);
        } else {
          std::copy(first, first + (end - begin), line + begin);
        }
      }
    }
  }

  /// Its proportions lie within 3:4 and 4:3 of the image's.
  Region random_region(const Choices& choices) const {
    const double area = choices.between(Choices::area, settings_.crop, 1);
    const double most = std::min(4.0 / 3, 1 / area);
    const double aspect = choices.between(Choices::aspect, 1 / most, most);
    const auto whole_height = static_cast<double>(source_height_);
    const auto whole_width = static_cast<double>(source_width_);
    const double height = whole_height * std::sqrt(area / aspect);
    const double width = whole_width * std::sqrt(area * aspect);
    return {choices.between(Choices::top, 0, whole_height - height),
            choices.between(Choices::left, 0, whole_width - width), height, width};
  }

  void zoom(const float* source, const Region& region, float* out) const {
    thread_local std::vector<Blend> across;
    thread_local std::vector<float> mixed;
    across.clear();
    for (int64_t x = 0; x < width_; ++x) {
      across.push_back(blend_at(x, width_, region.left, region.width, source_width_));
    }
    mixed.resize(source_width_);
    for (int64_t line = 0; line < planes_ * height_; ++line, out += width_) {
      const Blend down =
          blend_at(line % height_, height_, region.top, region.height, source_height_);
      const float* plane = source + line / height_ * source_height_ * source_width_;
      const float* upper = plane + down.first * source_width_;
      const float* lower = plane + down.second * source_width_;
      if (is_float_) {
        blend_lines(upper, lower, down.weight, across, mixed, out);
        continue;
      }
      const float* nearest = down.weight < 0.5F ? upper : lower;
      std::ranges::transform(across, out, [&](const Blend& blend) {
        return nearest[blend.weight < 0.5F ? blend.first : blend.second];
      });
    }
  }

  static void blend_lines(const float* upper, const float* lower, float weight,
                          std::span<const Blend> across, std::span<float> mixed, float* out) {
    for (size_t x = 0; x < mixed.size(); ++x) mixed[x] = upper[x] + (lower[x] - upper[x]) * weight;
    for (const Blend& blend : across) {
      *out++ = mixed[blend.first] + (mixed[blend.second] - mixed[blend.first]) * blend.weight;
    }
  }

  float mean_of(const float* values) const {
    return static_cast<float>(std::reduce(values, values + size(), 0.0) /
                              static_cast<double>(size()));
  }

  void relight(const Choices& choices, float* out) const {
    const auto factor = [&](Choices::Place place, float spread) {
      return static_cast<float>(choices.between(place, 1 - spread, 1 + spread));
    };
    const float brightness = factor(Choices::brightness, settings_.brightness);
    const float contrast = factor(Choices::contrast, settings_.contrast);
    const float grey = settings_.contrast > 0 ? mean_of(out) * (1 - contrast) : 0;
    for (float& value : std::span(out, size())) value = (value * contrast + grey) * brightness;
  }

  /// Each side of the rectangle is a fifth to a half of the image's.
  void erase(const Choices& choices, float* out) const {
    const int64_t height = choices.whole(Choices::erased_height, height_ / 5, height_ / 2);
    const int64_t width = choices.whole(Choices::erased_width, width_ / 5, width_ / 2);
    const int64_t top = choices.whole(Choices::erased_top, 0, height_ - height);
    const int64_t left = choices.whole(Choices::erased_left, 0, width_ - width);
    const float grey = mean_of(out);
    for (int64_t plane = 0; plane < planes_; ++plane) {
      for (int64_t y = top; y < top + height; ++y) {
        std::fill_n(out + (plane * height_ + y) * width_ + left, width, grey);
      }
    }
  }

  Augmentation settings_;
  bool is_float_;
  int64_t height_;
  int64_t width_;
  int64_t source_height_;
  int64_t source_width_;
  int64_t planes_;
};

}  // namespace

Object geometry_of(Object augment) {
  for (const char* change : {"brightness", "contrast", "erase"}) augment.set(change, 0);
  return augment;
}

SharedSamples augmented(const InputSpec& input, SharedSamples images, const Sizes& shape) {
  const Json& given = input["augment"];
  if (given.is_null() && shape == images->shape()) return images;
  if (shape.size() < 2) {
    throw Error("`augment` is for images, but `" + input.name + "` is " + input.declared,
                given.span,
                "give it the shape [batch, channels, height, width], and flatten it in the model");
  }
  Augmentation settings;
  if (given.is_object()) {
    const auto share = [&](const char* key) { return static_cast<float>(given[key].number()); };
    settings = {given["flip"].boolean(), given["shift"].integer(), given["crop"].number(),
                share("brightness"),     share("contrast"),        share("erase")};
  }
  return std::make_shared<AugmentedImages>(images, shape, settings, input.dtype == DType::float32);
}

}  // namespace dagweft

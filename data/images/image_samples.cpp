#include <dagweft/data/images/image_samples.hpp>

#include <algorithm>
#include <cmath>
#include <cstring>

#include <fmt/format.h>

#include <dagweft/data/augment.hpp>
#include <dagweft/data/decoded_files.hpp>
#include <dagweft/data/files.hpp>
#include <dagweft/support/parallel.hpp>

namespace dagweft {
namespace {

template <class Level, class Out>
void convert_levels(const std::vector<uint8_t>& planes, Out scale, Out* out) {
  const uint8_t* source = planes.data();
  const size_t count = planes.size() / sizeof(Level);
  for (size_t at = 0; at < count; ++at) {
    Level level;
    std::memcpy(&level, source + at * sizeof level, sizeof level);
    out[at] = static_cast<Out>(level) * scale;
  }
}

/// The largest part of an image, at its centre, that the input's `fit` makes into that shape.
Region kept_region(const InputSpec& input, const Sizes& shape, int64_t height, int64_t width) {
  const Region whole{0, 0, static_cast<double>(height), static_cast<double>(width)};
  if (input["fit"] == Json("stretch")) return whole;
  const double aspect = static_cast<double>(shape[2]) / static_cast<double>(shape[1]);
  const double kept = std::min(whole.height, whole.width / aspect);
  return {(whole.height - kept) / 2, (whole.width - kept * aspect) / 2, kept, kept * aspect};
}

/// Other libraries resize the whole image to whole pixels, and crop at a whole pixel of that. This
/// is the region which, at the shape `resized`, has their crop of `shape` at its centre.
Region snapped_region(bool rounds, const Sizes& resized, const Sizes& shape, int64_t height,
                      int64_t width) {
  const bool is_wide = resized[1] * width >= resized[2] * height;
  const auto along = [&](size_t axis, int64_t given) {
    const int64_t length = is_wide ? given * resized[1] / height : given * resized[2] / width;
    const double centred = static_cast<double>(length - shape[axis]) / 2;
    const int64_t margin = (resized[axis] - shape[axis]) / 2;
    const double start =
        (rounds ? std::nearbyint(centred) : std::floor(centred)) - static_cast<double>(margin);
    const double step = static_cast<double>(given) / static_cast<double>(length);
    return std::pair(start * step, static_cast<double>(resized[axis]) * step);
  };
  const auto [top, kept_height] = along(1, height);
  const auto [left, kept_width] = along(2, width);
  return {top, left, kept_height, kept_width};
}

/// What to decode of each file.
struct ImageView {
  InputSpec input;
  bool are_masks;
  int64_t least_side;
  /// Given a row, and the height and the width of its picture.
  std::function<Region(int64_t, int64_t, int64_t)> region;
};

/// Each is kept as planes of one byte a value, or of two.
class DecodedImages final : public Samples {
 public:
  DecodedImages(Sizes shape, ImageView view, std::vector<std::string> files,
                std::shared_ptr<std::atomic<int64_t>> cache_room)
      : Samples(std::move(shape)),
        view_(std::move(view)),
        files_(std::move(files), std::move(cache_room)) {}

  void read(Rows rows, void* destination, AugmentationKey /*key*/) const override {
    for (const int64_t row : rows) {
      convert(*planes_of(row), destination);
      destination = advance(destination, 1);
    }
  }

  uint64_t fingerprint() const override { return files_.fingerprint(); }

  void decode_all(int threads) const {
    run_jobs(files_.size(), threads, [&](int64_t row) { planes_of(row); });
  }

 private:
  void convert(const std::vector<uint8_t>& planes, void* out) const {
    const bool is_deep = std::ssize(planes) > size();
    const auto to = [&]<class Out>(Out scale) {
      (is_deep ? convert_levels<uint16_t, Out>
               : convert_levels<uint8_t, Out>)(planes, scale, static_cast<Out*>(out));
    };
    if (view_.input.dtype != DType::float32) return to(int32_t{1});
    to(view_.are_masks ? 1.0F : 1.0F / (is_deep ? UINT16_MAX : UINT8_MAX));
  }

  DecodedFiles::Decoded planes_of(int64_t row) const {
    return files_.get(row, [&](const std::string& file) {
      return view_.are_masks ? mask_plane(row, file) : picture_planes(row, file);
    });
  }

  std::vector<uint8_t> picture_planes(int64_t row, const std::string& file) const {
    const Picture picture = decode_picture(file, view_.least_side);
    const bool is_cubic = view_.input["interpolation"] == Json("bicubic");
    return resampled_planes(picture, view_.region(row, picture.height, picture.width), shape()[0],
                            shape()[1], shape()[2],
                            is_cubic ? Interpolation::bicubic : Interpolation::bilinear);
  }

  std::vector<uint8_t> mask_plane(int64_t row, const std::string& file) const {
    const Mask mask = decode_mask(view_.input, file);
    const std::vector<uint16_t> values =
        resampled_mask(mask, view_.region(row, mask.height, mask.width), shape()[1], shape()[2]);
    if (std::ranges::max(values) <= UINT8_MAX) return {values.begin(), values.end()};
    const std::string_view bytes = bytes_of(values);
    return {bytes.begin(), bytes.end()};
  }

  ImageView view_;
  DecodedFiles files_;
};

/// As [channels, height, width].
Sizes image_shape(const InputSpec& input, const std::string& first_file, DimensionSizes& sizes) {
  Shape shape = input.shape;
  if (shape.size() == 2) shape.insert(shape.begin(), Dim(1));
  if (input.dtype != DType::float32 && (shape.size() != 3 || !shape[0].is_one())) {
    throw input.mismatch("masks need [batch, height, width], and images need float32", sizes);
  }
  if (shape.size() != 3)
    throw input.mismatch("images need [batch, channels, height, width]", sizes);
  Sizes result = sizes_of(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const std::string& name = shape[axis].name();
    if (!name.empty() && !sizes.contains(name)) {
      const Picture first = decode_picture(first_file);
      sizes[name] = Sizes{first.channels < 3 ? 1 : 3, first.height, first.width}[axis];
    }
    if (!name.empty()) result[axis] = sizes[name];
  }
  if (result[0] == 2 || result[0] > 4) {
    throw input.mismatch("images have 1, 3 or 4 channels, and those come first", sizes);
  }
  return result;
}

/// The shorter side of an input's images.
int64_t shorter_side(const InputSpec& input, const DimensionSizes& sizes) {
  const auto size_of_dim = [&](const Dim& dim) {
    return sizes.contains(dim.name()) ? sizes.at(dim.name()) : dim.size;
  };
  return std::min(size_of_dim(input.shape.back()), size_of_dim(input.shape.end()[-2]));
}

/// A target must show the same part of the scene as its image, whatever its own size.
InputSpec aligned_with(const InputSpec& image, InputSpec target, const DimensionSizes& sizes) {
  const int64_t own_side = shorter_side(target, sizes);
  const int64_t image_side = shorter_side(image, sizes);
  if (image["fit"] == Json("stretch")) target.settings.set("fit", image["fit"]);
  if (target["resize"].is_null() && !image["resize"].is_null()) {
    target.settings.set("resize", image["resize"].integer() * own_side / image_side);
  }
  if (target["augment"].is_object() || !image["augment"].is_object()) return target;
  if (own_side != image_side && image["augment"]["shift"].integer() > 0) {
    throw Error(fmt::format("`{}` cannot be shifted with `{}`, which has another size", target.name,
                            image.name),
                image["augment"]["shift"].span, "use `crop` in its place");
  }
  target.settings.set("augment", geometry_of(image["augment"].object()));
  return target;
}

InputSpec aligned(const InputSpec& input, const ReadJob& job, const DimensionSizes& sizes) {
  if (!input.is_target) return input;
  const auto image = std::ranges::find_if(job.inputs, [](const InputSpec& other) {
    return !other.is_target && other.shape.size() >= 2;
  });
  return image == job.inputs.end() ? input : aligned_with(*image, input, sizes);
}

/// The shape at which images are decoded, before the input's own is cropped from them.
Sizes resized_shape(const InputSpec& input, Sizes shape) {
  const Json& resize = input["resize"];
  if (resize.is_null()) return shape;
  const int64_t shorter = std::min(shape[1], shape[2]);
  if (resize.integer() < shorter) {
    throw Error(fmt::format("`resize` is below the {} pixels that `{}` crops", shorter, input.name),
                resize.span);
  }
  for (const int axis : {1, 2}) shape[axis] = shape[axis] * resize.integer() / shorter;
  return shape;
}

}  // namespace

SharedSamples image_samples(const ReadJob& job, const InputSpec& input, const FittedInput& learnt,
                            std::vector<std::string> files, DimensionSizes& sizes) {
  const Sizes shape = image_shape(input, files.front(), sizes);
  const InputSpec spec = aligned(input, job, sizes);
  const int threads = job.request->threads;
  const bool are_masks = are_masks_for(input, learnt);
  if (!are_masks && input.is_target && shape[0] == 1)
    require_visible_pictures(input, files, threads);
  const Sizes resized = resized_shape(spec, shape);
  const auto region = [=](int64_t /*row*/, int64_t height, int64_t width) {
    if (spec["crop_offset"].is_null() || spec["fit"] == Json("stretch"))
      return kept_region(spec, resized, height, width);
    return snapped_region(spec["crop_offset"] == Json("round"), resized, shape, height, width);
  };
  const ImageView view{spec, are_masks, std::max(resized[1], resized[2]), region};
  const auto decoded =
      std::make_shared<DecodedImages>(resized, view, std::move(files), job.cache_room);
  if (are_masks) decoded->decode_all(threads);
  return augmented(spec, decoded, shape);
}

Region seen_region(const InputSpec& input, const Sizes& shape, int64_t height, int64_t width) {
  const Sizes resized = resized_shape(input, shape);
  Region seen = kept_region(input, resized, height, width);
  seen.height *= static_cast<double>(shape[1]) / static_cast<double>(resized[1]);
  seen.width *= static_cast<double>(shape[2]) / static_cast<double>(resized[2]);
  seen.top = (static_cast<double>(height) - seen.height) / 2;
  seen.left = (static_cast<double>(width) - seen.width) / 2;
  return seen;
}

SharedSamples image_tiles(const InputSpec& input, const FittedInput& learnt, const Sizes& shape,
                          std::vector<std::string> files, std::vector<TilePlace> placements) {
  const auto region = [=, places = std::move(placements)](int64_t row, int64_t height,
                                                          int64_t width) {
    Region seen = seen_region(input, shape, height, width);
    seen.top *= 2 * places[row].down;
    seen.left *= 2 * places[row].across;
    return seen;
  };
  const Sizes resized = resized_shape(input, shape);
  const ImageView view{input, are_masks_for(input, learnt), std::max(resized[1], resized[2]),
                       region};
  // Each is read once, so none is kept.
  return std::make_shared<DecodedImages>(shape, view, std::move(files),
                                         std::make_shared<std::atomic<int64_t>>(0));
}

}  // namespace dagweft

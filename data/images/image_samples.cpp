#include <dagweft/data/images/image_samples.hpp>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <mutex>

#include <fmt/format.h>

#include <dagweft/data/augment.hpp>
#include <dagweft/data/files.hpp>
#include <dagweft/support/file.hpp>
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

class DecodedImages final : public Samples {
 public:
  DecodedImages(Sizes shape, InputSpec input, bool are_masks, std::vector<std::string> files,
                std::shared_ptr<std::atomic<int64_t>> cache_room)
      : Samples(std::move(shape)),
        input_(std::move(input)),
        are_masks_(are_masks),
        files_(std::move(files)),
        cache_room_(std::move(cache_room)),
        cache_(files_.size()) {}

  DecodedImages(const DecodedImages&) = delete;
  DecodedImages& operator=(const DecodedImages&) = delete;

  ~DecodedImages() override {
    for (const Planes& planes : cache_) *cache_room_ += planes ? std::ssize(*planes) : 0;
  }

  void read(Rows rows, void* destination, AugmentationKey /*key*/) const override {
    for (const int64_t row : rows) {
      convert(*planes_of(row), destination);
      destination = advance(destination, 1);
    }
  }

  uint64_t fingerprint() const override {
    uint64_t hash = 0;
    for (const std::string& file : files_) hash = hash_bytes(read_file(file), hash);
    return hash;
  }

  void decode_all(int threads) const {
    run_jobs(std::ssize(files_), threads, [&](int64_t row) { planes_of(row); });
  }

 private:
  /// Of one byte a value, or of two.
  using Planes = std::shared_ptr<const std::vector<uint8_t>>;

  void convert(const std::vector<uint8_t>& planes, void* out) const {
    const bool is_deep = std::ssize(planes) > size();
    const auto to = [&]<class Out>(Out scale) {
      (is_deep ? convert_levels<uint16_t, Out>
               : convert_levels<uint8_t, Out>)(planes, scale, static_cast<Out*>(out));
    };
    if (input_.dtype != DType::float32) return to(int32_t{1});
    to(are_masks_ ? 1.0F : 1.0F / (is_deep ? UINT16_MAX : UINT8_MAX));
  }

  // Nothing is evicted: under shuffling, no image is likelier to come next than another.
  Planes planes_of(int64_t row) const {
    if (const std::scoped_lock lock(mutex_); cache_[row]) return cache_[row];
    Planes planes = std::make_shared<const std::vector<uint8_t>>(
        are_masks_ ? mask_plane(files_[row]) : picture_planes(files_[row]));
    const std::scoped_lock lock(mutex_);
    if (!cache_[row] && *cache_room_ >= std::ssize(*planes)) {
      *cache_room_ -= std::ssize(*planes);
      cache_[row] = planes;
    }
    return planes;
  }

  std::vector<uint8_t> picture_planes(const std::string& file) const {
    const Picture picture = decode_picture(file, std::max(shape()[1], shape()[2]));
    return resampled_planes(picture, kept_region(picture.height, picture.width), shape()[0],
                            shape()[1], shape()[2]);
  }

  std::vector<uint8_t> mask_plane(const std::string& file) const {
    const Mask mask = decode_mask(input_, file);
    const std::vector<uint16_t> values =
        resampled_mask(mask, kept_region(mask.height, mask.width), shape()[1], shape()[2]);
    if (std::ranges::max(values) <= UINT8_MAX) return {values.begin(), values.end()};
    const std::string_view bytes = bytes_of(values);
    return {bytes.begin(), bytes.end()};
  }

  Region kept_region(int64_t height, int64_t width) const {
    const Region whole{0, 0, static_cast<double>(height), static_cast<double>(width)};
    if (input_["fit"] == Json("stretch")) return whole;
    const double aspect = static_cast<double>(shape()[2]) / static_cast<double>(shape()[1]);
    const double kept = std::min(whole.height, whole.width / aspect);
    return {(whole.height - kept) / 2, (whole.width - kept * aspect) / 2, kept, kept * aspect};
  }

  InputSpec input_;
  bool are_masks_;
  std::vector<std::string> files_;
  std::shared_ptr<std::atomic<int64_t>> cache_room_;
  mutable std::mutex mutex_;
  mutable std::vector<Planes> cache_;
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
  const bool are_masks = learnt.mask || input.dtype != DType::float32;
  if (!are_masks && input.is_target && shape[0] == 1)
    require_visible_pictures(input, files, threads);
  const auto decoded = std::make_shared<DecodedImages>(resized_shape(spec, shape), spec, are_masks,
                                                       std::move(files), job.cache_room);
  if (are_masks) decoded->decode_all(threads);
  return augmented(spec, decoded, shape);
}

}  // namespace dagweft

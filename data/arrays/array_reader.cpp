#include <dagweft/data/arrays/array_reader.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include <fmt/format.h>

#include <dagweft/data/arrays/formats.hpp>
#include <dagweft/data/images/augment.hpp>
#include <dagweft/data/parallel.hpp>
#include <dagweft/data/scaling.hpp>
#include <dagweft/data/split.hpp>

namespace dagweft {
namespace {

class ArraySamples final : public Samples {
 public:
  ArraySamples(StoredArray array, Sizes shape, DType dtype, bool pixels)
      : Samples(std::move(shape)), array_(std::move(array)), dtype_(dtype), pixels_(pixels) {}

  void read(Rows rows, void* destination, AugmentationKey /*key*/) const override {
    if (dtype_ != DType::float32) return array_.read(rows, static_cast<int32_t*>(destination));
    const std::span values(static_cast<float*>(destination), rows.size() * size());
    array_.read(rows, values.data());
    if (!pixels_) return;
    for (float& value : values) value *= 1.0F / 255;
  }

  uint64_t fingerprint() const override { return hash_bytes(array_.bytes()); }

 private:
  StoredArray array_;
  DType dtype_;
  bool pixels_;
};

/// Calls `visit(first row, values)` for runs of rows that cover the array, on several threads.
void scan_array(const StoredArray& array, int threads,
                const std::function<void(int64_t, std::span<const double>)>& visit) {
  const int64_t run = std::max<int64_t>(1, 8192 / array.row_size());
  run_jobs((array.rows() + run - 1) / run, threads, [&](int64_t part) {
    std::vector<int64_t> rows(std::min(run, array.rows() - part * run));
    std::iota(rows.begin(), rows.end(), part * run);
    std::vector<double> values(rows.size() * array.row_size());
    array.read(rows, values.data());
    visit(rows[0], values);
  });
}

class ArrayReader final : public SourceReader {
 public:
  ArrayReader(const ReadJob& job, const std::function<StoredArray(const InputSpec&)>& open)
      : job_(job) {
    for (const InputSpec& input : job.inputs) {
      if (!input.is_wanted) continue;
      const StoredArray& array = arrays_.emplace(input.name, open(input)).first->second;
      if (array.shape().empty())
        throw Error(fmt::format("{} is one number, not rows", array.name()));
      if (array.row_size() == 0)
        throw Error(fmt::format("{} has rows without values", array.name()));
      if (!first_) first_ = &array;
      if (array.rows() == rows()) continue;
      throw Error(
          fmt::format("{} has {} rows, but {} has {}", array.name(), array.rows(), name(), rows()));
    }
    if (!job.request->id_column.empty()) {
      throw Error(
          fmt::format("{} is no table, so it has no column `{}`", name(), job.request->id_column));
    }
  }

  std::string name() const override { return first_->name(); }
  int64_t rows() const override { return first_->rows(); }
  std::function<std::string(int64_t)> ids() const override { return nullptr; }

  std::vector<double> classes(const InputSpec& target) override {
    const StoredArray& array = arrays_.at(target.name);
    if (array.row_size() != 1) return {};
    check_values(target, array, 1);
    std::vector<double> labels(rows());
    scan_array(array, 1, [&](int64_t first, std::span<const double> values) {
      std::ranges::copy(values, labels.begin() + first);
    });
    if (target.dtype == DType::float32 && !are_binary(labels)) return {};
    return labels;
  }

  std::vector<double> sort_keys(const Json& column) override {
    throw Error(fmt::format("{} is no table, so it has no columns", name()), column.span);
  }

  void fit(const InputSpec& input, Rows rows, Fitted& fitted) override {
    FittedInput& learnt = fitted.inputs[input.name];
    learnt.classes = setting_texts(input["classes"]);
    learnt.pixels = holds_pixels(input);
    learnt.scaling = fit_scaling(input, *unscaled(input, learnt, fitted.sizes), learnt.pixels, rows,
                                 job_.request->threads);
  }

  SharedSamples samples(const InputSpec& input, const Fitted& fitted,
                        DimensionSizes& sizes) override {
    const FittedInput& learnt = fitted[input.name];
    const SharedSamples plain = unscaled(input, learnt, sizes);
    check_values(input, arrays_.at(input.name), plain->shape().empty() ? 1 : plain->shape().back());
    return scaled(augmented(input, plain, plain->shape()), learnt.scaling);
  }

 private:
  /// Only IDX marks single bytes as big-endian.
  static bool is_idx_image(const StoredArray& array) {
    return array.element().is_byte() && array.element().big_endian && array.shape().size() > 2;
  }

  /// Bytes in two or more dimensions are pixels, unless they are a mask of 0 and 1.
  bool holds_pixels(const InputSpec& input) const {
    const StoredArray& array = arrays_.at(input.name);
    if (input.dtype != DType::float32 || !array.element().is_byte()) return false;
    if (is_idx_image(array)) return true;
    if (array.shape().size() < 3) return false;
    if (std::ranges::all_of(array.bytes(), [](unsigned char byte) { return byte < 2; }))
      return false;
    job_.note(fmt::format("{} holds 8-bit images, which become 0 to 1", array.name()));
    return true;
  }

  SharedSamples unscaled(const InputSpec& input, const FittedInput& learnt,
                         DimensionSizes& sizes) const {
    StoredArray array = arrays_.at(input.name);
    const auto sample_shape = [&] { return Sizes(array.shape().begin() + 1, array.shape().end()); };
    const Sizes given = sample_shape();
    std::optional<Sizes> shape = input.match(given, sizes);
    if (!shape && given.size() == 3 && (given[2] == 3 || given[2] == 4)) {
      array = array.channels_first();
      shape = input.match(sample_shape(), sizes);
    }
    if (!shape)
      throw input.mismatch(
          fmt::format("{} has samples of shape {}", array.name(), to_string(given)), sizes);
    const bool pixels = array.element().is_byte() && (learnt.pixels || is_idx_image(array));
    return std::make_shared<ArraySamples>(std::move(array), *shape, input.dtype, pixels);
  }

  void check_values(const InputSpec& input, const StoredArray& array, int64_t last_axis) const {
    const bool is_float = input.dtype == DType::float32;
    if (is_float && array.element().dtype() != DType::float32) return;
    scan_array(array, job_.request->threads, [&](int64_t first, std::span<const double> values) {
      for (int64_t at = 0; at < std::ssize(values); ++at) {
        if (is_float && std::abs(values[at]) <= std::numeric_limits<float>::max()) continue;
        const std::string fault = input.fault(values[at], at % last_axis);
        if (fault.empty()) continue;
        const int64_t row = first + at / array.row_size();
        throw Error(fmt::format("{}, row {} (index {}): {} {}", array.name(), row + 1, row,
                                values[at], fault));
      }
    });
  }

  const ReadJob& job_;
  std::map<std::string, StoredArray> arrays_;
  const StoredArray* first_ = nullptr;
};

template <class Map>
const auto& array_for(const InputSpec& input, const Map& arrays, const std::string& holder) {
  if (const auto found = arrays.find(input.name); found != arrays.end()) return found->second;
  const auto keys = std::views::keys(arrays);
  throw Error(fmt::format("{} has no array for input `{}`", holder, input.name), {},
              arrays.empty() ? "" : "it has " + listed_names({keys.begin(), keys.end()}));
}

}  // namespace

std::unique_ptr<SourceReader> read_array_files(const ReadJob& job, const Object& files,
                                               const std::filesystem::path& directory) {
  return std::make_unique<ArrayReader>(job, [&](const InputSpec& input) {
    if (!files[input.name].is_text()) {
      throw Error(fmt::format("no file is given for input `{}`", input.name),
                  files.empty() ? Span{} : files.begin()->key_span);
    }
    return open_array(resolve_path(directory, files[input.name]));
  });
}

std::unique_ptr<SourceReader> read_array_archive(const ReadJob& job,
                                                 const std::filesystem::path& file) {
  Metadata metadata;
  const Bytes bytes = map_file(file);
  const Archive archive = format_extension(file) == ".npz"
                              ? open_npz(file, bytes)
                              : open_safetensors(file, bytes, metadata);
  return std::make_unique<ArrayReader>(
      job, [&](const InputSpec& input) { return array_for(input, archive, file)(); });
}

std::unique_ptr<SourceReader> read_arrays_in_memory(const ReadJob& job,
                                                    const std::shared_ptr<const Arrays>& arrays) {
  return std::make_unique<ArrayReader>(job, [&](const InputSpec& input) {
    return StoredArray(fmt::format("the array `{}`", input.name),
                       array_for(input, *arrays, "the data"), arrays);
  });
}

std::unique_ptr<SourceReader> read_text_bytes(const ReadJob& job,
                                              const std::filesystem::path& file) {
  const Bytes bytes = unpacked_text(file);
  return std::make_unique<ArrayReader>(job, [&](const InputSpec& /*input*/) {
    return StoredArray(file, bytes, {Element::Kind::unsigned_integer, 1}, {std::ssize(bytes.view)});
  });
}

}  // namespace dagweft

#include <dagweft/data/arrays/array_reader.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include <fmt/format.h>

#include <dagweft/data/arrays/formats.hpp>
#include <dagweft/data/augment.hpp>
#include <dagweft/data/pixel_scale.hpp>
#include <dagweft/data/scaling.hpp>
#include <dagweft/data/split.hpp>
#include <dagweft/support/parallel.hpp>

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

/// Scales the values while they are doubles.
class ExactlyScaledSamples final : public Samples {
 public:
  ExactlyScaledSamples(StoredArray array, Sizes shape, Scaling scaling)
      : Samples(std::move(shape)), array_(std::move(array)), scaling_(std::move(scaling)) {
    require_fitting(scaling_, size());
  }

  void read(Rows rows, void* destination, AugmentationKey /*key*/) const override {
    thread_local std::vector<double> values;
    values.resize(rows.size() * size());
    array_.read(rows, values.data());
    for (size_t at = 0; at < values.size(); ++at) {
      const size_t entry = scaling_.entry_of(at);
      static_cast<float*>(destination)[at] =
          static_cast<float>((values[at] - scaling_.mean[entry]) / scaling_.deviation[entry]);
    }
  }

  uint64_t fingerprint() const override { return hash_bytes(array_.bytes()); }

 private:
  StoredArray array_;
  Scaling scaling_;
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
  std::string place_of(int64_t row) const override { return place_in(*first_, row); }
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

  std::vector<bool> complete_rows(const InputSpec& /*input*/) override {
    return std::vector<bool>(rows(), true);
  }

  SeriesKeys series_keys() override {
    throw Error(fmt::format("{} is no table, so it has no columns", name()),
                job_.settings["window"].span);
  }

  void fit(const InputSpec& input, Rows rows, Fitted& fitted) override {
    const FittedInput& inherited = job_.inherited(input);
    FittedInput& learnt = fitted.inputs[input.name] = inherited;
    if (!input["classes"].is_null()) learnt.classes = setting_texts(input["classes"]);
    const Arranged arranged = arrange(input, fitted.sizes);
    const bool is_first_data = !job_.fitted || !job_.fitted->inputs.contains(input.name);
    if (is_first_data && input.dtype == DType::float32) fit_pixels(input, arranged, rows, learnt);
    if (input.takes_scaling_of(inherited)) return;
    const bool pixels = holds_pixels(input, learnt, arranged);
    const auto read = [&](const Scaling& scaling) {
      return scaled_samples(input, arranged, pixels, scaling);
    };
    const Element& element = arranged.array.element();
    const StoredValues values{pixels, element.dtype() == DType::float32 && element.bytes < 8};
    learnt.scaling = fit_scaling(input, read, values, rows, job_.request->threads);
  }

  SharedSamples samples(const InputSpec& input, const Fitted& fitted,
                        DimensionSizes& sizes) override {
    const FittedInput& learnt = fitted[input.name];
    const Arranged arranged = arrange(input, sizes);
    check_values(input, arrays_.at(input.name), arranged.shape.empty() ? 1 : arranged.shape.back());
    return scaled_samples(input, arranged, holds_pixels(input, learnt, arranged), learnt.scaling);
  }

 private:
  /// An array with its axes in the input's order, and the shape that the input gives to a sample.
  struct Arranged {
    StoredArray array;
    Sizes shape;

    ArraySamples as_floats() const { return {array, shape, DType::float32, false}; }
  };

  static std::string place_in(const StoredArray& array, int64_t row) {
    return fmt::format("{}, row {} (index {})", array.name(), row + 1, row);
  }

  static ByteArray described(const StoredArray& bytes) {
    const auto is_flag = [](unsigned char byte) { return byte < 2; };
    // Only IDX marks single bytes as big-endian.
    return {.has_images = bytes.shape().size() > 2,
            .is_idx = bytes.element().big_endian,
            .has_only_flags = std::ranges::all_of(bytes.bytes(), is_flag)};
  }

  /// Bytes in two or more dimensions are pixels, unless they are a mask of 0 and 1.
  void fit_pixels(const InputSpec& input, const Arranged& arranged, Rows training,
                  FittedInput& learnt) const {
    constexpr int64_t values_looked_at = 1 << 22;
    const StoredArray& array = arranged.array;
    if (array.element().is_byte()) {
      const ByteArray bytes = described(array);
      learnt.pixels = bytes.has_images && (bytes.is_idx || !bytes.has_only_flags);
      if (training.empty() && bytes.has_images && !learnt.pixels && !input.is_target) {
        throw Error(fmt::format("{} holds bytes of 0 and 1, which may be a mask or dark pixels",
                                array.name()),
                    {}, "save a mask as bool, or pixels as float32 from 0 to 1");
      }
      if (learnt.pixels && !bytes.is_idx) {
        job_.note(fmt::format("{} holds 8-bit images, which become 0 to 1", array.name()));
      }
      if (!learnt.pixels)
        learnt.range = bytes.has_only_flags ? ValueRange::flags : ValueRange::whole;
    } else if (!training.empty()) {
      learnt.range =
          range_of(arranged.as_floats(), rows(), 1 + rows() * array.row_size() / values_looked_at);
    }
  }

  bool holds_pixels(const InputSpec& input, const FittedInput& learnt,
                    const Arranged& arranged) const {
    const StoredArray& array = arranged.array;
    if (input.dtype != DType::float32) return false;
    if (array.element().is_byte())
      return reads_as_pixels(array.name(), input, learnt, described(array));
    if (learnt.pixels && array.element().dtype() != DType::boolean) {
      require_scale_of_pixels(array.name(), input, range_of(arranged.as_floats(), rows()));
    }
    return false;
  }

  Arranged arrange(const InputSpec& input, DimensionSizes& sizes) const {
    StoredArray array = arrays_.at(input.name);
    const auto sample_shape = [&] { return Sizes(array.shape().begin() + 1, array.shape().end()); };
    const Sizes given = sample_shape();
    std::optional<Sizes> shape = input.match(given, sizes);
    if (!shape && given.size() == 3 && (given[2] == 3 || given[2] == 4)) {
      array = array.channels_first();
      shape = input.match(sample_shape(), sizes);
    }
    if (shape) return {std::move(array), *shape};
    throw input.mismatch(fmt::format("{} has samples of shape {}", array.name(), to_string(given)),
                         sizes);
  }

  static SharedSamples scaled_samples(const InputSpec& input, const Arranged& arranged, bool pixels,
                                      const Scaling& scaling) {
    const auto& [array, shape] = arranged;
    if (scaling.needs_doubles() && !pixels) {
      return augmented(input, std::make_shared<ExactlyScaledSamples>(array, shape, scaling), shape);
    }
    const auto plain = std::make_shared<ArraySamples>(array, shape, input.dtype, pixels);
    return scaled(augmented(input, plain, shape), scaling);
  }

  void check_values(const InputSpec& input, const StoredArray& array, int64_t last_axis) const {
    const bool is_float = input.dtype == DType::float32;
    if (is_float && array.element().dtype() != DType::float32) return;
    scan_array(array, job_.request->threads, [&](int64_t first, std::span<const double> values) {
      for (int64_t at = 0; at < std::ssize(values); ++at) {
        if (is_float && std::abs(values[at]) <= std::numeric_limits<float>::max()) continue;
        const std::string fault = input.fault(values[at], at % last_axis);
        if (fault.empty()) continue;
        throw Error(Code::data_value,
                    fmt::format("{}: {} {}", place_in(array, first + at / array.row_size()),
                                values[at], fault));
      }
    });
  }

  const ReadJob& job_;
  std::map<std::string, StoredArray> arrays_;
  const StoredArray* first_ = nullptr;
};

/// A model of bytes may have a few more than 256 tokens, such as one for padding. A model that is
/// already trained is allowed up to 512.
void require_model_of_bytes(const ReadJob& job, const InputSpec& input,
                            const std::filesystem::path& file) {
  const bool is_trained = job.fitted && job.fitted->inputs.contains(input.name);
  const int64_t tokens = input.index_count(0).value_or(0);
  if (tokens <= (is_trained ? 512 : 272)) return;
  throw Error(fmt::format("{} is read as bytes, but `{}` takes {} kinds of token", file.string(),
                          input.name, tokens),
              input.span, "give the text's tokens as an array, or make it a model of 256 bytes");
}

template <class Map>
const auto& array_for(const InputSpec& input, const Map& arrays, const std::string& holder) {
  if (const auto found = arrays.find(input.name); found != arrays.end()) return found->second;
  const auto keys = std::views::keys(arrays);
  throw Error(Code::data_mismatch,
              fmt::format("{} has no array for input `{}`", holder, input.name), {},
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
  return std::make_unique<ArrayReader>(job, [&](const InputSpec& input) {
    require_model_of_bytes(job, input, file);
    return StoredArray(file, bytes, {Element::Kind::unsigned_integer, 1}, {std::ssize(bytes.view)});
  });
}

}  // namespace dagweft

#include <dagweft/data/arrays/array_reader.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include <fmt/format.h>

#include <dagweft/data/arrays/array_samples.hpp>
#include <dagweft/data/arrays/formats.hpp>
#include <dagweft/data/arrays/ragged_arrays.hpp>
#include <dagweft/data/augment.hpp>
#include <dagweft/data/pixel_scale.hpp>
#include <dagweft/data/scaling.hpp>
#include <dagweft/data/split.hpp>
#include <dagweft/support/parallel.hpp>

namespace dagweft {
namespace {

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
  ArrayReader(const ReadJob& job, const std::function<StoredArray(const InputSpec&)>& open,
              const FindArray& find = {})
      : job_(job) {
    for (const InputSpec& input : job.inputs) {
      if (!input.is_wanted) continue;
      const StoredArray& array = arrays_.emplace(input.name, open(input)).first->second;
      if (array.shape().empty())
        throw Error(fmt::format("{} is one number, not rows", array.name()));
      if (array.row_size() == 0)
        throw Error(fmt::format("{} has rows without values", array.name()));
      const std::optional<Ragged> ragged = find ? stored_lengths(job, input, find) : std::nullopt;
      if (ragged) ragged_.emplace(input.name, *ragged);
      const int64_t count = ragged ? std::ssize(ragged->lengths) : array.rows();
      if (!first_) std::tie(first_, rows_) = std::pair(&array, count);
      if (count == rows()) continue;
      throw Error(
          fmt::format("{} has {} rows, but {} has {}", array.name(), count, name(), rows()));
    }
    if (!job.request->id_columns.empty()) {
      throw Error(fmt::format("{} is no table, so it has no column `{}`", name(),
                              job.request->id_columns[0]));
    }
  }

  std::string name() const override { return first_->name(); }
  int64_t rows() const override { return rows_; }
  std::string place_of(int64_t row) const override { return place_in(*first_, row); }

  std::vector<double> classes(const InputSpec& target) override {
    const StoredArray& array = arrays_.at(target.name);
    if (array.row_size() != 1 || ragged_.contains(target.name)) return {};
    check_values(target, {array, {}});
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
    check_values(input,
                 {arrays_.at(input.name), arranged.shape, arranged.ragged, arranged.has_steps});
    const SharedSamples plain = scaled_samples(input, arranged, false, {});
    require_scaling_for(input, learnt.scaling, plain->shape(), plain->ragged());
    return scaled_samples(input, arranged, holds_pixels(input, learnt, arranged), learnt.scaling);
  }

 private:
  /// An array with its axes in the input's order, and the shape that the input gives to a row.
  struct Arranged {
    StoredArray array;
    Sizes shape;
    const Ragged* ragged = nullptr;
    bool has_steps = false;  ///< Its rows are the steps of ragged samples, end to end.

    bool is_padding(int64_t row, int64_t element) const {
      if (!ragged || has_steps) return false;
      const int64_t step = element / product(std::span(shape).subspan(ragged->axis + 1));
      return step % shape[ragged->axis] >= ragged->lengths[row];
    }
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
      learnt.range = range_of(arranged.as_floats(), array.rows(),
                              1 + array.rows() * array.row_size() / values_looked_at);
    }
  }

  bool holds_pixels(const InputSpec& input, const FittedInput& learnt,
                    const Arranged& arranged) const {
    const StoredArray& array = arranged.array;
    if (input.dtype != DType::float32) return false;
    if (array.element().is_byte())
      return reads_as_pixels(array.name(), input, learnt, described(array));
    if (learnt.pixels && array.element().dtype() != DType::boolean) {
      require_scale_of_pixels(array.name(), input, range_of(arranged.as_floats(), array.rows()));
    }
    return false;
  }

  Arranged arrange(const InputSpec& input, DimensionSizes& sizes) {
    const auto found = ragged_.find(input.name);
    if (found == ragged_.end()) return arrange_rows(input, sizes);
    const Ragged& ragged = found->second;
    const StoredArray& array = arrays_.at(input.name);
    const InputSpec rows = spec_of_rows(input, array, ragged);
    Arranged arranged = arrange_rows(rows, sizes);
    arranged.ragged = &ragged;
    arranged.has_steps = lies_end_to_end(input, array, ragged);
    if (arranged.has_steps) return arranged;
    sizes.erase(rows.shape[ragged.axis].name());
    const auto longest = std::ranges::max_element(ragged.lengths);
    if (*longest <= arranged.shape[ragged.axis]) return arranged;
    throw Error(Code::data_value,
                fmt::format("{}: its length is given as {}, but the array has room for {}",
                            place_in(array, longest - ragged.lengths.begin()), *longest,
                            arranged.shape[ragged.axis]));
  }

  static bool has_rank_of(const InputSpec& input, const Sizes& given) {
    return given.size() == input.shape.size() ||
           std::ssize(given) - std::ranges::count(given, 1) ==
               std::ssize(input.shape) - std::ranges::count(input.shape, Dim(1));
  }

  /// Sizes from training come first, since only they can unfold an array that was flattened.
  Arranged arrange_rows(const InputSpec& input, DimensionSizes& sizes) {
    const StoredArray& stored = arrays_.at(input.name);
    const Sizes given(stored.shape().begin() + 1, stored.shape().end());
    std::vector<StoredArray> layouts = {stored};
    if (given.size() == 3 && (given[2] == 3 || given[2] == 4))
      layouts.push_back(stored.channels_first());
    for (const bool is_resized : {false, true}) {
      for (const StoredArray& array : layouts) {
        DimensionSizes bound = is_resized ? settled_ : sizes;
        const std::optional<Sizes> shape =
            input.match({array.shape().begin() + 1, array.shape().end()}, bound);
        if (!shape || (is_resized && !has_rank_of(input, given))) continue;
        for (const Dim& dim : input.shape) {
          if (!dim.fixed()) settled_[dim.name()] = sizes[dim.name()] = bound.at(dim.name());
        }
        return {array, *shape};
      }
    }
    throw input.mismatch(fmt::format("{} has samples of shape {}", stored.name(), to_string(given)),
                         sizes);
  }

  static SharedSamples scaled_rows(const InputSpec& input, const Arranged& arranged, bool pixels,
                                   const Scaling& scaling) {
    const auto& [array, shape, ragged, has_steps] = arranged;
    if (scaling.needs_doubles() && !pixels) {
      return augmented(input, std::make_shared<ExactlyScaledSamples>(array, shape, scaling), shape);
    }
    const auto plain = std::make_shared<ArraySamples>(array, shape, input.dtype, pixels);
    return scaled(augmented(input, plain, shape), scaling);
  }

  static SharedSamples scaled_samples(const InputSpec& input, const Arranged& arranged, bool pixels,
                                      const Scaling& scaling) {
    SharedSamples rows = scaled_rows(input, arranged, pixels, scaling);
    if (!arranged.ragged) return rows;
    return (arranged.has_steps ? joined_steps : without_padding)(rows, *arranged.ragged);
  }

  void check_values(const InputSpec& input, const Arranged& arranged) const {
    const StoredArray& array = arranged.array;
    const int64_t last_axis = arranged.shape.empty() ? 1 : arranged.shape.back();
    const bool is_float = input.dtype == DType::float32;
    if (is_float && array.element().dtype() != DType::float32) return;
    scan_array(array, job_.request->threads, [&](int64_t first, std::span<const double> values) {
      for (int64_t at = 0; at < std::ssize(values); ++at) {
        if (is_float && std::abs(values[at]) <= std::numeric_limits<float>::max()) continue;
        const std::string fault = input.fault(values[at], at % last_axis);
        if (fault.empty() ||
            arranged.is_padding(first + at / array.row_size(), at % array.row_size()))
          continue;
        throw Error(Code::data_value,
                    fmt::format("{}: {} {}", place_in(array, first + at / array.row_size()),
                                values[at], fault));
      }
    });
  }

  const ReadJob& job_;
  std::map<std::string, StoredArray> arrays_;
  std::map<std::string, Ragged> ragged_;
  DimensionSizes settled_;  ///< By this source's own arrays.
  const StoredArray* first_ = nullptr;
  int64_t rows_ = 0;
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
              input.span, "name its `tokenizer` in `data.inputs`, or make it a model of 256 bytes");
}

template <class Map>
const auto& array_for(const InputSpec& input, const Map& arrays, const std::string& holder) {
  if (const auto found = arrays.find(input.name); found != arrays.end()) return found->second;
  const auto keys = std::views::keys(arrays);
  throw Error(Code::data_mismatch,
              fmt::format("{} has no array for input `{}`", holder, input.name), {},
              arrays.empty() ? "" : "it has " + listed_names({keys.begin(), keys.end()}));
}

template <class Map>
std::unique_ptr<SourceReader> read_held_arrays(const ReadJob& job, const Map& arrays,
                                               const auto&... owner) {
  const auto view = [&](const std::string& name, const auto& array) {
    return StoredArray("the array `" + name + "`", array, owner...);
  };
  return std::make_unique<ArrayReader>(
      job,
      [&](const InputSpec& input) {
        return view(input.name, array_for(input, arrays, "the data"));
      },
      [&](const std::string& name) {
        return arrays.contains(name) ? std::optional(view(name, arrays.at(name))) : std::nullopt;
      });
}

}  // namespace

std::unique_ptr<SourceReader> read_array_files(const ReadJob& job, const Object& files,
                                               const std::filesystem::path& directory) {
  const auto find = [&](const std::string& name) -> std::optional<StoredArray> {
    if (!files[name].is_text()) return std::nullopt;
    return open_array(resolve_path(directory, files[name]));
  };
  return std::make_unique<ArrayReader>(
      job,
      [&](const InputSpec& input) {
        if (!files[input.name].is_text()) {
          throw Error(fmt::format("no file is given for input `{}`", input.name),
                      files.empty() ? Span{} : files.begin()->key_span);
        }
        return *find(input.name);
      },
      find);
}

std::unique_ptr<SourceReader> read_array_archive(const ReadJob& job,
                                                 const std::filesystem::path& file) {
  Metadata metadata;
  const Bytes bytes = map_file(file);
  const Archive archive = format_extension(file) == ".npz"
                              ? open_npz(file, bytes)
                              : open_safetensors(file, bytes, metadata);
  return std::make_unique<ArrayReader>(
      job, [&](const InputSpec& input) { return array_for(input, archive, file)(); },
      [&](const std::string& name) {
        return archive.contains(name) ? std::optional(archive.at(name)()) : std::nullopt;
      });
}

std::unique_ptr<SourceReader> read_arrays_in_memory(const ReadJob& job,
                                                    const std::shared_ptr<const Arrays>& arrays) {
  return read_held_arrays(job, *arrays, arrays);
}

std::unique_ptr<SourceReader> read_array_views(const ReadJob& job, const ArrayViews& views) {
  return read_held_arrays(job, views);
}

std::unique_ptr<SourceReader> read_stored_arrays(
    const ReadJob& job, const std::function<StoredArray(const InputSpec&)>& open) {
  return std::make_unique<ArrayReader>(job, open);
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

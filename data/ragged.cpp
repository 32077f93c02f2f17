#include <dagweft/data/ragged.hpp>

#include <algorithm>
#include <bit>
#include <cstring>

#include <fmt/format.h>

#include <dagweft/data/allowed_sizes.hpp>
#include <dagweft/data/files.hpp>

namespace dagweft {
namespace {

int32_t bits_of(double value, DType dtype) {
  return dtype == DType::float32 ? std::bit_cast<int32_t>(static_cast<float>(value))
                                 : static_cast<int32_t>(value);
}

void fill_with_bits(void* destination, int64_t count, int32_t bits) {
  for (int64_t at = 0; at < count; ++at) {
    std::memcpy(static_cast<int32_t*>(destination) + at, &bits, sizeof(bits));
  }
}

uint64_t hash_of_lengths(const Samples& samples) {
  return samples.ragged() ? hash_bytes(bytes_of(samples.ragged()->lengths)) : 0;
}

/// A 1 for each step of a sample, so that padding leaves a mask.
class MaskSamples final : public Samples {
 public:
  MaskSamples(int64_t length, DType dtype) : Samples({length}), one_(bits_of(1, dtype)) {}
  MaskSamples(const Ragged& of, DType dtype)
      : Samples({1}, {.lengths = of.lengths}), one_(bits_of(1, dtype)) {}

  void read(Rows rows, void* destination, AugmentationKey /*key*/) const override {
    fill_with_bits(destination, size_of_rows(rows), one_);
  }
  uint64_t fingerprint() const override { return hash_of_lengths(*this); }

 private:
  int32_t one_;
};

class LengthSamples final : public Samples {
 public:
  /// Where `of` is null or not ragged, every sample has the length `common`.
  LengthSamples(SharedSamples of, int64_t common, DType dtype)
      : Samples({}), of_(std::move(of)), common_(common), dtype_(dtype) {}

  void read(Rows rows, void* destination, AugmentationKey /*key*/) const override {
    for (size_t at = 0; at < rows.size(); ++at) {
      const int64_t length = of_ && of_->ragged() ? of_->ragged()->lengths[rows[at]] : common_;
      fill_with_bits(advance(destination, at), 1, bits_of(static_cast<double>(length), dtype_));
    }
  }
  uint64_t fingerprint() const override { return of_ ? hash_of_lengths(*of_) : 0; }

 private:
  SharedSamples of_;
  int64_t common_;
  DType dtype_;
};

/// A loss passes over a label that it ignores, so that is what labels are padded with.
double pad_of(const InputSpec& input, const Ragged& ragged) {
  const auto ignores = [](const IndexLimit& limit) { return limit.ignored.has_value(); };
  if (input.limits.empty() || !std::ranges::all_of(input.limits, ignores)) return ragged.pad;
  return static_cast<double>(*input.limits[0].ignored);
}

void note_padding(const InputSpec& input, const Dim& dim, double pad, Dataset::Contents& contents) {
  contents.padded[input.name] = {dim, bits_of(pad, input.dtype)};
  if (!dim.fixed()) contents.padding.values[input.name] = pad;
}

void require_room_in_axis(const InputSpec& input, const Ragged& ragged,
                          const std::function<std::string(int64_t)>& place_of) {
  const auto longest = std::ranges::max_element(ragged.lengths);
  const char* const help = R"(give that axis a name, such as "time", in place of its length)";
  if (*longest > input.shape[ragged.axis].size) {
    throw Error(Code::data_mismatch,
                fmt::format("{}: `{}` is {}, but this sample has the length {}",
                            place_of(longest - ragged.lengths.begin()), input.name, input.declared,
                            *longest),
                input.span, help);
  }
  if (input.is_target && pad_of(input, ragged) == ragged.pad) {
    throw Error(Code::data_mismatch,
                fmt::format("`{}` is {}, so its padding would count in the loss", input.name,
                            input.declared),
                input.span, help);
  }
}

void require_same_lengths(const InputSpec& input, const Ragged& own, const Ragged& earlier,
                          const std::function<std::string(int64_t)>& place_of) {
  const auto [one, other] = std::ranges::mismatch(own.lengths, earlier.lengths);
  if (one == own.lengths.end()) return;
  throw Error(Code::data_mismatch,
              fmt::format("{}: `{}` is {} in `{}`, but {} in another input",
                          place_of(one - own.lengths.begin()), input.shape[own.axis].name(), *one,
                          input.name, *other),
              input.span, "give dimensions of different lengths different names");
}

/// All inputs that have a ragged dimension must be ragged along it, and have it only once.
void require_ragged_alike(const InputSpec& input, const Samples& samples,
                          const Dataset::Contents& contents) {
  for (size_t axis = 0; axis < input.shape.size(); ++axis) {
    const std::string& name = input.shape[axis].name();
    if (!contents.ragged.contains(name) || (samples.ragged() && samples.ragged()->axis == axis))
      continue;
    throw Error(Code::data_mismatch,
                fmt::format("`{}` differs from sample to sample, but not on axis {} of `{}`", name,
                            axis + 1, input.name),
                input.span, "give that axis another name, or a fixed length");
  }
}

}  // namespace

size_t ragged_axis(const InputSpec& input) {
  const auto named = std::ranges::find_if_not(input.shape, &Dim::fixed);
  return named == input.shape.end() ? 0 : named - input.shape.begin();
}

void pad_sample(const Samples& samples, int64_t length, int64_t padded, int32_t pad_bits,
                void* values) {
  const std::span<const int64_t> shape = samples.shape();
  const size_t axis = samples.ragged()->axis;
  const int64_t step = product(shape.subspan(axis + 1));
  auto* const words = static_cast<int32_t*>(values);
  for (int64_t line = product(shape.first(axis)); line-- > 0;) {
    int32_t* const start = words + line * padded * step;
    std::memmove(start, words + line * length * step, length * step * sizeof(int32_t));
    fill_with_bits(start + length * step, (padded - length) * step, pad_bits);
  }
}

void add_input(const Network& network, const InputSpec& input, SharedSamples samples,
               const std::function<std::string(int64_t)>& place_of, Dataset::Contents& contents) {
  if (const Ragged* ragged = samples->ragged()) {
    if (input.shape.size() <= ragged->axis) throw input.mismatch("its samples are sequences", {});
    const Dim& dim = input.shape[ragged->axis];
    note_padding(input, dim, pad_of(input, *ragged), contents);
    if (dim.fixed()) {
      require_room_in_axis(input, *ragged, place_of);
    } else {
      const SharedSamples& first = contents.ragged.emplace(dim.name(), samples).first->second;
      require_same_lengths(input, *ragged, *first->ragged(), place_of);
      contents.padding.dimensions.insert(dim.name());
      contents.sizes[dim.name()] =
          AllowedSizes(network, dim.name()).at_least(samples->shape()[ragged->axis]);
    }
  }
  require_ragged_alike(input, *samples, contents);
  contents.inputs[input.name] = std::move(samples);
}

void add_measure(const InputSpec& measure, const InputSpec& described,
                 Dataset::Contents& contents) {
  const bool is_mask = measure["mask_of"].is_text();
  const SharedSamples samples = contents.inputs.at(described.name);
  const Ragged* const ragged = samples->ragged();
  if (described.shape.empty()) {
    throw Error(Code::data_mismatch,
                fmt::format("`{}` is {}, so it has no length", described.name, described.declared),
                measure[is_mask ? "mask_of" : "length_of"].span);
  }
  const Dim& dim = described.shape[ragged ? ragged->axis : ragged_axis(described)];
  const int64_t longest = dim.fixed() ? dim.size : contents.sizes.at(dim.name());
  Shape axes = measure.shape;
  std::erase(axes, Dim(1));
  if (axes != (is_mask && !dim.is_one() ? Shape{dim} : Shape()) ||
      (!is_mask && measure.dtype == DType::boolean)) {
    throw measure.mismatch(
        is_mask ? fmt::format("a mask of `{}` is [batch, {}]", described.name, to_string(dim))
                : std::string("a length is int32 [batch]"),
        {});
  }
  SharedSamples& made = contents.inputs[measure.name];
  if (!is_mask) {
    made = std::make_shared<LengthSamples>(samples, longest, measure.dtype);
    if (ragged && !dim.fixed()) contents.padding.lengths[measure.name] = dim.name();
  } else if (ragged) {
    made = std::make_shared<MaskSamples>(*ragged, measure.dtype);
    note_padding(measure, dim, 0, contents);
  } else {
    made = std::make_shared<MaskSamples>(longest, measure.dtype);
  }
}

void add_length_inputs(const Fitted& fitted, Dataset::Contents& contents) {
  for (const auto& [name, size] : contents.sizes) {
    const auto ragged = contents.ragged.find(name);
    const SharedSamples of = ragged == contents.ragged.end() ? nullptr : ragged->second;
    if (!of && !fitted.ragged.contains(name)) continue;
    contents.inputs[length_input(name)] = std::make_shared<LengthSamples>(of, size, DType::int32);
    contents.varying.insert(name);
    if (of) contents.padding.lengths[length_input(name)] = name;
  }
}

}  // namespace dagweft

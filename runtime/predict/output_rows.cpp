#include <dagweft/runtime/predict/output_rows.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/ir/sym_int.hpp>
#include <dagweft/runtime/batching/length_masks.hpp>

namespace dagweft {
namespace {

Array zeros_like(const Array& like, const Sizes& shape, bool has_doubles) {
  return has_doubles ? Array(shape, std::vector<double>(product(shape)))
                     : Array(shape, like.dtype());
}

void copy_stretch(const Array& from, int64_t first, int64_t count, bool has_doubles, Array& to,
                  int64_t place) {
  if (count == 0) return;
  const size_t element = size_of(from.dtype());
  std::ranges::copy(from.bytes().subspan(first * element, count * element),
                    to.bytes().subspan(place * element).begin());
  for (int64_t at = 0; has_doubles && at < count; ++at) to.set(place + at, from.at(first + at));
}

int64_t own_length(const Dim& dim, const Batch& batch, int64_t row) {
  DimensionSizes sizes = batch.sizes();
  for (const std::string& name : batch.data.varying()) {
    sizes[name] = batch.data.length(name, batch.samples[row]);
  }
  return std::clamp<int64_t>(dim.formula().at(sizes).value_or(dim.size), 0, dim.size);
}

}  // namespace

std::optional<size_t> ragged_axis_of(const Port& output, const Dataset& data) {
  const Shape& shape = output.type.shape;
  const auto is_ragged = [&](const Dim& dim) { return depends_on_any(dim, data.varying()); };
  const int64_t count = std::ranges::count_if(shape, is_ragged);
  if (count == 0) return std::nullopt;
  if (count == 1) return std::ranges::find_if(shape, is_ragged) - shape.begin();
  throw Error(
      Code::unsuited_model,
      fmt::format("output `{}` is {}, but only one of its axes may differ from sample to sample",
                  output.name, to_string(shape)));
}

std::vector<OutputRows> split_by_sample(const Array& values, const Port& output,
                                        const Batch& batch) {
  const bool has_doubles = !values.doubles().empty();
  const std::optional<size_t> axis = ragged_axis_of(output, batch.data);
  const std::span<const int64_t> whole = values.shape();
  // A sample is `lines` of `padded` steps, each of `width` elements.
  const int64_t lines = axis ? product(whole.subspan(1, *axis - 1)) : 1;
  const int64_t padded = axis ? whole[*axis] : 1;
  const int64_t width = product(whole.subspan(axis.value_or(0) + 1));
  Sizes shape = values.shape();
  if (axis) shape.erase(shape.begin() + static_cast<int64_t>(*axis));

  std::vector<OutputRows> samples;
  for (int64_t row = 0; row < batch.rows(); ++row) {
    const int64_t steps = shape[0] = axis ? own_length(output.type.shape[*axis], batch, row) : 1;
    OutputRows& sample = samples.emplace_back(zeros_like(values, shape, has_doubles));
    if (axis) sample.lengths = {steps};
    for (int64_t step = 0; step < steps; ++step) {
      for (int64_t line = 0; line < lines; ++line) {
        copy_stretch(values, ((row * lines + line) * padded + step) * width, width, has_doubles,
                     sample.values, (step * lines + line) * width);
      }
    }
  }
  return samples;
}

OutputRows joined(std::span<const OutputRows> parts) {
  Sizes shape = parts[0].values.shape();
  shape[0] = 0;
  bool has_doubles = false;
  for (const OutputRows& part : parts) {
    shape[0] += part.values.shape()[0];
    has_doubles = has_doubles || !part.values.doubles().empty();
  }
  OutputRows whole{zeros_like(parts[0].values, shape, has_doubles)};
  int64_t place = 0;
  for (const OutputRows& part : parts) {
    copy_stretch(part.values, 0, part.values.size(), has_doubles, whole.values, place);
    place += part.values.size();
    whole.lengths.insert(whole.lengths.end(), part.lengths.begin(), part.lengths.end());
  }
  return whole;
}

std::vector<Array> split_at_lengths(const Array& values, std::span<const int32_t> lengths) {
  const bool has_doubles = !values.doubles().empty();
  Sizes shape = values.shape();
  std::vector<Array> samples;
  for (int64_t first = 0; const int32_t length : lengths) {
    shape[0] = length;
    Array& sample = samples.emplace_back(zeros_like(values, shape, has_doubles));
    copy_stretch(values, first, sample.size(), has_doubles, sample, 0);
    first += sample.size();
  }
  return samples;
}

Array lengths_array(const OutputRows& rows) { return {{std::ssize(rows.lengths)}, rows.lengths}; }

}  // namespace dagweft

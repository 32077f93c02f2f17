#include <dagweft/api/ragged.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include <dagweft/ir/model/data_settings.hpp>
#include <dagweft/runtime/predict/output_rows.hpp>

namespace dagweft {
namespace {

bool are_lengths_of(const Array& lengths, const Array& values) {
  if (lengths.dtype() != DType::int32 || values.shape().empty()) return false;
  const std::span<const int32_t> counts = lengths.ints();
  return std::ranges::all_of(counts, [](int32_t count) { return count >= 0; }) &&
         std::reduce(counts.begin(), counts.end(), int64_t{0}) == values.shape()[0];
}

}  // namespace

void add_ragged(Arrays& arrays, const std::string& name, const std::vector<Array>& samples) {
  if (samples.empty()) throw Error(Code::data, fmt::format("`{}` has no samples", name));
  std::vector<OutputRows> parts;
  for (const Array& sample : samples) {
    const Sizes& shape = sample.shape();
    const Sizes& first = samples[0].shape();
    if (shape.empty() || sample.dtype() != samples[0].dtype() ||
        !std::equal(shape.begin() + 1, shape.end(), first.begin() + 1, first.end())) {
      throw Error(Code::data_mismatch,
                  fmt::format("sample {} of `{}` is {} {}, but the first is {} {}", parts.size(),
                              name, to_string(sample.dtype()), to_string(shape),
                              to_string(samples[0].dtype()), to_string(first)),
                  {}, "ragged samples have a first axis, and differ only in its length");
    }
    parts.push_back({sample, {shape[0]}});
  }
  OutputRows all = joined(parts);
  arrays[name + std::string(lengths_suffix)] = lengths_array(all);
  arrays[name] = std::move(all.values);
}

std::vector<Array> ragged_samples(const Arrays& arrays, const std::string& name) {
  const auto values = arrays.find(name);
  const auto lengths = arrays.find(name + std::string(lengths_suffix));
  if (values == arrays.end() || lengths == arrays.end() ||
      !are_lengths_of(lengths->second, values->second)) {
    throw Error(
        Code::data_mismatch,
        fmt::format("there is no array `{0}` whose steps `{0}{1}` counts", name, lengths_suffix));
  }
  return split_at_lengths(values->second, lengths->second.ints());
}

}  // namespace dagweft

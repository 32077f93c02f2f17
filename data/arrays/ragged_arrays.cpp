#include <dagweft/data/arrays/ragged_arrays.hpp>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include <fmt/format.h>

#include <dagweft/data/ragged.hpp>
#include <dagweft/data/steps.hpp>
#include <dagweft/ir/model/data_settings.hpp>

namespace dagweft {
namespace {

class CutSamples final : public DerivedSamples {
 public:
  CutSamples(const SharedSamples& padded, Ragged ragged)
      : DerivedSamples(padded->shape(), std::move(ragged), padded) {}

  void read(Rows rows, void* destination, AugmentationKey key) const override {
    const size_t axis = ragged()->axis;
    const int64_t lines = product(std::span(shape()).first(axis));
    thread_local std::vector<int32_t> whole;
    whole.resize(inner().size());
    auto* next = static_cast<int32_t*>(destination);
    for (const int64_t row : rows) {
      inner().read({&row, 1}, whole.data(), key);
      const int64_t kept = size_of_row(row) / lines;
      for (int64_t line = 0; line < lines; ++line, next += kept) {
        std::memcpy(next, &whole[line * inner().size() / lines], kept * sizeof(int32_t));
      }
    }
  }
};

std::vector<double> row_of(const StoredArray& array, int64_t row) {
  std::vector<double> values(array.row_size());
  array.read({&row, 1}, values.data());
  return values;
}

int64_t stated_length(const StoredArray& array, int64_t row) {
  const double length = row_of(array, row)[0];
  if (length >= 1 && length <= INT32_MAX && length == std::trunc(length))
    return static_cast<int64_t>(length);
  throw Error(
      Code::data_value,
      fmt::format("{}, row {} (index {}): {} is no length", array.name(), row + 1, row, length), {},
      "a sample has at least one step");
}

int64_t masked_length(const StoredArray& array, int64_t row) {
  const std::vector<double> mask = row_of(array, row);
  const int64_t length = std::ranges::count(mask, 1.0);
  if (length > 0 && std::count(mask.begin() + length, mask.end(), 0.0) == std::ssize(mask) - length)
    return length;
  throw Error(
      Code::data_value,
      fmt::format("{}, row {} (index {}): a mask of padding is some ones, and then only zeros",
                  array.name(), row + 1, row),
      {}, "put the padding last, or remove `mask_of` to read this mask as it is");
}

std::vector<int64_t> lengths_in(const StoredArray& array, bool is_mask) {
  if (array.shape().empty() || array.rows() == 0 || (!is_mask && array.row_size() != 1)) {
    throw Error(Code::data_mismatch,
                fmt::format("{} has the shape {}, not a length for each sample", array.name(),
                            to_string(array.shape())));
  }
  std::vector<int64_t> lengths(array.rows());
  for (int64_t row = 0; row < array.rows(); ++row) {
    lengths[row] = is_mask ? masked_length(array, row) : stated_length(array, row);
  }
  return lengths;
}

/// The arrays that may hold the input's lengths, each with whether it is a mask.
std::vector<std::pair<std::string, bool>> holders_of_lengths(const ReadJob& job,
                                                             const InputSpec& input) {
  std::vector<std::pair<std::string, bool>> holders = {
      {input.name + std::string(lengths_suffix), false}};
  const Dim& dim = input.shape[ragged_axis(input)];
  for (const InputSpec& other : job.inputs) {
    const bool is_alike =
        !dim.fixed() && !other.shape.empty() && other.shape[ragged_axis(other)] == dim;
    if (other.name != input.name && !is_alike) continue;
    holders.emplace_back(other.name + std::string(lengths_suffix), false);
    for (const InputSpec& measure : job.measures) {
      if (measure.described_input() != other.name) continue;
      holders.emplace_back(measure.name, measure["mask_of"].is_text());
    }
  }
  return holders;
}

/// Samples of one length are valid, but after ragged training their padding may pass for data.
void point_out_missing_lengths(const ReadJob& job, const InputSpec& input, const FindArray& find) {
  const std::string& dimension = input.shape[ragged_axis(input)].name();
  if (!job.fitted || !job.fitted->ragged.contains(dimension) || input.is_target) return;
  const std::string wanted = input.name + std::string(lengths_suffix);
  for (const std::string& name :
       {input.name + ".length", input.name + "_lengths", std::string("lengths")}) {
    if (std::ranges::count(job.inputs, name, &InputSpec::name) > 0 || !find(name)) continue;
    throw Error(Code::data_mismatch,
                fmt::format("the data has an array `{}`, but no `{}`", name, wanted), {},
                fmt::format("if it holds the lengths of `{}`, rename it", input.name));
  }
  job.note(fmt::format("the data has no `{}`, so all of each sample counts, and none is padding",
                       wanted));
}

}  // namespace

std::optional<Ragged> stored_lengths(const ReadJob& job, const InputSpec& input,
                                     const FindArray& find) {
  if (input.shape.empty() || job.settings["window"].is_object()) return std::nullopt;
  std::optional<Ragged> ragged;
  std::string first;
  for (const auto& [name, is_mask] : holders_of_lengths(job, input)) {
    const std::optional<StoredArray> array = find(name);
    if (!array || array->name() == first) continue;
    std::vector<int64_t> lengths = lengths_in(*array, is_mask);
    if (ragged && ragged->lengths != lengths) {
      throw Error(Code::data_value, fmt::format("{} and {} give `{}` different lengths", first,
                                                array->name(), input.name));
    }
    if (!ragged) first = array->name();
    ragged = {.axis = ragged_axis(input), .lengths = std::move(lengths)};
  }
  if (!ragged) point_out_missing_lengths(job, input, find);
  if (ragged && input["augment"].is_object()) {
    throw Error(Code::data_mismatch,
                fmt::format("`augment` is for images of one size, but `{}` is ragged", input.name),
                input["augment"].span);
  }
  return ragged;
}

bool lies_end_to_end(const InputSpec& input, const StoredArray& array, const Ragged& ragged) {
  const int64_t total = std::reduce(ragged.lengths.begin(), ragged.lengths.end());
  const int64_t count = std::ssize(ragged.lengths);
  if (array.rows() == count && (total != count || array.shape().size() > input.shape.size()))
    return false;
  if (array.rows() == total && ragged.axis == 0) return true;
  throw input.mismatch(
      fmt::format("{} has {} rows, and its {} lengths add up to {}", array.name(), array.rows(),
                  count, total),
      {},
      ragged.axis == 0 ? "give a row for each sample, padded, or a row for each step of all samples"
                       : "give a row for each sample, padded to the longest");
}

InputSpec spec_of_rows(const InputSpec& input, const StoredArray& array, const Ragged& ragged) {
  InputSpec rows = input;
  if (lies_end_to_end(input, array, ragged)) {
    rows.shape.erase(rows.shape.begin());
  } else {
    // No model can use this name, so each array may be padded to a length of its own.
    rows.shape[ragged.axis] = Dim(1, "padded:" + input.name);
  }
  return rows;
}

SharedSamples joined_steps(const SharedSamples& steps, Ragged ragged) {
  std::vector<int64_t> starts(ragged.lengths.size());
  std::exclusive_scan(ragged.lengths.begin(), ragged.lengths.end(), starts.begin(), int64_t{0});
  return sequences_of(steps, std::move(starts), std::move(ragged.lengths));
}

SharedSamples without_padding(const SharedSamples& padded, Ragged ragged) {
  return std::make_shared<CutSamples>(padded, std::move(ragged));
}

}  // namespace dagweft

#pragma once

#include <stdexcept>

#include <dagweft/data/dataset.hpp>
#include <dagweft/runtime/loaded_model.hpp>

namespace dagweft {

/// The inputs of a step that come from the trainer, and not from the data.
struct StepScalars {
  int32_t batch = 1;  ///< Counts from 1 over the whole run, as does `update`.
  int32_t update = 1;
  float learning_rate = 0;
  float momentum = 0.9F;
  float average_share = 1;
  uint64_t seed = 0;  ///< Of the draws that stay random in inference.
  /// Where samples come in parts, the number of those before this part, so that no draws repeat.
  int64_t samples_before = 0;

  /// Writes the value of the input of that name, or those of its rows, which then stand for the
  /// samples of those numbers. False if it is none of these.
  bool fill(std::string_view input, void* destination, int64_t first = 0, int64_t count = 1) const;
  /// Adds those that the program takes to the arrays.
  void add_to(Arrays& arrays, const Program& program) const;
};

/// Some samples of a dataset.
struct Batch {
  const Dataset& data;
  std::span<const int64_t> samples;
  std::optional<uint64_t> augmentation;
  StepScalars scalars;
  /// The sizes that ragged samples are padded to; null for those of the data.
  const DimensionSizes* padded = nullptr;

  int64_t rows() const { return std::ssize(samples); }
  const DimensionSizes& sizes() const { return padded ? *padded : data.sizes(); }
  /// The samples that a rank computes on.
  Batch part(const Share& share) const {
    return {data, samples.subspan(share.first, share.computed_rows()), augmentation, scalars,
            padded};
  }
  /// The model's network for a batch of this shape.
  Network network(const LoadedModel& loaded, Mode mode) const {
    return loaded.build(mode, rows(), sizes());
  }
};

/// Runs a program of the batch's size. Its workers gather the rows; nothing is allocated.
void run_on(Program& program, const Batch& batch);

/// Throws an Error unless each of the graph's own inputs is a row for each sample of the data.
void require_feedable(const Graph& graph, const Dataset& data);

/// `T` is float or int32_t.
template <class T>
std::span<const T> output_as(const Program& program, size_t index) {
  constexpr DType dtype = std::is_same_v<T, float> ? DType::float32 : DType::int32;
  if (program.outputs()[index].type.dtype != dtype)
    throw std::logic_error("an output was read as another type than its own");
  const std::span<const std::byte> bytes = program.output(index);
  return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
}

/// A copy of an output of the program's last run.
Array output_array(const Program& program, size_t index);

}  // namespace dagweft

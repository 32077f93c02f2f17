#include <dagweft/interop/export/rules.hpp>

#include <algorithm>

#include <dagweft/ir/expr.hpp>

namespace dagweft::interop::exporter {
namespace {

/// The weight that `x` is, if the file may store a rearranged copy of it; else null.
const Weight* weight_behind(const OnnxValue& x) {
  const auto found = x.builder->weights.find(x.name);
  return found == x.builder->weights.end() || found->second.is_tied ? nullptr : &found->second;
}

Array filled_with(const Sizes& shape, DType dtype, std::span<const std::byte> bytes) {
  Array array(shape, dtype);
  std::ranges::copy(bytes, array.bytes().begin());
  return array;
}

Array transposed_matrix(const Array& matrix) {
  const int64_t rows = matrix.shape()[0];
  const int64_t columns = matrix.shape()[1];
  Array result({columns, rows});
  const std::span<const float> from = matrix.floats();
  const std::span<float> to = result.floats();
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      to[column * rows + row] = from[row * columns + column];
    }
  }
  return result;
}

}  // namespace

OnnxValue Use::input(size_t index) const {
  return index < inputs.size() ? translation.translated(inputs[index]) : OnnxValue();
}

OnnxValue Use::input_as(size_t index, DType dtype) const {
  return type(index).dtype == dtype ? input(index) : cast(input(index), dtype);
}

Sizes Use::per_axis(std::string_view attribute) const {
  const Sizes values = attributes[attribute].integers();
  return values.size() == 1 ? Sizes(shape().size() - 2, values[0]) : values;
}

OnnxValue Use::written_lengths(const Json::List& written) const {
  if (std::ranges::none_of(written, &Json::is_text))
    return builder().integers(Json(written).integers());
  OnnxValues lengths;
  for (const Json& length : written) lengths.push_back(translation.written_length(length));
  return concat(lengths, 0);
}

const Rules& all_rules() {
  static const Rules rules = [] {
    Rules all;
    for (const auto add :
         {add_attention_rules, add_elementwise_rules, add_indexing_rules, add_interpolation_rules,
          add_shape_rules, add_normalization_rules, add_product_rules, add_random_rules,
          add_rearranging_rules, add_recurrent_rules, add_reduction_rules, add_training_rules,
          add_window_rules}) {
      add(all);
    }
    return all;
  }();
  return rules;
}

Sizes both_ends(Sizes before, const Sizes& after) {
  before.insert(before.end(), after.begin(), after.end());
  return before;
}

OnnxValue reshape_fixed(const OnnxValue& x, const Sizes& shape) {
  const Weight* weight = weight_behind(x);
  if (!weight) return reshape(x, shape);
  if (weight->shape == shape) return x;
  const auto read = [shape, whole = weight->read] {
    const Array values = whole();
    return filled_with(shape, values.dtype(), values.bytes());
  };
  return x.builder->weight(x.name + "/reshaped", {shape, read, weight->use});
}

OnnxValue take_rows(const OnnxValue& x, int64_t first, int64_t end) {
  const Weight* weight = weight_behind(x);
  if (!weight) return slice(x, 0, first, end);
  Sizes shape = weight->shape;
  shape[0] = end - first;
  const auto read = [shape, first, whole = weight->read] {
    const Array values = whole();
    return filled_with(shape, values.dtype(), values.rows(first, shape[0]));
  };
  return x.builder->weight(x.name + "/rows", {shape, read, weight->use});
}

OnnxValue swap_last_axes(const OnnxValue& x, int64_t rank) {
  if (const Weight* weight = weight_behind(x); weight && rank == 2) {
    return x.builder->weight(x.name + "/transposed",
                             {{weight->shape[1], weight->shape[0]},
                              [whole = weight->read] { return transposed_matrix(whole()); },
                              weight->use});
  }
  Sizes axes = axis_range(0, rank);
  std::swap(axes[rank - 1], axes[rank - 2]);
  return transpose(x, axes);
}

}  // namespace dagweft::interop::exporter

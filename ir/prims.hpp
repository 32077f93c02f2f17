// Written by `./dev generate` from the definitions in ir/.
// clang-format off
#pragma once

#include <dagweft/ir/prim_base.hpp>
#include <dagweft/ir/attributes.hpp>

namespace dagweft::attr {

inline std::string_view to_string(AdjustLrFn value) {
  return std::array{"original", "match_rms_adamw", "spectral_unclamped"}[static_cast<size_t>(value)];
}
inline std::string_view to_string(Cell value) {
  return std::array{"tanh", "relu", "gru", "lstm"}[static_cast<size_t>(value)];
}
inline std::string_view to_string(Nonlinearity value) {
  return std::array{"tanh", "relu"}[static_cast<size_t>(value)];
}
inline std::string_view to_string(Reduction value) {
  return std::array{"sum", "max", "moments"}[static_cast<size_t>(value)];
}
inline std::string_view to_string(Role value) {
  return std::array{"parameter", "buffer", "optimizer"}[static_cast<size_t>(value)];
}

}  // namespace dagweft::attr

// Each graph op with its attributes, written as in `emit(prim::Concat{.dim = 1}, parts)`.
namespace dagweft::prim {

struct Input {
  Required<std::string_view> name;
  Required<Shape> shape;
  Optional<DType> dtype;

  static constexpr OpId id = OpId::input;
  operator Object() const { return {{"name", name.json}, {"shape", shape.json}, {"dtype", dtype.json}}; }
};

struct Variable {
  Required<std::string_view> name;
  Required<attr::Role> role;
  Optional<bool> trainable;
  Optional<Json> init;
  Required<Shape> shape;
  Optional<DType> dtype;

  static constexpr OpId id = OpId::variable;
  operator Object() const { return {{"name", name.json}, {"role", role.json}, {"trainable", trainable.json}, {"init", init.json}, {"shape", shape.json}, {"dtype", dtype.json}}; }
};

struct Full {
  Required<double> value;
  Optional<Shape> ratio;
  Optional<double> factor;
  Required<Shape> shape;
  Optional<DType> dtype;

  static constexpr OpId id = OpId::full;
  operator Object() const { return {{"value", value.json}, {"ratio", ratio.json}, {"factor", factor.json}, {"shape", shape.json}, {"dtype", dtype.json}}; }
};

struct RandomUniform {
  Required<Shape> shape;
  Required<int64_t> key;
  Optional<int64_t> first;

  static constexpr OpId id = OpId::random_uniform;
  operator Object() const { return {{"shape", shape.json}, {"key", key.json}, {"first", first.json}}; }
};

struct RowDraws {
  Required<Shape> shape;
  Required<int64_t> key;

  static constexpr OpId id = OpId::row_draws;
  operator Object() const { return {{"shape", shape.json}, {"key", key.json}}; }
};

struct Cast {
  Required<DType> dtype;

  static constexpr OpId id = OpId::cast;
  operator Object() const { return {{"dtype", dtype.json}}; }
};

struct Reshape {
  Required<Shape> shape;

  static constexpr OpId id = OpId::reshape;
  operator Object() const { return {{"shape", shape.json}}; }
};

struct Expand {
  Required<Shape> shape;

  static constexpr OpId id = OpId::expand;
  operator Object() const { return {{"shape", shape.json}}; }
};

struct Permute {
  Required<Sizes> dims;

  static constexpr OpId id = OpId::permute;
  operator Object() const { return {{"dims", dims.json}}; }
};

struct Slice {
  Required<int64_t> dim;
  Required<Dim> start;
  Required<Dim> end;
  Optional<int64_t> step;

  static constexpr OpId id = OpId::slice;
  operator Object() const { return {{"dim", dim.json}, {"start", start.json}, {"end", end.json}, {"step", step.json}}; }
};

struct SliceBackward {
  Required<int64_t> dim;
  Required<Dim> start;
  Required<Dim> end;
  Optional<int64_t> step;
  Required<Shape> shape;

  static constexpr OpId id = OpId::slice_backward;
  operator Object() const { return {{"dim", dim.json}, {"start", start.json}, {"end", end.json}, {"step", step.json}, {"shape", shape.json}}; }
};

struct Concat {
  Optional<int64_t> dim;

  static constexpr OpId id = OpId::concat;
  operator Object() const { return {{"dim", dim.json}}; }
};

struct Pad {
  Required<Sizes> dims;
  Required<Sizes> amounts;
  Required<double> value;

  static constexpr OpId id = OpId::pad;
  operator Object() const { return {{"dims", dims.json}, {"amounts", amounts.json}, {"value", value.json}}; }
};

struct Flip {
  Required<Sizes> dims;

  static constexpr OpId id = OpId::flip;
  operator Object() const { return {{"dims", dims.json}}; }
};

struct Roll {
  Required<Sizes> dims;
  Required<Sizes> shifts;

  static constexpr OpId id = OpId::roll;
  operator Object() const { return {{"dims", dims.json}, {"shifts", shifts.json}}; }
};

struct Lookup {
  Optional<int64_t> frozen_row;
  Optional<bool> sparse;

  static constexpr OpId id = OpId::lookup;
  operator Object() const { return {{"frozen_row", frozen_row.json}, {"sparse", sparse.json}}; }
};

struct LookupBackward {
  Required<Shape> shape;
  Optional<int64_t> frozen_row;
  Optional<bool> sparse;

  static constexpr OpId id = OpId::lookup_backward;
  operator Object() const { return {{"shape", shape.json}, {"frozen_row", frozen_row.json}, {"sparse", sparse.json}}; }
};

struct Gather {
  Required<int64_t> dim;

  static constexpr OpId id = OpId::gather;
  operator Object() const { return {{"dim", dim.json}}; }
};

struct GatherBackward {
  Required<Shape> shape;
  Required<int64_t> dim;

  static constexpr OpId id = OpId::gather_backward;
  operator Object() const { return {{"shape", shape.json}, {"dim", dim.json}}; }
};

struct Argsort {
  Required<int64_t> dim;
  Optional<bool> descending;
  Required<Dim> count;

  static constexpr OpId id = OpId::argsort;
  operator Object() const { return {{"dim", dim.json}, {"descending", descending.json}, {"count", count.json}}; }
};

struct Coalesce {
  Required<int64_t> count;
  Required<int64_t> slots;

  static constexpr OpId id = OpId::coalesce;
  operator Object() const { return {{"count", count.json}, {"slots", slots.json}}; }
};

struct Sum {
  Optional<Sizes> dim;
  Optional<bool> keepdim;

  static constexpr OpId id = OpId::sum;
  operator Object() const { return {{"dim", dim.json}, {"keepdim", keepdim.json}}; }
};

struct Amax {
  Optional<Sizes> dim;
  Optional<bool> keepdim;

  static constexpr OpId id = OpId::amax;
  operator Object() const { return {{"dim", dim.json}, {"keepdim", keepdim.json}}; }
};

struct Argmax {
  Required<int64_t> dim;
  Optional<bool> keepdim;

  static constexpr OpId id = OpId::argmax;
  operator Object() const { return {{"dim", dim.json}, {"keepdim", keepdim.json}}; }
};

struct Cumsum {
  Required<int64_t> dim;
  Optional<bool> reverse;

  static constexpr OpId id = OpId::cumsum;
  operator Object() const { return {{"dim", dim.json}, {"reverse", reverse.json}}; }
};

struct Dense {
  Optional<bool> transposed;

  static constexpr OpId id = OpId::dense;
  operator Object() const { return {{"transposed", transposed.json}}; }
};

struct BatchedMatmul {
  Optional<bool> transpose_a;
  Optional<bool> transpose_b;

  static constexpr OpId id = OpId::batched_matmul;
  operator Object() const { return {{"transpose_a", transpose_a.json}, {"transpose_b", transpose_b.json}}; }
};

struct Convolution {
  Required<Sizes> stride;
  Required<Sizes> padding;
  Required<Sizes> padding_end;
  Required<Sizes> dilation;
  Optional<int64_t> groups;

  static constexpr OpId id = OpId::convolution;
  operator Object() const { return {{"stride", stride.json}, {"padding", padding.json}, {"padding_end", padding_end.json}, {"dilation", dilation.json}, {"groups", groups.json}}; }
};

struct ConvolutionInputGrad {
  Required<Sizes> stride;
  Required<Sizes> padding;
  Required<Sizes> padding_end;
  Required<Sizes> dilation;
  Optional<int64_t> groups;
  Required<Shape> shape;

  static constexpr OpId id = OpId::convolution_input_grad;
  operator Object() const { return {{"stride", stride.json}, {"padding", padding.json}, {"padding_end", padding_end.json}, {"dilation", dilation.json}, {"groups", groups.json}, {"shape", shape.json}}; }
};

struct ConvolutionWeightGrad {
  Required<Sizes> stride;
  Required<Sizes> padding;
  Required<Sizes> padding_end;
  Required<Sizes> dilation;
  Optional<int64_t> groups;
  Required<Shape> shape;

  static constexpr OpId id = OpId::convolution_weight_grad;
  operator Object() const { return {{"stride", stride.json}, {"padding", padding.json}, {"padding_end", padding_end.json}, {"dilation", dilation.json}, {"groups", groups.json}, {"shape", shape.json}}; }
};

struct Resample {
  Required<int64_t> dim;
  Required<Json> windows;
  Optional<bool> transposed;
  Required<Shape> shape;

  static constexpr OpId id = OpId::resample;
  operator Object() const { return {{"dim", dim.json}, {"windows", windows.json}, {"transposed", transposed.json}, {"shape", shape.json}}; }
};

struct WindowMax {
  Required<Json> windows;
  Required<Shape> shape;

  static constexpr OpId id = OpId::window_max;
  operator Object() const { return {{"windows", windows.json}, {"shape", shape.json}}; }
};

struct WindowMaxBackward {
  Required<Json> windows;
  Required<Shape> shape;

  static constexpr OpId id = OpId::window_max_backward;
  operator Object() const { return {{"windows", windows.json}, {"shape", shape.json}}; }
};

struct BatchNorm {
  Required<double> eps;

  static constexpr OpId id = OpId::batch_norm;
  operator Object() const { return {{"eps", eps.json}}; }
};

struct RowNorm {
  Required<double> eps;
  Optional<bool> centred;

  static constexpr OpId id = OpId::row_norm;
  operator Object() const { return {{"eps", eps.json}, {"centred", centred.json}}; }
};

struct RowNormBackward {
  Required<double> eps;
  Optional<bool> centred;

  static constexpr OpId id = OpId::row_norm_backward;
  operator Object() const { return {{"eps", eps.json}, {"centred", centred.json}}; }
};

struct Softmax {
  Required<int64_t> dim;

  static constexpr OpId id = OpId::softmax;
  operator Object() const { return {{"dim", dim.json}}; }
};

struct LogSoftmax {
  Required<int64_t> dim;

  static constexpr OpId id = OpId::log_softmax;
  operator Object() const { return {{"dim", dim.json}}; }
};

struct SoftmaxCrossEntropy {
  Optional<int64_t> ignore_index;

  static constexpr OpId id = OpId::softmax_cross_entropy;
  operator Object() const { return {{"ignore_index", ignore_index.json}}; }
};

struct Attention {
  Required<int64_t> heads;
  Optional<int64_t> group;
  Required<double> scale;
  Optional<bool> is_causal;
  Optional<double> dropout;

  static constexpr OpId id = OpId::attention;
  operator Object() const { return {{"heads", heads.json}, {"group", group.json}, {"scale", scale.json}, {"is_causal", is_causal.json}, {"dropout", dropout.json}}; }
};

struct AttentionBackward {
  Required<int64_t> heads;
  Optional<int64_t> group;
  Required<double> scale;
  Optional<bool> is_causal;
  Optional<double> dropout;

  static constexpr OpId id = OpId::attention_backward;
  operator Object() const { return {{"heads", heads.json}, {"group", group.json}, {"scale", scale.json}, {"is_causal", is_causal.json}, {"dropout", dropout.json}}; }
};

struct RotatePairs {
  Optional<bool> interleaved;

  static constexpr OpId id = OpId::rotate_pairs;
  operator Object() const { return {{"interleaved", interleaved.json}}; }
};

struct Rnn {
  Optional<bool> reverse;
  Required<attr::Nonlinearity> nonlinearity;

  static constexpr OpId id = OpId::rnn;
  operator Object() const { return {{"reverse", reverse.json}, {"nonlinearity", nonlinearity.json}}; }
};

struct Gru {
  Optional<bool> reverse;

  static constexpr OpId id = OpId::gru;
  operator Object() const { return {{"reverse", reverse.json}}; }
};

struct Lstm {
  Optional<bool> reverse;

  static constexpr OpId id = OpId::lstm;
  operator Object() const { return {{"reverse", reverse.json}}; }
};

struct RecurrenceBackward {
  Required<attr::Cell> cell;
  Optional<bool> reverse;

  static constexpr OpId id = OpId::recurrence_backward;
  operator Object() const { return {{"cell", cell.json}, {"reverse", reverse.json}}; }
};

struct CtcLoss {
  Required<int64_t> blank;
  Required<bool> zero_infinity;

  static constexpr OpId id = OpId::ctc_loss;
  operator Object() const { return {{"blank", blank.json}, {"zero_infinity", zero_infinity.json}}; }
};

struct AllReduce {
  Required<attr::Reduction> reduction;
  Required<double> share;

  static constexpr OpId id = OpId::all_reduce;
  operator Object() const { return {{"reduction", reduction.json}, {"share", share.json}}; }
};

struct AllGather {
  Required<Shape> shape;

  static constexpr OpId id = OpId::all_gather;
  operator Object() const { return {{"shape", shape.json}}; }
};

struct CustomCall {
  Required<std::string_view> target;
  Optional<Json> settings;
  Optional<bool> per_sample;
  Optional<bool> backward;

  static constexpr OpId id = OpId::custom_call;
  operator Object() const { return {{"target", target.json}, {"settings", settings.json}, {"per_sample", per_sample.json}, {"backward", backward.json}}; }
};

struct IncomingGradient {
  Required<std::string_view> name;

  static constexpr OpId id = OpId::incoming_gradient;
  operator Object() const { return {{"name", name.json}}; }
};

struct CustomGradient {
  Required<int64_t> outputs;

  static constexpr OpId id = OpId::custom_gradient;
  operator Object() const { return {{"outputs", outputs.json}}; }
};

}  // namespace dagweft::prim

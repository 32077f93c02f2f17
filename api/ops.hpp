// Written by `./dev generate` from the definitions in ir/.
// clang-format off
#pragma once

#include <array>

#include <dagweft/api/tensor.hpp>

namespace dagweft {

// The options of each op. Each also stands for its op, as in `model.add(op::Relu())`.
namespace op {

struct Abs {
  operator Op() const;
};

struct AdaptiveAvgPool1d {
  /// The size of the result.
  option::Required<option::Integers> output_size;
  operator Op() const;
};

struct AdaptiveAvgPool2d {
  /// The size of the result.
  option::Required<option::Integers> output_size;
  operator Op() const;
};

struct AdaptiveAvgPool3d {
  /// The size of the result.
  option::Required<option::Integers> output_size;
  operator Op() const;
};

struct AdaptiveMaxPool1d {
  /// The size of the result.
  option::Required<option::Integers> output_size;
  operator Op() const;
};

struct AdaptiveMaxPool2d {
  /// The size of the result.
  option::Required<option::Integers> output_size;
  operator Op() const;
};

struct AdaptiveMaxPool3d {
  /// The size of the result.
  option::Required<option::Integers> output_size;
  operator Op() const;
};

struct Add {
  operator Op() const;
};

struct Amax {
  /// The axes to reduce. All if left out.
  option::Integers dim = {};
  /// Keep each reduced axis, with length 1. Default: false.
  option::Boolean keepdim = {};
  operator Op() const;
};

struct Amin {
  /// The axes to reduce. All if left out.
  option::Integers dim = {};
  /// Keep each reduced axis, with length 1. Default: false.
  option::Boolean keepdim = {};
  operator Op() const;
};

struct AmplitudeToDb {
  /// What the input is: a magnitude, or its square. Default: "power".
  option::Text stype = {};
  /// Raises what lies further than this below the maximum of the last three axes. `batch` is never
  /// one of those.
  option::Number top_db = {};
  operator Op() const;
};

struct Arange {
  /// The first number. Default: 0.
  option::Integer start = {};
  /// The first that is left out.
  option::Required<option::Integer> end;
  /// It may be negative. Default: 1.
  option::Integer step = {};
  operator Op() const;
};

struct Argmax {
  /// The axis to search. The flattened input if left out.
  option::Integer dim = {};
  /// Keep each reduced axis, with length 1. Default: false.
  option::Boolean keepdim = {};
  operator Op() const;
};

struct Argmin {
  /// The axis to search. The flattened input if left out.
  option::Integer dim = {};
  /// Keep each reduced axis, with length 1. Default: false.
  option::Boolean keepdim = {};
  operator Op() const;
};

struct Argsort {
  /// The axis to sort along. Default: -1.
  option::Integer dim = {};
  /// Start from the largest. Default: false.
  option::Boolean descending = {};
  /// Has no effect: equal elements always keep their order.
  option::Boolean stable = {};
  operator Op() const;
};

struct Atanh {
  operator Op() const;
};

struct AvgPool1d {
  /// The size of the window.
  option::Required<option::Integers> kernel_size;
  /// The step between two windows. Their size if left out.
  option::Integers stride = {};
  /// Added to both ends of each axis. Default: 0.
  option::Integers padding = {};
  /// Keep a last window that only partly fits. Default: false.
  option::Boolean ceil_mode = {};
  /// Count the padding, as zeros. Default: true.
  option::Boolean count_include_pad = {};
  /// Divide each window's sum by this instead.
  option::Integer divisor_override = {};
  operator Op() const;
};

struct AvgPool2d {
  /// The size of the window.
  option::Required<option::Integers> kernel_size;
  /// The step between two windows. Their size if left out.
  option::Integers stride = {};
  /// Added to both ends of each axis. Default: 0.
  option::Integers padding = {};
  /// Keep a last window that only partly fits. Default: false.
  option::Boolean ceil_mode = {};
  /// Count the padding, as zeros. Default: true.
  option::Boolean count_include_pad = {};
  /// Divide each window's sum by this instead.
  option::Integer divisor_override = {};
  operator Op() const;
};

struct AvgPool3d {
  /// The size of the window.
  option::Required<option::Integers> kernel_size;
  /// The step between two windows. Their size if left out.
  option::Integers stride = {};
  /// Added to both ends of each axis. Default: 0.
  option::Integers padding = {};
  /// Keep a last window that only partly fits. Default: false.
  option::Boolean ceil_mode = {};
  /// Count the padding, as zeros. Default: true.
  option::Boolean count_include_pad = {};
  /// Divide each window's sum by this instead.
  option::Integer divisor_override = {};
  operator Op() const;
};

struct BatchNorm {
  /// Added to the variance. Default: 1e-05.
  option::Number eps = {};
  /// The share of a batch in the running statistics. Default: 0.1.
  option::Number momentum = {};
  /// Learn a `weight` and a `bias` for each channel. Default: true.
  option::Boolean affine = {};
  /// If false, always use the batch's own. Default: true.
  option::Boolean track_running_stats = {};
  operator Op() const;
};

struct BinaryCrossEntropy {
  /// How the losses become one number. `none` keeps them all. Default: "mean".
  option::Text reduction = {};
  operator Op() const;
};

struct BinaryCrossEntropyWithLogits {
  /// How much a yes counts: one number, or one for each index of the last axis.
  option::Numbers pos_weight = {};
  /// How the losses become one number. `none` keeps them all. Default: "mean".
  option::Text reduction = {};
  operator Op() const;
};

struct Cast {
  /// The type to convert to.
  option::Required<option::Text> dtype;
  operator Op() const;
};

struct Ceil {
  operator Op() const;
};

struct Chunk {
  /// The most parts to make.
  option::Required<option::Integer> chunks;
  /// The axis to cut. Default: 0.
  option::Integer dim = {};
  operator Op() const;
};

struct Clamp {
  /// The lower bound.
  option::Number min = {};
  /// The upper bound.
  option::Number max = {};
  operator Op() const;
};

struct Concat {
  /// The axis to join along. Default: 0.
  option::Integer dim = {};
  operator Op() const;
};

struct Conv1d {
  /// The channels of the result.
  option::Required<option::Integer> out_channels;
  /// The size of the filter.
  option::Required<option::Integers> kernel_size;
  /// The step between two places of the filter. Default: 1.
  option::Integers stride = {};
  /// Added to both ends of each axis. Default: 0.
  option::Integers padding = {};
  /// The step between the filter's elements. Default: 1.
  option::Integers dilation = {};
  /// Channels mix only within a group. One group a channel is depthwise. Default: 1.
  option::Integer groups = {};
  /// Learn a bias to add. Default: true.
  option::Boolean bias = {};
  /// What the padding holds. Default: "zeros".
  option::Text padding_mode = {};
  operator Op() const;
};

struct Conv2d {
  /// The channels of the result.
  option::Required<option::Integer> out_channels;
  /// The size of the filter.
  option::Required<option::Integers> kernel_size;
  /// The step between two places of the filter. Default: 1.
  option::Integers stride = {};
  /// Added to both ends of each axis. Default: 0.
  option::Integers padding = {};
  /// The step between the filter's elements. Default: 1.
  option::Integers dilation = {};
  /// Channels mix only within a group. One group a channel is depthwise. Default: 1.
  option::Integer groups = {};
  /// Learn a bias to add. Default: true.
  option::Boolean bias = {};
  /// What the padding holds. Default: "zeros".
  option::Text padding_mode = {};
  operator Op() const;
};

struct Conv3d {
  /// The channels of the result.
  option::Required<option::Integer> out_channels;
  /// The size of the filter.
  option::Required<option::Integers> kernel_size;
  /// The step between two places of the filter. Default: 1.
  option::Integers stride = {};
  /// Added to both ends of each axis. Default: 0.
  option::Integers padding = {};
  /// The step between the filter's elements. Default: 1.
  option::Integers dilation = {};
  /// Channels mix only within a group. One group a channel is depthwise. Default: 1.
  option::Integer groups = {};
  /// Learn a bias to add. Default: true.
  option::Boolean bias = {};
  /// What the padding holds. Default: "zeros".
  option::Text padding_mode = {};
  operator Op() const;
};

struct ConvTranspose1d {
  /// The channels of the result.
  option::Required<option::Integer> out_channels;
  /// The size of the filter.
  option::Required<option::Integers> kernel_size;
  /// The step between two places of the filter. Default: 1.
  option::Integers stride = {};
  /// Cropped from both ends of the result. Default: 0.
  option::Integers padding = {};
  /// The step between the filter's elements. Default: 1.
  option::Integers dilation = {};
  /// Channels mix only within a group. One group a channel is depthwise. Default: 1.
  option::Integer groups = {};
  /// Learn a bias to add. Default: true.
  option::Boolean bias = {};
  /// Added to the far end of the result. Default: 0.
  option::Integers output_padding = {};
  operator Op() const;
};

struct ConvTranspose2d {
  /// The channels of the result.
  option::Required<option::Integer> out_channels;
  /// The size of the filter.
  option::Required<option::Integers> kernel_size;
  /// The step between two places of the filter. Default: 1.
  option::Integers stride = {};
  /// Cropped from both ends of the result. Default: 0.
  option::Integers padding = {};
  /// The step between the filter's elements. Default: 1.
  option::Integers dilation = {};
  /// Channels mix only within a group. One group a channel is depthwise. Default: 1.
  option::Integer groups = {};
  /// Learn a bias to add. Default: true.
  option::Boolean bias = {};
  /// Added to the far end of the result. Default: 0.
  option::Integers output_padding = {};
  operator Op() const;
};

struct ConvTranspose3d {
  /// The channels of the result.
  option::Required<option::Integer> out_channels;
  /// The size of the filter.
  option::Required<option::Integers> kernel_size;
  /// The step between two places of the filter. Default: 1.
  option::Integers stride = {};
  /// Cropped from both ends of the result. Default: 0.
  option::Integers padding = {};
  /// The step between the filter's elements. Default: 1.
  option::Integers dilation = {};
  /// Channels mix only within a group. One group a channel is depthwise. Default: 1.
  option::Integer groups = {};
  /// Learn a bias to add. Default: true.
  option::Boolean bias = {};
  /// Added to the far end of the result. Default: 0.
  option::Integers output_padding = {};
  operator Op() const;
};

struct Convolution {
  /// The step between two places of the filter. Default: 1.
  option::Integers stride = {};
  /// As in `conv2d`, or in `conv_transpose2d`. Default: 0.
  option::Integers padding = {};
  /// The step between the filter's elements. Default: 1.
  option::Integers dilation = {};
  /// Channels mix only within a group. One group a channel is depthwise. Default: 1.
  option::Integer groups = {};
  /// Added to the far end of the result. Default: 0.
  option::Integers output_padding = {};
  /// Whether it is transposed. Default: false.
  option::Boolean transposed = {};
  operator Op() const;
};

struct Cos {
  operator Op() const;
};

struct Cosh {
  operator Op() const;
};

struct CosineSimilarity {
  /// The axis that a vector lies along. Default: 1.
  option::Integer dim = {};
  /// The least norm to divide by. Default: 1e-08.
  option::Number eps = {};
  operator Op() const;
};

struct CrossEntropy {
  /// The axis of the classes. Needed when there are more than two axes.
  option::Integer dim = {};
  /// How much each class counts: in their order, or as an object by their names, where those left
  /// out count 1.
  option::Numbers weight = {};
  /// A label whose rows do not count. Default: -100.
  option::Integer ignore_index = {};
  /// How the losses become one number. `none` keeps them all. Default: "mean".
  option::Text reduction = {};
  /// The share of the target spread over all classes. Default: 0.0.
  option::Number label_smoothing = {};
  operator Op() const;
};

struct CtcGreedyDecode {
  /// The class that stands for no label. Default: 0.
  option::Integer blank = {};
  operator Op() const;
};

struct CtcLoss {
  /// The class that stands for no label. Default: 0.
  option::Integer blank = {};
  /// How the losses become one number. `none` keeps them all. Default: "mean".
  option::Text reduction = {};
  /// A sample with too few steps for its labels has the loss 0, and not infinity. Default: false.
  option::Boolean zero_infinity = {};
  operator Op() const;
};

struct Cumprod {
  /// The axis to run along.
  option::Required<option::Integer> dim;
  operator Op() const;
};

struct Cumsum {
  /// The axis to run along.
  option::Required<option::Integer> dim;
  operator Op() const;
};

struct Detach {
  operator Op() const;
};

struct Div {
  operator Op() const;
};

struct DropPath {
  /// The probability of being dropped. Default: 0.0.
  option::Number drop_prob = {};
  /// Scale the rest by `1 / (1 - drop_prob)`. Default: true.
  option::Boolean scale_by_keep = {};
  operator Op() const;
};

struct Dropout {
  /// The probability of being dropped. Default: 0.5.
  option::Number p = {};
  operator Op() const;
};

struct Dropout1d {
  /// The probability of being dropped. Default: 0.5.
  option::Number p = {};
  operator Op() const;
};

struct Dropout2d {
  /// The probability of being dropped. Default: 0.5.
  option::Number p = {};
  operator Op() const;
};

struct Dropout3d {
  /// The probability of being dropped. Default: 0.5.
  option::Number p = {};
  operator Op() const;
};

struct Einsum {
  /// A letter for each axis, as in `bij,bjk->bik`, and `...` for any others. Without `->`, the
  /// result has `...` and then the letters that stand once, sorted.
  option::Required<option::Text> equation;
  operator Op() const;
};

struct Elu {
  /// The depth of the floor. Default: 1.0.
  option::Number alpha = {};
  operator Op() const;
};

struct Embedding {
  /// The rows of the table.
  option::Required<option::Integer> num_embeddings;
  /// The length of a row.
  option::Required<option::Integer> embedding_dim;
  /// A row that starts as zeros and never learns.
  option::Integer padding_idx = {};
  /// Only the rows that a batch reads are updated, as by PyTorch's `SparseAdam`. Default: false.
  option::Boolean sparse = {};
  operator Op() const;
};

struct EnsembleMean {
  /// The last axis scores classes. The result is then the logarithm of their mean probabilities.
  /// Default: false.
  option::Boolean logits = {};
  operator Op() const;
};

struct Eq {
  operator Op() const;
};

struct Erf {
  operator Op() const;
};

struct Exp {
  operator Op() const;
};

struct Expand {
  /// The shape of the result. -1 keeps an axis.
  option::Required<option::Dims> size;
  operator Op() const;
};

struct Expm1 {
  operator Op() const;
};

struct Flatten {
  /// The first axis to merge. Default: 1.
  option::Integer start_dim = {};
  /// The last axis to merge. Default: -1.
  option::Integer end_dim = {};
  operator Op() const;
};

struct Flip {
  /// The axes to reverse.
  option::Required<option::Integers> dims;
  operator Op() const;
};

struct Floor {
  operator Op() const;
};

struct FloorDivide {
  operator Op() const;
};

struct Full {
  /// The shape of the result.
  option::Required<option::Dims> size;
  /// The value.
  option::Required<option::Number> fill_value;
  /// The type of the result. Default: "float32".
  option::Text dtype = {};
  operator Op() const;
};

struct Gate {
  operator Op() const;
};

struct Gather {
  /// The axis that the index runs along.
  option::Required<option::Integer> dim;
  operator Op() const;
};

struct GaussianNllLoss {
  /// Add the constant `log(2 * pi) / 2`. Default: false.
  option::Boolean full = {};
  /// The least variance. Default: 1e-06.
  option::Number eps = {};
  /// How the losses become one number. `none` keeps them all. Default: "mean".
  option::Text reduction = {};
  operator Op() const;
};

struct GaussianNoise {
  /// The deviation, where `scale` is 1. Default: 1.0.
  option::Number std = {};
  operator Op() const;
};

struct Ge {
  operator Op() const;
};

struct Gelu {
  /// `tanh` is the approximation that GPT-2 uses. Default: "none".
  option::Text approximate = {};
  operator Op() const;
};

struct Glu {
  /// The axis to halve. Default: -1.
  option::Integer dim = {};
  operator Op() const;
};

struct GroupNorm {
  /// It must divide the channels.
  option::Required<option::Integer> num_groups;
  /// Added to the variance. Default: 1e-05.
  option::Number eps = {};
  /// Learn a `weight` and a `bias` for each channel. Default: true.
  option::Boolean affine = {};
  operator Op() const;
};

struct Gru {
  /// The length of the state.
  option::Required<option::Integer> hidden_size;
  /// How many are stacked. Default: 1.
  option::Integer num_layers = {};
  /// Learn a bias to add. Default: true.
  option::Boolean bias = {};
  /// The dropout between two stacked layers. Default: 0.0.
  option::Number dropout = {};
  /// Also run backwards, and join the two results. Default: false.
  option::Boolean bidirectional = {};
  operator Op() const;
};

struct Gt {
  operator Op() const;
};

struct Hardsigmoid {
  operator Op() const;
};

struct Hardswish {
  operator Op() const;
};

struct HuberLoss {
  /// Where it turns linear. Default: 1.0.
  option::Number delta = {};
  /// How the losses become one number. `none` keeps them all. Default: "mean".
  option::Text reduction = {};
  operator Op() const;
};

struct Identity {
  operator Op() const;
};

struct IndexAdd {
  /// The axis that the index runs along.
  option::Required<option::Integer> dim;
  /// Multiplies `source`. Default: 1.0.
  option::Number alpha = {};
  operator Op() const;
};

struct IndexSelect {
  /// The axis to run along.
  option::Required<option::Integer> dim;
  operator Op() const;
};

struct InstanceNorm {
  /// Added to the variance. Default: 1e-05.
  option::Number eps = {};
  /// Learn a `weight` and a `bias` for each channel. Default: false.
  option::Boolean affine = {};
  operator Op() const;
};

struct Interpolate {
  /// The size of the result.
  option::Integers size = {};
  /// Multiplies the size, rounding down.
  option::Numbers scale_factor = {};
  /// How values between the input's are made. Default: "nearest".
  option::Text mode = {};
  /// Keep the values of the corners. Default: false.
  option::Boolean align_corners = {};
  operator Op() const;
};

struct KlDiv {
  /// The target holds logarithms too. Default: false.
  option::Boolean log_target = {};
  /// `batchmean`, the sum over the number of samples, is the true divergence. Default: "mean".
  option::Text reduction = {};
  operator Op() const;
};

struct L1Loss {
  /// How the losses become one number. `none` keeps them all. Default: "mean".
  option::Text reduction = {};
  operator Op() const;
};

struct LayerNorm {
  /// The last axes, to normalize together. The last alone if left out.
  option::Integers normalized_shape = {};
  /// Added to the variance. Default: 1e-05.
  option::Number eps = {};
  /// Learn a `weight` for each element. Default: true.
  option::Boolean elementwise_affine = {};
  /// Learn a bias to add. Default: true.
  option::Boolean bias = {};
  operator Op() const;
};

struct Le {
  operator Op() const;
};

struct LeakyRelu {
  /// The slope below 0. Default: 0.01.
  option::Number negative_slope = {};
  operator Op() const;
};

struct Linear {
  /// The length of the result's last axis.
  option::Required<option::Integer> out_features;
  /// Learn a bias to add. Default: true.
  option::Boolean bias = {};
  /// `weight` is [in, out], as GPT-2's is, and not [out, in].
  option::Boolean fan_in_fan_out = {};
  operator Op() const;
};

struct LocalResponseNorm {
  /// The channels in a neighbourhood.
  option::Required<option::Integer> size;
  /// The factor. Default: 0.0001.
  option::Number alpha = {};
  /// The exponent. Default: 0.75.
  option::Number beta = {};
  /// The offset. Default: 1.0.
  option::Number k = {};
  operator Op() const;
};

struct Log {
  operator Op() const;
};

struct Log1p {
  operator Op() const;
};

struct LogSoftmax {
  /// The axis that sums to 1.
  option::Required<option::Integer> dim;
  operator Op() const;
};

struct LogicalAnd {
  operator Op() const;
};

struct LogicalNot {
  operator Op() const;
};

struct LogicalOr {
  operator Op() const;
};

struct Logsumexp {
  /// The axes to reduce. All if left out.
  option::Integers dim = {};
  /// Keep each reduced axis, with length 1. Default: false.
  option::Boolean keepdim = {};
  operator Op() const;
};

struct Lstm {
  /// The length of the state.
  option::Required<option::Integer> hidden_size;
  /// How many are stacked. Default: 1.
  option::Integer num_layers = {};
  /// Learn a bias to add. Default: true.
  option::Boolean bias = {};
  /// The dropout between two stacked layers. Default: 0.0.
  option::Number dropout = {};
  /// Also run backwards, and join the two results. Default: false.
  option::Boolean bidirectional = {};
  /// Unless it is 0, a learned matrix projects `output` and `h` to this length at each step.
  /// Default: 0.
  option::Integer proj_size = {};
  operator Op() const;
};

struct Lt {
  operator Op() const;
};

struct Matmul {
  operator Op() const;
};

struct MaxPool1d {
  /// The size of the window.
  option::Required<option::Integers> kernel_size;
  /// The step between two windows. Their size if left out.
  option::Integers stride = {};
  /// Added to both ends of each axis. Default: 0.
  option::Integers padding = {};
  /// Keep a last window that only partly fits. Default: false.
  option::Boolean ceil_mode = {};
  /// The step between a window's elements. Default: 1.
  option::Integers dilation = {};
  operator Op() const;
};

struct MaxPool2d {
  /// The size of the window.
  option::Required<option::Integers> kernel_size;
  /// The step between two windows. Their size if left out.
  option::Integers stride = {};
  /// Added to both ends of each axis. Default: 0.
  option::Integers padding = {};
  /// Keep a last window that only partly fits. Default: false.
  option::Boolean ceil_mode = {};
  /// The step between a window's elements. Default: 1.
  option::Integers dilation = {};
  operator Op() const;
};

struct MaxPool3d {
  /// The size of the window.
  option::Required<option::Integers> kernel_size;
  /// The step between two windows. Their size if left out.
  option::Integers stride = {};
  /// Added to both ends of each axis. Default: 0.
  option::Integers padding = {};
  /// Keep a last window that only partly fits. Default: false.
  option::Boolean ceil_mode = {};
  /// The step between a window's elements. Default: 1.
  option::Integers dilation = {};
  operator Op() const;
};

struct Maximum {
  operator Op() const;
};

struct Mean {
  /// The axes to reduce. All if left out.
  option::Integers dim = {};
  /// Keep each reduced axis, with length 1. Default: false.
  option::Boolean keepdim = {};
  operator Op() const;
};

struct MelSpectrogram {
  /// The signal's samples a second. Default: 16000.
  option::Integer sample_rate = {};
  /// The samples in a frame. Default: 400.
  option::Integer n_fft = {};
  /// Those that the Hann window covers; by default all.
  option::Integer win_length = {};
  /// From one frame to the next; by default half of `win_length`.
  option::Integer hop_length = {};
  /// Zeros at both ends of the signal. Default: 0.
  option::Integer pad = {};
  /// The exponent of the magnitude. Default: 2.0.
  option::Number power = {};
  /// Scales the window to a sum of squares of 1. Default: false.
  option::Boolean normalized = {};
  /// Pads so that frame `t` has its centre at `t * hop_length`. Default: true.
  option::Boolean center = {};
  /// What that padding holds. Default: "reflect".
  option::Text pad_mode = {};
  /// The bands. Default: 128.
  option::Integer n_mels = {};
  /// Where the lowest band starts, in Hz. Default: 0.0.
  option::Number f_min = {};
  /// Where the highest ends; by default half of `sample_rate`.
  option::Number f_max = {};
  /// Gives each band's filter the same area.
  option::Text norm = {};
  /// The formula of mels. Default: "htk".
  option::Text mel_scale = {};
  operator Op() const;
};

struct Minimum {
  operator Op() const;
};

struct Mish {
  operator Op() const;
};

struct MseLoss {
  /// How the losses become one number. `none` keeps them all. Default: "mean".
  option::Text reduction = {};
  operator Op() const;
};

struct Mul {
  operator Op() const;
};

struct MultiheadAttention {
  /// It must divide the features.
  option::Required<option::Integer> num_heads;
  /// The dropout of the attention weights. Default: 0.0.
  option::Number dropout = {};
  /// Learn a bias to add. Default: true.
  option::Boolean bias = {};
  /// A position sees only itself and those before it. Default: false.
  option::Boolean is_causal = {};
  /// Fewer heads of keys and values, for grouped-query attention. It must divide `num_heads`.
  option::Integer num_key_value_heads = {};
  operator Op() const;
};

struct Narrow {
  /// The axis to cut.
  option::Required<option::Integer> dim;
  /// The first index.
  option::Required<option::Integer> start;
  /// The length of the range.
  option::Required<option::Integer> length;
  operator Op() const;
};

struct Ne {
  operator Op() const;
};

struct Neg {
  operator Op() const;
};

struct NllLoss {
  /// The axis of the classes. Needed when there are more than two axes.
  option::Integer dim = {};
  /// How much each class counts: in their order, or as an object by their names, where those left
  /// out count 1.
  option::Numbers weight = {};
  /// A label whose rows do not count. Default: -100.
  option::Integer ignore_index = {};
  /// How the losses become one number. `none` keeps them all. Default: "mean".
  option::Text reduction = {};
  operator Op() const;
};

struct Normalize {
  /// The exponent of the norm. Default: 2.0.
  option::Number p = {};
  /// The axes that a vector lies along. Default: 1.
  option::Integers dim = {};
  /// The least norm to divide by. Default: 1e-12.
  option::Number eps = {};
  operator Op() const;
};

struct OneHot {
  /// The length of the new axis.
  option::Required<option::Integer> num_classes;
  operator Op() const;
};

struct Pad {
  /// The amounts before and after the last axis, then those of the axis before it, and so on. A
  /// negative one crops.
  option::Required<option::Integers> pad;
  /// What the padding holds. Default: "constant".
  option::Text mode = {};
  /// The padding of mode `constant`. Default: 0.0.
  option::Number value = {};
  operator Op() const;
};

struct PairwiseDistance {
  /// The exponent of the norm. Default: 2.0.
  option::Number p = {};
  /// Is added to each difference. Default: 1e-06.
  option::Number eps = {};
  /// Keep that axis, with length 1. Default: false.
  option::Boolean keepdim = {};
  operator Op() const;
};

struct Permute {
  /// The input's axes, in their new order.
  option::Required<option::Integers> dims;
  operator Op() const;
};

struct PixelShuffle {
  /// `r`.
  option::Required<option::Integer> upscale_factor;
  operator Op() const;
};

struct PixelUnshuffle {
  /// It must divide the height and the width.
  option::Required<option::Integer> downscale_factor;
  operator Op() const;
};

struct PoissonDeviance {
  /// How the losses become one number. `none` keeps them all. Default: "mean".
  option::Text reduction = {};
  operator Op() const;
};

struct PoissonNllLoss {
  /// If false, the input is the expected count itself. Default: true.
  option::Boolean log_input = {};
  /// Add Stirling's approximation of `log(target!)`. Default: false.
  option::Boolean full = {};
  /// Is added to an expected count before its logarithm. Default: 1e-08.
  option::Number eps = {};
  /// How the losses become one number. `none` keeps them all. Default: "mean".
  option::Text reduction = {};
  operator Op() const;
};

struct Pow {
  operator Op() const;
};

struct Prelu {
  /// 1, or the number of channels. Default: 1.
  option::Integer num_parameters = {};
  operator Op() const;
};

struct QuantileBins {
  /// For each feature. Default: 32.
  option::Integer bins = {};
  operator Op() const;
};

struct QuantileLoss {
  /// The share of the targets that should lie below each prediction.
  option::Required<option::Numbers> quantiles;
  /// How the losses become one number. `none` keeps them all. Default: "mean".
  option::Text reduction = {};
  operator Op() const;
};

struct Rand {
  /// The shape of the result.
  option::Required<option::Dims> size;
  operator Op() const;
};

struct RandLike {
  operator Op() const;
};

struct Randn {
  /// The shape of the result.
  option::Required<option::Dims> size;
  operator Op() const;
};

struct RandnLike {
  operator Op() const;
};

struct Relu {
  operator Op() const;
};

struct Relu6 {
  operator Op() const;
};

struct Remainder {
  operator Op() const;
};

struct Reshape {
  /// Lengths and names of dimensions. One may be -1, for what is left.
  option::Required<option::Dims> shape;
  operator Op() const;
};

struct RmsNorm {
  /// The last axes, to normalize together. The last alone if left out.
  option::Integers normalized_shape = {};
  /// Added to the variance. Default: 1.1920928955078125e-07.
  option::Number eps = {};
  /// Learn a `weight` for each element. Default: true.
  option::Boolean elementwise_affine = {};
  operator Op() const;
};

struct Rnn {
  /// The length of the state.
  option::Required<option::Integer> hidden_size;
  /// How many are stacked. Default: 1.
  option::Integer num_layers = {};
  /// Learn a bias to add. Default: true.
  option::Boolean bias = {};
  /// The dropout between two stacked layers. Default: 0.0.
  option::Number dropout = {};
  /// Also run backwards, and join the two results. Default: false.
  option::Boolean bidirectional = {};
  /// The activation. Default: "tanh".
  option::Text nonlinearity = {};
  operator Op() const;
};

struct Roll {
  /// The places to shift each of `dims` by.
  option::Required<option::Integers> shifts;
  /// The axes. The flattened input if left out.
  option::Integers dims = {};
  operator Op() const;
};

struct RotaryEmbedding {
  /// Takes the last axis as this many heads, side by side.
  option::Integer num_heads = {};
  /// transformers' `rope_theta`. Default: 10000.0.
  option::Number base = {};
  /// How many of a head's features turn; all if left out.
  option::Integer rotary_dim = {};
  /// A pair is two neighbours, as in GPT-J, and not one from each half. Default: false.
  option::Boolean interleaved = {};
  /// The axis of time. Default: -2.
  option::Integer dim = {};
  /// Divides the frequencies, to stretch them over a longer text. Default: 1.0.
  option::Number factor = {};
  /// With it, `factor` divides only the low frequencies, as in Llama 3.
  option::Integer original_max_position_embeddings = {};
  /// A pair with fewer turns than this in that length is slowed in full. Default: 1.0.
  option::Number low_freq_factor = {};
  /// A pair with more turns than this is not slowed. Default: 4.0.
  option::Number high_freq_factor = {};
  operator Op() const;
};

struct RotatePairs {
  /// A pair is two neighbours, and not one from each half. Default: false.
  option::Boolean interleaved = {};
  operator Op() const;
};

struct Round {
  operator Op() const;
};

struct ScaledDotProductAttention {
  /// The dropout of the attention weights. Default: 0.0.
  option::Number dropout_p = {};
  /// A position sees only itself and those before it. Default: false.
  option::Boolean is_causal = {};
  /// `1 / sqrt(width)` if left out.
  option::Number scale = {};
  /// Grouped-query attention: keys and values have fewer heads on the axis before time, and
  /// neighbouring queries' heads share one. Default: false.
  option::Boolean enable_gqa = {};
  operator Op() const;
};

struct ScatterAdd {
  /// The axis that the index runs along.
  option::Required<option::Integer> dim;
  operator Op() const;
};

struct Select {
  /// The axis.
  option::Required<option::Integer> dim;
  /// A negative one counts from the end.
  option::Required<option::Integer> index;
  operator Op() const;
};

struct Selu {
  operator Op() const;
};

struct Sigmoid {
  operator Op() const;
};

struct Sign {
  operator Op() const;
};

struct Silu {
  operator Op() const;
};

struct Sin {
  operator Op() const;
};

struct Sinh {
  operator Op() const;
};

struct Slice {
  /// The axis to cut. Default: 0.
  option::Integer dim = {};
  /// The first index. Default: 0.
  option::Integer start = {};
  /// One past the last index. The axis's end if left out.
  option::Integer end = {};
  /// The distance between two indices. Default: 1.
  option::Integer step = {};
  operator Op() const;
};

struct SmoothL1Loss {
  /// Where it turns linear. Default: 1.0.
  option::Number beta = {};
  /// How the losses become one number. `none` keeps them all. Default: "mean".
  option::Text reduction = {};
  operator Op() const;
};

struct Softmax {
  /// The axis that sums to 1.
  option::Required<option::Integer> dim;
  operator Op() const;
};

struct Softplus {
  /// The sharpness of the bend. Default: 1.0.
  option::Number beta = {};
  /// Where `beta * x` is above it, the result is `x`. Default: 20.0.
  option::Number threshold = {};
  operator Op() const;
};

struct Sort {
  /// The axis to sort along. Default: -1.
  option::Integer dim = {};
  /// Start from the largest. Default: false.
  option::Boolean descending = {};
  /// Has no effect: equal elements always keep their order.
  option::Boolean stable = {};
  operator Op() const;
};

struct Spectrogram {
  /// The samples in a frame. Default: 400.
  option::Integer n_fft = {};
  /// Those that the Hann window covers; by default all.
  option::Integer win_length = {};
  /// From one frame to the next; by default half of `win_length`.
  option::Integer hop_length = {};
  /// Zeros at both ends of the signal. Default: 0.
  option::Integer pad = {};
  /// The exponent of the magnitude. Default: 2.0.
  option::Number power = {};
  /// Scales the window to a sum of squares of 1. Default: false.
  option::Boolean normalized = {};
  /// Pads so that frame `t` has its centre at `t * hop_length`. Default: true.
  option::Boolean center = {};
  /// What that padding holds. Default: "reflect".
  option::Text pad_mode = {};
  operator Op() const;
};

struct Split {
  /// The length of every part, or a list of their lengths.
  option::Required<option::Integers> split_size_or_sections;
  /// The axis to cut. Default: 0.
  option::Integer dim = {};
  operator Op() const;
};

struct Sqrt {
  operator Op() const;
};

struct Squeeze {
  /// The axes to consider. All if left out.
  option::Integers dim = {};
  operator Op() const;
};

struct Stack {
  /// The place of the new axis. Default: 0.
  option::Integer dim = {};
  operator Op() const;
};

struct Sub {
  operator Op() const;
};

struct Sum {
  /// The axes to reduce. All if left out.
  option::Integers dim = {};
  /// Keep each reduced axis, with length 1. Default: false.
  option::Boolean keepdim = {};
  operator Op() const;
};

struct Tan {
  operator Op() const;
};

struct Tanh {
  operator Op() const;
};

struct Tile {
  /// The copies along each of the last axes.
  option::Required<option::Integers> dims;
  operator Op() const;
};

struct Topk {
  /// How many to take.
  option::Required<option::Integer> k;
  /// The axis to sort along. Default: -1.
  option::Integer dim = {};
  /// If false, take the smallest. Default: true.
  option::Boolean largest = {};
  /// Has no effect: they are always in order.
  option::Boolean sorted = {};
  operator Op() const;
};

struct Transpose {
  /// One axis.
  option::Required<option::Integer> dim0;
  /// The other.
  option::Required<option::Integer> dim1;
  operator Op() const;
};

struct Tril {
  /// The last one to keep: 0 is the main one, and 1 that above it. Default: 0.
  option::Integer diagonal = {};
  operator Op() const;
};

struct TripletMarginLoss {
  /// The lead that costs nothing. Default: 1.0.
  option::Number margin = {};
  /// The exponent of the norm. Default: 2.0.
  option::Number p = {};
  /// Is added to each difference. Default: 1e-06.
  option::Number eps = {};
  /// Measure the negative from the positive, if that is nearer. Default: false.
  option::Boolean swap = {};
  /// How the losses become one number. `none` keeps them all. Default: "mean".
  option::Text reduction = {};
  operator Op() const;
};

struct Triu {
  /// The last one to keep: 0 is the main one, and 1 that above it. Default: 0.
  option::Integer diagonal = {};
  operator Op() const;
};

struct Unfold {
  /// The height and width of a patch.
  option::Integers kernel_size = {};
  /// The distance between its taps. 1 if left out.
  option::Integers dilation = {};
  /// Zeros on each side. None if left out.
  option::Integers padding = {};
  /// The distance between patches. 1 if left out.
  option::Integers stride = {};
  /// The axis that a window slides along.
  option::Integer dimension = {};
  /// The length of a window.
  option::Integer size = {};
  /// The distance between windows.
  option::Integer step = {};
  operator Op() const;
};

struct Unsqueeze {
  /// The place of the new axis.
  option::Required<option::Integer> dim;
  operator Op() const;
};

struct Where {
  operator Op() const;
};

}  // namespace op

/// The absolute value.
Tensor abs(const Argument& input, CallSite site = CallSite::current());

/// Average pooling with the windows that give a stated size.
Tensor adaptive_avg_pool1d(const Argument& input, const op::AdaptiveAvgPool1d& options, CallSite site = CallSite::current());

/// Average pooling with the windows that give a stated size.
Tensor adaptive_avg_pool2d(const Argument& input, const op::AdaptiveAvgPool2d& options, CallSite site = CallSite::current());

/// Average pooling with the windows that give a stated size.
Tensor adaptive_avg_pool3d(const Argument& input, const op::AdaptiveAvgPool3d& options, CallSite site = CallSite::current());

/// Max pooling with the windows that give a stated size.
Tensor adaptive_max_pool1d(const Argument& input, const op::AdaptiveMaxPool1d& options, CallSite site = CallSite::current());

/// Max pooling with the windows that give a stated size.
Tensor adaptive_max_pool2d(const Argument& input, const op::AdaptiveMaxPool2d& options, CallSite site = CallSite::current());

/// Max pooling with the windows that give a stated size.
Tensor adaptive_max_pool3d(const Argument& input, const op::AdaptiveMaxPool3d& options, CallSite site = CallSite::current());

/// `input + other`.
Tensor add(const Argument& input, const Argument& other, CallSite site = CallSite::current());

/// The maximum over some axes, in float32.
Tensor amax(const Argument& input, const op::Amax& options = {}, CallSite site = CallSite::current());

/// The minimum over some axes, in float32.
Tensor amin(const Argument& input, const op::Amin& options = {}, CallSite site = CallSite::current());

/// A spectrogram in decibels. Values below 1e-10 count as that.
Tensor amplitude_to_db(const Argument& input, const op::AmplitudeToDb& options = {}, CallSite site = CallSite::current());

/// The first place of the maximum.
Tensor argmax(const Argument& input, const op::Argmax& options = {}, CallSite site = CallSite::current());

/// The first place of the minimum.
Tensor argmin(const Argument& input, const op::Argmin& options = {}, CallSite site = CallSite::current());

/// The `indices` of `sort`.
Tensor argsort(const Argument& input, const op::Argsort& options = {}, CallSite site = CallSite::current());

/// The inverse of `tanh`.
Tensor atanh(const Argument& input, CallSite site = CallSite::current());

/// The mean of each window of a channel.
Tensor avg_pool1d(const Argument& input, const op::AvgPool1d& options, CallSite site = CallSite::current());

/// The mean of each window of a channel.
Tensor avg_pool2d(const Argument& input, const op::AvgPool2d& options, CallSite site = CallSite::current());

/// The mean of each window of a channel.
Tensor avg_pool3d(const Argument& input, const op::AvgPool3d& options, CallSite site = CallSite::current());

/// Normalizes each channel of [batch, channels, ...]: in training by the batch's mean and variance,
/// and otherwise by `running_mean` and `running_var`.
Tensor batch_norm(const Argument& input, const op::BatchNorm& options = {}, CallSite site = CallSite::current());

/// The loss of yes-or-no questions, from probabilities.
Tensor binary_cross_entropy(const Argument& input, const Argument& target, const op::BinaryCrossEntropy& options = {}, CallSite site = CallSite::current());
Tensor binary_cross_entropy(const Argument& input, const Argument& target, const Argument& weight, const op::BinaryCrossEntropy& options = {}, CallSite site = CallSite::current());

/// The loss of yes-or-no questions, from logits. It is exact where a sigmoid saturates.
Tensor binary_cross_entropy_with_logits(const Argument& input, const Argument& target, const op::BinaryCrossEntropyWithLogits& options = {}, CallSite site = CallSite::current());
Tensor binary_cross_entropy_with_logits(const Argument& input, const Argument& target, const Argument& weight, const op::BinaryCrossEntropyWithLogits& options = {}, CallSite site = CallSite::current());

/// Converts to another type. Floats become integers by truncation.
Tensor cast(const Argument& input, const op::Cast& options, CallSite site = CallSite::current());

/// Rounds up.
Tensor ceil(const Argument& input, CallSite site = CallSite::current());

/// `split` into a number of parts of one length; the last may be shorter.
Tensors chunk(const Argument& input, const op::Chunk& options, CallSite site = CallSite::current());

/// Keeps each element between two bounds.
Tensor clamp(const Argument& input, const op::Clamp& options = {}, CallSite site = CallSite::current());

/// Joins its inputs along an axis.
Tensor concat(const Tensors& tensors, const op::Concat& options = {}, CallSite site = CallSite::current());

/// A convolution over [batch, channels, length]. Learns `weight` and `bias`.
Tensor conv1d(const Argument& input, const op::Conv1d& options, CallSite site = CallSite::current());

/// A convolution over [batch, channels, height, width]. Learns `weight` and `bias`.
Tensor conv2d(const Argument& input, const op::Conv2d& options, CallSite site = CallSite::current());

/// A convolution over three spatial axes. Learns `weight` and `bias`.
Tensor conv3d(const Argument& input, const op::Conv3d& options, CallSite site = CallSite::current());

/// The transpose of `conv1d`: its stride enlarges. Learns `weight` and `bias`.
Tensor conv_transpose1d(const Argument& input, const op::ConvTranspose1d& options, CallSite site = CallSite::current());

/// The transpose of `conv2d`: its stride enlarges. Learns `weight` and `bias`.
Tensor conv_transpose2d(const Argument& input, const op::ConvTranspose2d& options, CallSite site = CallSite::current());

/// The transpose of `conv3d`: its stride enlarges. Learns `weight` and `bias`.
Tensor conv_transpose3d(const Argument& input, const op::ConvTranspose3d& options, CallSite site = CallSite::current());

/// A convolution over one to three axes, whose weight and bias are inputs.
Tensor convolution(const Argument& input, const Argument& weight, const op::Convolution& options = {}, CallSite site = CallSite::current());
Tensor convolution(const Argument& input, const Argument& weight, const Argument& bias, const op::Convolution& options = {}, CallSite site = CallSite::current());

/// The cosine of an angle in radians.
Tensor cos(const Argument& input, CallSite site = CallSite::current());

/// The hyperbolic cosine.
Tensor cosh(const Argument& input, CallSite site = CallSite::current());

/// The cosine of the angle between each pair of vectors. The inputs broadcast, so [n, 1, d] and [1,
/// m, d] give all n by m pairs.
Tensor cosine_similarity(const Argument& x1, const Argument& x2, const op::CosineSimilarity& options = {}, CallSite site = CallSite::current());

/// The loss of classification, from logits. The target is int32 labels, or float32 probabilities
/// shaped like the logits. With weights, the mean is a weighted one. Over [batch, batch], with
/// labels from `arange`, it is the usual contrastive loss.
Tensor cross_entropy(const Argument& input, const Argument& target, const op::CrossEntropy& options = {}, CallSite site = CallSite::current());
Tensor cross_entropy(const Argument& input, const Argument& target, const Argument& sample_weight, const op::CrossEntropy& options = {}, CallSite site = CallSite::current());

/// Takes the likeliest class of each step of [batch, time, classes], merges repeats and drops
/// blanks. `labels` is int32 [batch, time], with -1 after each sample's last, and `lengths` counts
/// them.
/// Returns `labels` and `lengths`.
std::array<Tensor, 2> ctc_greedy_decode(const Argument& log_probs, const op::CtcGreedyDecode& options = {}, CallSite site = CallSite::current());
std::array<Tensor, 2> ctc_greedy_decode(const Argument& log_probs, const Argument& input_lengths, const op::CtcGreedyDecode& options = {}, CallSite site = CallSite::current());

/// The loss of transcribing, from `log_probs` [batch, time, classes] and int32 `targets` [batch,
/// labels]. The lengths are int32 [batch]. Without `target_lengths`, -100 fills up the targets. A
/// mean first divides each loss by its count of labels.
Tensor ctc_loss(const Argument& log_probs, const Argument& targets, const op::CtcLoss& options = {}, CallSite site = CallSite::current());
Tensor ctc_loss(const Argument& log_probs, const Argument& targets, const Argument& input_lengths, const op::CtcLoss& options = {}, CallSite site = CallSite::current());
Tensor ctc_loss(const Argument& log_probs, const Argument& targets, const Argument& input_lengths, const Argument& target_lengths, const op::CtcLoss& options = {}, CallSite site = CallSite::current());

/// The running product along an axis.
Tensor cumprod(const Argument& input, const op::Cumprod& options, CallSite site = CallSite::current());

/// The running sum along an axis. Integers stay exact.
Tensor cumsum(const Argument& input, const op::Cumsum& options, CallSite site = CallSite::current());

/// The same values, through which no gradient passes.
Tensor detach(const Argument& input, CallSite site = CallSite::current());

/// `input / other`, in float32.
Tensor div(const Argument& input, const Argument& other, CallSite site = CallSite::current());

/// `dropout` of whole samples. On a residual branch, it is stochastic depth.
Tensor drop_path(const Argument& input, const op::DropPath& options = {}, CallSite site = CallSite::current());

/// In training, zeroes elements at random and scales the rest by `1 / (1 - p)`.
Tensor dropout(const Argument& input, const op::Dropout& options = {}, CallSite site = CallSite::current());

/// `dropout` of whole channels.
Tensor dropout1d(const Argument& input, const op::Dropout1d& options = {}, CallSite site = CallSite::current());

/// `dropout` of whole channels.
Tensor dropout2d(const Argument& input, const op::Dropout2d& options = {}, CallSite site = CallSite::current());

/// `dropout` of whole channels.
Tensor dropout3d(const Argument& input, const op::Dropout3d& options = {}, CallSite site = CallSite::current());

/// Multiplies its operands, and sums over the axes whose letters the result lacks. An axis of
/// length 1 broadcasts, and a letter twice in one term takes a diagonal.
Tensor einsum(const Tensors& operands, const op::Einsum& options, CallSite site = CallSite::current());

/// `x` above 0, and `alpha * (exp(x) - 1)` below.
Tensor elu(const Argument& input, const op::Elu& options = {}, CallSite site = CallSite::current());

/// The row of the learned table `weight` that each integer names.
Tensor embedding(const Argument& input, const op::Embedding& options, CallSite site = CallSite::current());

/// The mean of the members of an ensemble, which lie along axis 1. In training, a loss that reads
/// it is the mean of the members' own losses, so that each learns by itself.
Tensor ensemble_mean(const Argument& input, const op::EnsembleMean& options = {}, CallSite site = CallSite::current());

/// `input == other`.
Tensor eq(const Argument& input, const Argument& other, CallSite site = CallSite::current());

/// The error function.
Tensor erf(const Argument& input, CallSite site = CallSite::current());

/// e to the power of the input.
Tensor exp(const Argument& input, CallSite site = CallSite::current());

/// Repeats axes of length 1, and adds axes in front.
Tensor expand(const Argument& input, const op::Expand& options, CallSite site = CallSite::current());

/// `exp(input) - 1`, accurate near 0.
Tensor expm1(const Argument& input, CallSite site = CallSite::current());

/// Merges a run of axes into one: by default, all but the batch.
Tensor flatten(const Argument& input, const op::Flatten& options = {}, CallSite site = CallSite::current());

/// Reverses some axes.
Tensor flip(const Argument& input, const op::Flip& options, CallSite site = CallSite::current());

/// Rounds down.
Tensor floor(const Argument& input, CallSite site = CallSite::current());

/// `input / other` of integers, rounded down.
Tensor floor_divide(const Argument& input, const Argument& other, CallSite site = CallSite::current());

/// Multiplies each channel of [batch, channels, ...] by a learned `weight`, from 1. Under a group's
/// `lasso`, it closes on features that do not help.
Tensor gate(const Argument& input, CallSite site = CallSite::current());

/// For each element of `index`, the input's element at that place along `dim`.
Tensor gather(const Argument& input, const Argument& index, const op::Gather& options, CallSite site = CallSite::current());

/// The loss of a predicted mean and variance, `(log(var) + (input - target)^2 / var) / 2`. `var`
/// has the input's shape, or one number for each sample or for all. It must not be negative, so end
/// it with `softplus` or `exp`.
Tensor gaussian_nll_loss(const Argument& input, const Argument& target, const Argument& var, const op::GaussianNllLoss& options = {}, CallSite site = CallSite::current());

/// In training, adds `std * scale * noise` from a standard normal distribution. On a mean and a
/// deviation, it samples a variational autoencoder's code.
Tensor gaussian_noise(const Argument& input, const op::GaussianNoise& options = {}, CallSite site = CallSite::current());
Tensor gaussian_noise(const Argument& input, const Argument& scale, const op::GaussianNoise& options = {}, CallSite site = CallSite::current());

/// `input >= other`.
Tensor ge(const Argument& input, const Argument& other, CallSite site = CallSite::current());

/// `x * P(X <= x)` for a standard normal X.
Tensor gelu(const Argument& input, const op::Gelu& options = {}, CallSite site = CallSite::current());

/// `a * sigmoid(b)`, where `a` and `b` are the halves of an axis.
Tensor glu(const Argument& input, const op::Glu& options = {}, CallSite site = CallSite::current());

/// Normalizes each group of channels of each sample of [batch, channels, ...].
Tensor group_norm(const Argument& input, const op::GroupNorm& options, CallSite site = CallSite::current());

/// A gated recurrent unit over [batch, time, features]. Its states are [layers * directions, batch,
/// hidden_size]. With int32 `lengths` [batch] as the last input, each sample stops at its own end,
/// as in a packed sequence, and its later outputs are 0.
/// Returns `output` and `h_n`.
std::array<Tensor, 2> gru(const Argument& input, const op::Gru& options, CallSite site = CallSite::current());
std::array<Tensor, 2> gru(const Argument& input, const Argument& h_0, const op::Gru& options, CallSite site = CallSite::current());
std::array<Tensor, 2> gru(const Argument& input, const Argument& h_0, const Argument& lengths, const op::Gru& options, CallSite site = CallSite::current());

/// `input > other`.
Tensor gt(const Argument& input, const Argument& other, CallSite site = CallSite::current());

/// `relu6(x + 3) / 6`.
Tensor hardsigmoid(const Argument& input, CallSite site = CallSite::current());

/// `x * hardsigmoid(x)`.
Tensor hardswish(const Argument& input, CallSite site = CallSite::current());

/// Half the squared error up to `delta`, and linear beyond it.
Tensor huber_loss(const Argument& input, const Argument& target, const op::HuberLoss& options = {}, CallSite site = CallSite::current());
Tensor huber_loss(const Argument& input, const Argument& target, const Argument& weight, const op::HuberLoss& options = {}, CallSite site = CallSite::current());

/// Its input, under another name.
Tensor identity(const Argument& input, CallSite site = CallSite::current());

/// The input, with each slice of `source` along `dim` added at the place that a vector of indices
/// names. The sums have one order at any number of threads.
Tensor index_add(const Argument& input, const Argument& index, const Argument& source, const op::IndexAdd& options, CallSite site = CallSite::current());

/// The places of one axis that a vector of indices names.
Tensor index_select(const Argument& input, const Argument& index, const op::IndexSelect& options, CallSite site = CallSite::current());

/// Normalizes each channel of each sample of [batch, channels, spatial...].
Tensor instance_norm(const Argument& input, const op::InstanceNorm& options = {}, CallSite site = CallSite::current());

/// Resizes the spatial axes of [batch, channels, ...].
Tensor interpolate(const Argument& input, const op::Interpolate& options = {}, CallSite site = CallSite::current());

/// The Kullback-Leibler divergence of the target from the input's log-probabilities.
Tensor kl_div(const Argument& input, const Argument& target, const op::KlDiv& options = {}, CallSite site = CallSite::current());

/// The absolute error.
Tensor l1_loss(const Argument& input, const Argument& target, const op::L1Loss& options = {}, CallSite site = CallSite::current());
Tensor l1_loss(const Argument& input, const Argument& target, const Argument& weight, const op::L1Loss& options = {}, CallSite site = CallSite::current());

/// Gives each row a mean of 0 and a variance of 1, then scales and shifts it.
Tensor layer_norm(const Argument& input, const op::LayerNorm& options = {}, CallSite site = CallSite::current());

/// `input <= other`.
Tensor le(const Argument& input, const Argument& other, CallSite site = CallSite::current());

/// `x` above 0, and `negative_slope * x` below.
Tensor leaky_relu(const Argument& input, const op::LeakyRelu& options = {}, CallSite site = CallSite::current());

/// A fully connected layer over the last axis. Learns `weight` and `bias`.
Tensor linear(const Argument& input, const op::Linear& options, CallSite site = CallSite::current());

/// `x / (k + alpha * mean(x^2))^beta`, with the mean over neighbouring channels.
Tensor local_response_norm(const Argument& input, const op::LocalResponseNorm& options, CallSite site = CallSite::current());

/// The natural logarithm.
Tensor log(const Argument& input, CallSite site = CallSite::current());

/// `log(1 + input)`, accurate near 0.
Tensor log1p(const Argument& input, CallSite site = CallSite::current());

/// The logarithm of `softmax`, without its overflow.
Tensor log_softmax(const Argument& input, const op::LogSoftmax& options, CallSite site = CallSite::current());

/// Whether both are true.
Tensor logical_and(const Argument& input, const Argument& other, CallSite site = CallSite::current());

/// Whether the input is false or 0.
Tensor logical_not(const Argument& input, CallSite site = CallSite::current());

/// Whether either is true.
Tensor logical_or(const Argument& input, const Argument& other, CallSite site = CallSite::current());

/// `log(sum(exp(x)))` over some axes, without its overflow.
Tensor logsumexp(const Argument& input, const op::Logsumexp& options = {}, CallSite site = CallSite::current());

/// A long short-term memory over [batch, time, features]. Its states are [layers * directions,
/// batch, hidden_size]. With int32 `lengths` [batch] as the last input, each sample stops at its
/// own end, as in a packed sequence, and its later outputs are 0.
/// Returns `output`, `h_n` and `c_n`.
std::array<Tensor, 3> lstm(const Argument& input, const op::Lstm& options, CallSite site = CallSite::current());
std::array<Tensor, 3> lstm(const Argument& input, const Argument& h_0, const op::Lstm& options, CallSite site = CallSite::current());
std::array<Tensor, 3> lstm(const Argument& input, const Argument& h_0, const Argument& c_0, const op::Lstm& options, CallSite site = CallSite::current());
std::array<Tensor, 3> lstm(const Argument& input, const Argument& h_0, const Argument& c_0, const Argument& lengths, const op::Lstm& options, CallSite site = CallSite::current());

/// `input < other`.
Tensor lt(const Argument& input, const Argument& other, CallSite site = CallSite::current());

/// The matrix product over the last two axes. The axes before those broadcast.
Tensor matmul(const Argument& input, const Argument& other, CallSite site = CallSite::current());

/// The maximum of each window of a channel.
Tensor max_pool1d(const Argument& input, const op::MaxPool1d& options, CallSite site = CallSite::current());

/// The maximum of each window of a channel.
Tensor max_pool2d(const Argument& input, const op::MaxPool2d& options, CallSite site = CallSite::current());

/// The maximum of each window of a channel.
Tensor max_pool3d(const Argument& input, const op::MaxPool3d& options, CallSite site = CallSite::current());

/// The larger of each pair.
Tensor maximum(const Argument& input, const Argument& other, CallSite site = CallSite::current());

/// The mean over some axes, in float32.
Tensor mean(const Argument& input, const op::Mean& options = {}, CallSite site = CallSite::current());

/// A `spectrogram` in bands of the mel scale: [..., time] becomes [..., n_mels, frames].
Tensor mel_spectrogram(const Argument& input, const op::MelSpectrogram& options = {}, CallSite site = CallSite::current());

/// The smaller of each pair.
Tensor minimum(const Argument& input, const Argument& other, CallSite site = CallSite::current());

/// `x * tanh(softplus(x))`.
Tensor mish(const Argument& input, CallSite site = CallSite::current());

/// The squared error.
Tensor mse_loss(const Argument& input, const Argument& target, const op::MseLoss& options = {}, CallSite site = CallSite::current());
Tensor mse_loss(const Argument& input, const Argument& target, const Argument& weight, const op::MseLoss& options = {}, CallSite site = CallSite::current());

/// `input * other`.
Tensor mul(const Argument& input, const Argument& other, CallSite site = CallSite::current());

/// Attention over [batch, time, features], with learned projections. The key defaults to the query,
/// and the value to the key. A bool mask is true where a key is hidden; a float one is added to the
/// scores. `attn_mask` [queries, keys] may be the only mask.
Tensor multihead_attention(const Argument& query, const op::MultiheadAttention& options, CallSite site = CallSite::current());
Tensor multihead_attention(const Argument& query, const Argument& key, const op::MultiheadAttention& options, CallSite site = CallSite::current());
Tensor multihead_attention(const Argument& query, const Argument& key, const Argument& value, const op::MultiheadAttention& options, CallSite site = CallSite::current());
Tensor multihead_attention(const Argument& query, const Argument& key, const Argument& value, const Argument& key_padding_mask, const op::MultiheadAttention& options, CallSite site = CallSite::current());
Tensor multihead_attention(const Argument& query, const Argument& key, const Argument& value, const Argument& key_padding_mask, const Argument& attn_mask, const op::MultiheadAttention& options, CallSite site = CallSite::current());

/// A range of one axis, which must lie within it.
Tensor narrow(const Argument& input, const op::Narrow& options, CallSite site = CallSite::current());

/// `input != other`.
Tensor ne(const Argument& input, const Argument& other, CallSite site = CallSite::current());

/// `-input`.
Tensor neg(const Argument& input, CallSite site = CallSite::current());

/// The loss of classification, from log-probabilities and int32 labels.
Tensor nll_loss(const Argument& input, const Argument& target, const op::NllLoss& options = {}, CallSite site = CallSite::current());
Tensor nll_loss(const Argument& input, const Argument& target, const Argument& sample_weight, const op::NllLoss& options = {}, CallSite site = CallSite::current());

/// Divides each vector by its norm, or by `eps` if that is more.
Tensor normalize(const Argument& input, const op::Normalize& options = {}, CallSite site = CallSite::current());

/// Adds a last axis that is 1 at the place that each integer names, and 0 elsewhere. The result is
/// int32.
Tensor one_hot(const Argument& input, const op::OneHot& options, CallSite site = CallSite::current());

/// Lengthens axes at their ends.
Tensor pad(const Argument& input, const op::Pad& options, CallSite site = CallSite::current());

/// The norm of `x1 - x2 + eps` along the last axis.
Tensor pairwise_distance(const Argument& x1, const Argument& x2, const op::PairwiseDistance& options = {}, CallSite site = CallSite::current());

/// Reorders the axes.
Tensor permute(const Argument& input, const op::Permute& options, CallSite site = CallSite::current());

/// Turns [..., channels * r * r, height, width] into [..., channels, height * r, width * r].
Tensor pixel_shuffle(const Argument& input, const op::PixelShuffle& options, CallSite site = CallSite::current());

/// Undoes `pixel_shuffle`.
Tensor pixel_unshuffle(const Argument& input, const op::PixelUnshuffle& options, CallSite site = CallSite::current());

/// The loss of counts and of skewed amounts, as scikit-learn's `mean_poisson_deviance`. The input
/// is the expected value, which must be positive, and no target may be negative.
Tensor poisson_deviance(const Argument& input, const Argument& target, const op::PoissonDeviance& options = {}, CallSite site = CallSite::current());
Tensor poisson_deviance(const Argument& input, const Argument& target, const Argument& weight, const op::PoissonDeviance& options = {}, CallSite site = CallSite::current());

/// The loss of counts, `exp(input) - target * input`, where the input is the logarithm of the
/// expected count. No target may be negative.
Tensor poisson_nll_loss(const Argument& input, const Argument& target, const op::PoissonNllLoss& options = {}, CallSite site = CallSite::current());

/// `input` to the power `other`, in float32.
Tensor pow(const Argument& input, const Argument& other, CallSite site = CallSite::current());

/// `leaky_relu` with the learned slope `weight`, from 0.25.
Tensor prelu(const Argument& input, const op::Prelu& options = {}, CallSite site = CallSite::current());

/// Encodes each feature of an input [batch, features] as `bins` values, which rise from 0 to 1 one
/// after another as it crosses its `edges`. Training first fits those to the quantiles of its rows.
/// `clamped` is the input, kept within the `range` of all rows that it has been trained on.
/// Returns `output` and `clamped`.
std::array<Tensor, 2> quantile_bins(const Argument& input, const op::QuantileBins& options = {}, CallSite site = CallSite::current());

/// The pinball loss, as scikit-learn's `mean_pinball_loss`. With several quantiles, the input's
/// last axis has a prediction for each, the target lacks that axis, and an element's loss is the
/// mean of theirs.
Tensor quantile_loss(const Argument& input, const Argument& target, const op::QuantileLoss& options, CallSite site = CallSite::current());
Tensor quantile_loss(const Argument& input, const Argument& target, const Argument& weight, const op::QuantileLoss& options, CallSite site = CallSite::current());

/// `rand` in the shape of the input.
Tensor rand_like(const Argument& input, CallSite site = CallSite::current());

/// `randn` in the shape of the input.
Tensor randn_like(const Argument& input, CallSite site = CallSite::current());

/// `max(x, 0)`.
Tensor relu(const Argument& input, CallSite site = CallSite::current());

/// `min(max(x, 0), 6)`.
Tensor relu6(const Argument& input, CallSite site = CallSite::current());

/// What `floor_divide` leaves over. It has the sign of `other`.
Tensor remainder(const Argument& input, const Argument& other, CallSite site = CallSite::current());

/// The same elements, in row-major order, under another shape.
Tensor reshape(const Argument& input, const op::Reshape& options, CallSite site = CallSite::current());

/// Divides each row by its root mean square, then scales it.
Tensor rms_norm(const Argument& input, const op::RmsNorm& options = {}, CallSite site = CallSite::current());

/// An Elman network over [batch, time, features]. Its states are [layers * directions, batch,
/// hidden_size]. With int32 `lengths` [batch] as the last input, each sample stops at its own end,
/// as in a packed sequence, and its later outputs are 0.
/// Returns `output` and `h_n`.
std::array<Tensor, 2> rnn(const Argument& input, const op::Rnn& options, CallSite site = CallSite::current());
std::array<Tensor, 2> rnn(const Argument& input, const Argument& h_0, const op::Rnn& options, CallSite site = CallSite::current());
std::array<Tensor, 2> rnn(const Argument& input, const Argument& h_0, const Argument& lengths, const op::Rnn& options, CallSite site = CallSite::current());

/// Shifts some axes towards their ends. What leaves an end comes back at the start.
Tensor roll(const Argument& input, const op::Roll& options, CallSite site = CallSite::current());

/// Rotary positions (RoPE) for queries and keys [..., time, width], as in transformers. Pair i of a
/// head turns by `position / base ^ (2 * i / rotary_dim)`. `positions` is [time] or [batch, time],
/// and by default counts from 0.
Tensor rotary_embedding(const Argument& input, const op::RotaryEmbedding& options = {}, CallSite site = CallSite::current());
Tensor rotary_embedding(const Argument& input, const Argument& positions, const op::RotaryEmbedding& options = {}, CallSite site = CallSite::current());

/// Turns pairs of the last axis by given angles, as `rotary_embedding` does by its own. `cos` and
/// `sin` are [..., pairs], and broadcast along the other axes. Elements beyond those pairs stay as
/// they are.
Tensor rotate_pairs(const Argument& input, const Argument& cos, const Argument& sin, const op::RotatePairs& options = {}, CallSite site = CallSite::current());

/// Rounds to the nearest whole number, and a half to the even one.
Tensor round(const Argument& input, CallSite site = CallSite::current());

/// `softmax(scale * query . key + mask) . value` over [..., time, width]. A bool mask is true where
/// a key takes part.
Tensor scaled_dot_product_attention(const Argument& query, const Argument& key, const Argument& value, const op::ScaledDotProductAttention& options = {}, CallSite site = CallSite::current());
Tensor scaled_dot_product_attention(const Argument& query, const Argument& key, const Argument& value, const Argument& attn_mask, const op::ScaledDotProductAttention& options = {}, CallSite site = CallSite::current());

/// The input, with each element of `src` added at the place along `dim` that its element of `index`
/// names. The sums have one order at any number of threads.
Tensor scatter_add(const Argument& input, const Argument& index, const Argument& src, const op::ScatterAdd& options, CallSite site = CallSite::current());

/// One index of an axis, without that axis.
Tensor select(const Argument& input, const op::Select& options, CallSite site = CallSite::current());

/// `1.0507 * elu(x)`, with an `alpha` of 1.6733.
Tensor selu(const Argument& input, CallSite site = CallSite::current());

/// `1 / (1 + exp(-x))`.
Tensor sigmoid(const Argument& input, CallSite site = CallSite::current());

/// -1, 0 or 1.
Tensor sign(const Argument& input, CallSite site = CallSite::current());

/// `x * sigmoid(x)`.
Tensor silu(const Argument& input, CallSite site = CallSite::current());

/// The sine of an angle in radians.
Tensor sin(const Argument& input, CallSite site = CallSite::current());

/// The hyperbolic sine.
Tensor sinh(const Argument& input, CallSite site = CallSite::current());

/// A range of one axis, as Python's `start:end:step`.
Tensor slice(const Argument& input, const op::Slice& options = {}, CallSite site = CallSite::current());

/// `huber_loss` divided by its threshold, so that its slope ends at 1.
Tensor smooth_l1_loss(const Argument& input, const Argument& target, const op::SmoothL1Loss& options = {}, CallSite site = CallSite::current());

/// `exp(x) / sum(exp(x))` along an axis.
Tensor softmax(const Argument& input, const op::Softmax& options, CallSite site = CallSite::current());

/// `log(1 + exp(beta * x)) / beta`.
Tensor softplus(const Argument& input, const op::Softplus& options = {}, CallSite site = CallSite::current());

/// The elements of an axis in order, and the places that they came from. NaN is the largest.
/// Returns `values` and `indices`.
std::array<Tensor, 2> sort(const Argument& input, const op::Sort& options = {}, CallSite site = CallSite::current());

/// The power at each frequency in each frame: [..., time] becomes [..., n_fft / 2 + 1, frames].
Tensor spectrogram(const Argument& input, const op::Spectrogram& options = {}, CallSite site = CallSite::current());

/// Cuts an axis into parts, which are `name:0`, `name:1` and so on.
Tensors split(const Argument& input, const op::Split& options, CallSite site = CallSite::current());

/// The square root.
Tensor sqrt(const Argument& input, CallSite site = CallSite::current());

/// Removes axes of length 1. A named dimension always stays.
Tensor squeeze(const Argument& input, const op::Squeeze& options = {}, CallSite site = CallSite::current());

/// Joins inputs of one shape along a new axis.
Tensor stack(const Tensors& tensors, const op::Stack& options = {}, CallSite site = CallSite::current());

/// `input - other`.
Tensor sub(const Argument& input, const Argument& other, CallSite site = CallSite::current());

/// The sum over some axes, in float32.
Tensor sum(const Argument& input, const op::Sum& options = {}, CallSite site = CallSite::current());

/// The tangent of an angle in radians.
Tensor tan(const Argument& input, CallSite site = CallSite::current());

/// The hyperbolic tangent.
Tensor tanh(const Argument& input, CallSite site = CallSite::current());

/// Repeats the whole input along its axes.
Tensor tile(const Argument& input, const op::Tile& options, CallSite site = CallSite::current());

/// The `k` largest elements of an axis in order, and their places. Of equal elements the first
/// wins, and NaN is the largest.
/// Returns `values` and `indices`.
std::array<Tensor, 2> topk(const Argument& input, const op::Topk& options, CallSite site = CallSite::current());

/// Swaps two axes.
Tensor transpose(const Argument& input, const op::Transpose& options, CallSite site = CallSite::current());

/// Zeroes each matrix above a diagonal.
Tensor tril(const Argument& input, const op::Tril& options = {}, CallSite site = CallSite::current());

/// By how much the anchor fails to be nearer to `positive` than to `negative` by `margin`, in
/// `pairwise_distance`.
Tensor triplet_margin_loss(const Argument& anchor, const Argument& positive, const Argument& negative, const op::TripletMarginLoss& options = {}, CallSite site = CallSite::current());

/// Zeroes each matrix below a diagonal.
Tensor triu(const Argument& input, const op::Triu& options = {}, CallSite site = CallSite::current());

/// With `kernel_size`, the patches of [batch, channels, height, width] as [batch, channels * taps,
/// patches], as `torch.nn.functional.unfold` gives them. With `dimension`, `size` and `step`, the
/// windows along one axis, whose elements become a new last axis, as in `Tensor.unfold`.
Tensor unfold(const Argument& input, const op::Unfold& options = {}, CallSite site = CallSite::current());

/// Adds an axis of length 1.
Tensor unsqueeze(const Argument& input, const op::Unsqueeze& options, CallSite site = CallSite::current());

/// `input` where the condition holds, and `other` elsewhere.
Tensor where(const Argument& condition, const Argument& input, const Argument& other, CallSite site = CallSite::current());

}  // namespace dagweft

// Written by `./dev generate` from the definitions in ir/.
// clang-format off
#pragma once

#include <optional>

#include <dagweft/ir/attribute_view.hpp>

// The attributes of each graph op, read as in `attr::Slice(node).start()`.
namespace dagweft::attr {

enum class AdjustLrFn { original, match_rms_adamw, spectral_unclamped };
enum class Cell { tanh, relu, gru, lstm };
enum class Nonlinearity { tanh, relu };
enum class Reduction { sum, max, moments };
enum class Role { parameter, buffer, optimizer };

struct Input : AttributeView {
  using AttributeView::AttributeView;
  const std::string& name() const { return get("name").text(); }
  /// Of the result.
  Shape shape() const { return shape_from_json(get("shape")); }
  /// Of the result.
  DType dtype() const { return parse_dtype(get("dtype").text()); }
};

struct Variable : AttributeView {
  using AttributeView::AttributeView;
  /// Its path, such as `stem.weight`.
  const std::string& name() const { return get("name").text(); }
  Role role() const { return Role(index_among(get("role"), {"parameter", "buffer", "optimizer"})); }
  bool trainable() const { return get("trainable").boolean(); }
  /// Its initializer. Without one, only a weights file can fill it.
  const Json& init() const { return get("init"); }
  /// Of the result.
  Shape shape() const { return shape_from_json(get("shape")); }
  /// Of the result.
  DType dtype() const { return parse_dtype(get("dtype").text()); }
};

struct Full : AttributeView {
  using AttributeView::AttributeView;
  double value() const { return get("value").number(); }
  /// Two lengths, if `value` is their ratio times `factor`.
  std::optional<Shape> ratio() const { return get("ratio").is_null() ? std::nullopt : std::optional(shape_from_json(get("ratio"))); }
  std::optional<double> factor() const { return get("factor").is_null() ? std::nullopt : std::optional(get("factor").number()); }
  /// Of the result.
  Shape shape() const { return shape_from_json(get("shape")); }
  /// Of the result.
  DType dtype() const { return parse_dtype(get("dtype").text()); }
};

struct RandomUniform : AttributeView {
  using AttributeView::AttributeView;
  /// Of the result.
  Shape shape() const { return shape_from_json(get("shape")); }
  int64_t key() const { return get("key").integer(); }
  /// The place of the first element.
  int64_t first() const { return get("first").integer(); }
};

struct RowDraws : AttributeView {
  using AttributeView::AttributeView;
  /// Of the result.
  Shape shape() const { return shape_from_json(get("shape")); }
  int64_t key() const { return get("key").integer(); }
};

struct Cast : AttributeView {
  using AttributeView::AttributeView;
  /// The type to convert to.
  DType dtype() const { return parse_dtype(get("dtype").text()); }
};

struct Reshape : AttributeView {
  using AttributeView::AttributeView;
  /// Of the result.
  Shape shape() const { return shape_from_json(get("shape")); }
};

struct Expand : AttributeView {
  using AttributeView::AttributeView;
  /// Of the result.
  Shape shape() const { return shape_from_json(get("shape")); }
};

struct Permute : AttributeView {
  using AttributeView::AttributeView;
  /// The input's axes, in their new order.
  Sizes dims() const { return get("dims").integers(); }
};

struct Slice : AttributeView {
  using AttributeView::AttributeView;
  int64_t dim() const { return get("dim").integer(); }
  Dim start() const { return dim_from_json(get("start")); }
  Dim end() const { return dim_from_json(get("end")); }
  int64_t step() const { return get("step").integer(); }
};

struct SliceBackward : AttributeView {
  using AttributeView::AttributeView;
  int64_t dim() const { return get("dim").integer(); }
  Dim start() const { return dim_from_json(get("start")); }
  Dim end() const { return dim_from_json(get("end")); }
  int64_t step() const { return get("step").integer(); }
  /// Of the result.
  Shape shape() const { return shape_from_json(get("shape")); }
};

struct Concat : AttributeView {
  using AttributeView::AttributeView;
  /// The axis to join along.
  int64_t dim() const { return get("dim").integer(); }
};

struct Pad : AttributeView {
  using AttributeView::AttributeView;
  /// The axes, counted from the front.
  Sizes dims() const { return get("dims").integers(); }
  /// Before and after each.
  Sizes amounts() const { return get("amounts").integers(); }
  double value() const { return get("value").number(); }
};

struct Flip : AttributeView {
  using AttributeView::AttributeView;
  /// The axes, counted from the front.
  Sizes dims() const { return get("dims").integers(); }
};

struct Roll : AttributeView {
  using AttributeView::AttributeView;
  /// The axes, counted from the front.
  Sizes dims() const { return get("dims").integers(); }
  /// Towards the end of each.
  Sizes shifts() const { return get("shifts").integers(); }
};

struct Lookup : AttributeView {
  using AttributeView::AttributeView;
  /// Gets no gradient.
  int64_t frozen_row() const { return get("frozen_row").integer(); }
  /// The update takes the gradient row by row.
  bool sparse() const { return get("sparse").boolean(); }
};

struct LookupBackward : AttributeView {
  using AttributeView::AttributeView;
  /// Of the result.
  Shape shape() const { return shape_from_json(get("shape")); }
  /// Gets no gradient.
  int64_t frozen_row() const { return get("frozen_row").integer(); }
  /// The update takes the gradient row by row.
  bool sparse() const { return get("sparse").boolean(); }
};

struct Gather : AttributeView {
  using AttributeView::AttributeView;
  /// The axis that the index runs along.
  int64_t dim() const { return get("dim").integer(); }
};

struct GatherBackward : AttributeView {
  using AttributeView::AttributeView;
  /// Of the result.
  Shape shape() const { return shape_from_json(get("shape")); }
  /// The axis that the index runs along.
  int64_t dim() const { return get("dim").integer(); }
};

struct Argsort : AttributeView {
  using AttributeView::AttributeView;
  /// Counted from the front.
  int64_t dim() const { return get("dim").integer(); }
  bool descending() const { return get("descending").boolean(); }
  /// How many.
  Dim count() const { return dim_from_json(get("count")); }
};

struct Coalesce : AttributeView {
  using AttributeView::AttributeView;
  /// The table's rows. Other indices are skipped.
  int64_t count() const { return get("count").integer(); }
  /// No more rows than this can differ.
  int64_t slots() const { return get("slots").integer(); }
};

struct Sum : AttributeView {
  using AttributeView::AttributeView;
  /// All axes if left out.
  std::optional<Sizes> dim() const { return get("dim").is_null() ? std::nullopt : std::optional(get("dim").integers()); }
  bool keepdim() const { return get("keepdim").boolean(); }
};

struct Amax : AttributeView {
  using AttributeView::AttributeView;
  /// All axes if left out.
  std::optional<Sizes> dim() const { return get("dim").is_null() ? std::nullopt : std::optional(get("dim").integers()); }
  bool keepdim() const { return get("keepdim").boolean(); }
};

struct Argmax : AttributeView {
  using AttributeView::AttributeView;
  int64_t dim() const { return get("dim").integer(); }
  bool keepdim() const { return get("keepdim").boolean(); }
};

struct Cumsum : AttributeView {
  using AttributeView::AttributeView;
  /// Counted from the front.
  int64_t dim() const { return get("dim").integer(); }
  /// Start from the end.
  bool reverse() const { return get("reverse").boolean(); }
};

struct Dense : AttributeView {
  using AttributeView::AttributeView;
  /// The matrix is [n, k].
  bool transposed() const { return get("transposed").boolean(); }
};

struct BatchedMatmul : AttributeView {
  using AttributeView::AttributeView;
  bool transpose_a() const { return get("transpose_a").boolean(); }
  bool transpose_b() const { return get("transpose_b").boolean(); }
};

struct Convolution : AttributeView {
  using AttributeView::AttributeView;
  /// One for each spatial axis, as are the next three.
  Sizes stride() const { return get("stride").integers(); }
  /// Zeros before the first index.
  Sizes padding() const { return get("padding").integers(); }
  /// Zeros after the last.
  Sizes padding_end() const { return get("padding_end").integers(); }
  /// From 1.
  Sizes dilation() const { return get("dilation").integers(); }
  int64_t groups() const { return get("groups").integer(); }
};

struct ConvolutionInputGrad : AttributeView {
  using AttributeView::AttributeView;
  /// One for each spatial axis, as are the next three.
  Sizes stride() const { return get("stride").integers(); }
  /// Zeros before the first index.
  Sizes padding() const { return get("padding").integers(); }
  /// Zeros after the last.
  Sizes padding_end() const { return get("padding_end").integers(); }
  /// From 1.
  Sizes dilation() const { return get("dilation").integers(); }
  int64_t groups() const { return get("groups").integer(); }
  /// Of the result.
  Shape shape() const { return shape_from_json(get("shape")); }
};

struct ConvolutionWeightGrad : AttributeView {
  using AttributeView::AttributeView;
  /// One for each spatial axis, as are the next three.
  Sizes stride() const { return get("stride").integers(); }
  /// Zeros before the first index.
  Sizes padding() const { return get("padding").integers(); }
  /// Zeros after the last.
  Sizes padding_end() const { return get("padding_end").integers(); }
  /// From 1.
  Sizes dilation() const { return get("dilation").integers(); }
  int64_t groups() const { return get("groups").integer(); }
  /// Of the result.
  Shape shape() const { return shape_from_json(get("shape")); }
};

struct Resample : AttributeView {
  using AttributeView::AttributeView;
  int64_t dim() const { return get("dim").integer(); }
  /// A window rule for each axis.
  const Json& windows() const { return get("windows"); }
  bool transposed() const { return get("transposed").boolean(); }
  /// Of the result.
  Shape shape() const { return shape_from_json(get("shape")); }
};

struct WindowMax : AttributeView {
  using AttributeView::AttributeView;
  /// A window rule for each axis.
  const Json& windows() const { return get("windows"); }
  /// Of the result.
  Shape shape() const { return shape_from_json(get("shape")); }
};

struct WindowMaxBackward : AttributeView {
  using AttributeView::AttributeView;
  /// A window rule for each axis.
  const Json& windows() const { return get("windows"); }
  /// Of the result.
  Shape shape() const { return shape_from_json(get("shape")); }
};

struct BatchNorm : AttributeView {
  using AttributeView::AttributeView;
  double eps() const { return get("eps").number(); }
};

struct RowNorm : AttributeView {
  using AttributeView::AttributeView;
  double eps() const { return get("eps").number(); }
  /// Subtract the mean first.
  bool centred() const { return get("centred").boolean(); }
};

struct RowNormBackward : AttributeView {
  using AttributeView::AttributeView;
  double eps() const { return get("eps").number(); }
  /// Subtract the mean first.
  bool centred() const { return get("centred").boolean(); }
};

struct Softmax : AttributeView {
  using AttributeView::AttributeView;
  /// The axis that sums to 1.
  int64_t dim() const { return get("dim").integer(); }
};

struct LogSoftmax : AttributeView {
  using AttributeView::AttributeView;
  /// The axis that sums to 1.
  int64_t dim() const { return get("dim").integer(); }
};

struct SoftmaxCrossEntropy : AttributeView {
  using AttributeView::AttributeView;
  /// A label whose loss is 0.
  int64_t ignore_index() const { return get("ignore_index").integer(); }
};

struct Attention : AttributeView {
  using AttributeView::AttributeView;
  /// Of the queries.
  int64_t heads() const { return get("heads").integer(); }
  /// So many neighbouring heads share a head of keys and values.
  int64_t group() const { return get("group").integer(); }
  double scale() const { return get("scale").number(); }
  /// Query i sees keys 0 to i.
  bool is_causal() const { return get("is_causal").boolean(); }
  /// Weights whose draw is under it are dropped.
  double dropout() const { return get("dropout").number(); }
};

struct AttentionBackward : AttributeView {
  using AttributeView::AttributeView;
  /// Of the queries.
  int64_t heads() const { return get("heads").integer(); }
  /// So many neighbouring heads share a head of keys and values.
  int64_t group() const { return get("group").integer(); }
  double scale() const { return get("scale").number(); }
  /// Query i sees keys 0 to i.
  bool is_causal() const { return get("is_causal").boolean(); }
  /// Weights whose draw is under it are dropped.
  double dropout() const { return get("dropout").number(); }
};

struct RotatePairs : AttributeView {
  using AttributeView::AttributeView;
  /// A pair is two neighbours, and not one from each half.
  bool interleaved() const { return get("interleaved").boolean(); }
};

struct Rnn : AttributeView {
  using AttributeView::AttributeView;
  /// Start from the last time.
  bool reverse() const { return get("reverse").boolean(); }
  Nonlinearity nonlinearity() const { return Nonlinearity(index_among(get("nonlinearity"), {"tanh", "relu"})); }
};

struct Gru : AttributeView {
  using AttributeView::AttributeView;
  /// Start from the last time.
  bool reverse() const { return get("reverse").boolean(); }
};

struct Lstm : AttributeView {
  using AttributeView::AttributeView;
  /// Start from the last time.
  bool reverse() const { return get("reverse").boolean(); }
};

struct RecurrenceBackward : AttributeView {
  using AttributeView::AttributeView;
  Cell cell() const { return Cell(index_among(get("cell"), {"tanh", "relu", "gru", "lstm"})); }
  /// Start from the last time.
  bool reverse() const { return get("reverse").boolean(); }
};

struct CtcLoss : AttributeView {
  using AttributeView::AttributeView;
  int64_t blank() const { return get("blank").integer(); }
  /// An infinite loss becomes 0.
  bool zero_infinity() const { return get("zero_infinity").boolean(); }
};

struct Sgd : AttributeView {
  using AttributeView::AttributeView;
  /// The learning rate.
  double lr() const { return get("lr").number(); }
  /// The share of the last update that is kept.
  double momentum() const { return get("momentum").number(); }
  /// The share of the gradient that momentum leaves out.
  double dampening() const { return get("dampening").number(); }
  /// Use Nesterov momentum.
  bool nesterov() const { return get("nesterov").boolean(); }
  /// Pulls weights towards 0.
  double weight_decay() const { return get("weight_decay").number(); }
};

struct Adam : AttributeView {
  using AttributeView::AttributeView;
  /// The learning rate.
  double lr() const { return get("lr").number(); }
  /// The decay of the two moving averages.
  std::vector<double> betas() const { return get("betas").numbers(); }
  /// Added to the denominator.
  double eps() const { return get("eps").number(); }
  /// Pulls weights towards 0.
  double weight_decay() const { return get("weight_decay").number(); }
};

struct Adamw : AttributeView {
  using AttributeView::AttributeView;
  /// The learning rate.
  double lr() const { return get("lr").number(); }
  /// The decay of the two moving averages.
  std::vector<double> betas() const { return get("betas").numbers(); }
  /// Added to the denominator.
  double eps() const { return get("eps").number(); }
  /// Pulls weights towards 0.
  double weight_decay() const { return get("weight_decay").number(); }
};

struct Rmsprop : AttributeView {
  using AttributeView::AttributeView;
  /// The learning rate.
  double lr() const { return get("lr").number(); }
  /// The decay of the mean square.
  double alpha() const { return get("alpha").number(); }
  /// Added to the denominator.
  double eps() const { return get("eps").number(); }
  /// Pulls weights towards 0.
  double weight_decay() const { return get("weight_decay").number(); }
  /// The share of the last update that is kept.
  double momentum() const { return get("momentum").number(); }
  /// Divide by the deviation instead.
  bool centered() const { return get("centered").boolean(); }
};

struct Adagrad : AttributeView {
  using AttributeView::AttributeView;
  /// The learning rate.
  double lr() const { return get("lr").number(); }
  /// Divides the rate by 1 + this times the steps taken.
  double lr_decay() const { return get("lr_decay").number(); }
  /// Pulls weights towards 0.
  double weight_decay() const { return get("weight_decay").number(); }
  /// What the sum starts from.
  double initial_accumulator_value() const { return get("initial_accumulator_value").number(); }
  /// Added to the denominator.
  double eps() const { return get("eps").number(); }
};

struct Muon : AttributeView {
  using AttributeView::AttributeView;
  /// The learning rate.
  double lr() const { return get("lr").number(); }
  /// Pulls weights towards 0.
  double weight_decay() const { return get("weight_decay").number(); }
  /// The share of the last update that is kept.
  double momentum() const { return get("momentum").number(); }
  /// Use Nesterov momentum.
  bool nesterov() const { return get("nesterov").boolean(); }
  /// The three of the Newton-Schulz polynomial.
  std::vector<double> ns_coefficients() const { return get("ns_coefficients").numbers(); }
  /// Added to the denominator.
  double eps() const { return get("eps").number(); }
  /// Newton-Schulz iterations.
  int64_t ns_steps() const { return get("ns_steps").integer(); }
  /// How a matrix's shape scales its rate.
  AdjustLrFn adjust_lr_fn() const { return AdjustLrFn(index_among(get("adjust_lr_fn"), {"original", "match_rms_adamw", "spectral_unclamped"})); }
  /// The rate of the weights that AdamW takes. By default it is `lr`, but at most 0.001 unless
  /// `adjust_lr_fn` is `match_rms_adamw`.
  std::optional<double> adamw_lr() const { return get("adamw_lr").is_null() ? std::nullopt : std::optional(get("adamw_lr").number()); }
};

struct AllReduce : AttributeView {
  using AttributeView::AttributeView;
  Reduction reduction() const { return Reduction(index_among(get("reduction"), {"sum", "max", "moments"})); }
  /// Of the batch's rows. At 0, this rank adds nothing.
  double share() const { return get("share").number(); }
};

struct AllGather : AttributeView {
  using AttributeView::AttributeView;
  /// Of the result.
  Shape shape() const { return shape_from_json(get("shape")); }
};

struct CustomCall : AttributeView {
  using AttributeView::AttributeView;
  /// The registered op.
  const std::string& target() const { return get("target").text(); }
  /// That op's own attributes.
  const Json& settings() const { return get("settings"); }
  bool per_sample() const { return get("per_sample").boolean(); }
  bool backward() const { return get("backward").boolean(); }
};

struct IncomingGradient : AttributeView {
  using AttributeView::AttributeView;
  /// Keeps it apart from others on that input.
  const std::string& name() const { return get("name").text(); }
};

struct CustomGradient : AttributeView {
  using AttributeView::AttributeView;
  /// How many it passes on.
  int64_t outputs() const { return get("outputs").integer(); }
};

}  // namespace dagweft::attr

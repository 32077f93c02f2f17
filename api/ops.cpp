// Written by `./dev generate` from the definitions in ir/.
// clang-format off
#include <dagweft/api/ops.hpp>

namespace dagweft {

op::Abs::operator Op() const {
  return {"abs", {}};
}
Tensor abs(const Argument& input, CallSite site) {
  return call(op::Abs(), {input}, site)[0];
}

op::AdaptiveAvgPool1d::operator Op() const {
  return {"adaptive_avg_pool1d", option::given({
      {"output_size", output_size.json},})};
}
Tensor adaptive_avg_pool1d(const Argument& input, const op::AdaptiveAvgPool1d& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::AdaptiveAvgPool2d::operator Op() const {
  return {"adaptive_avg_pool2d", option::given({
      {"output_size", output_size.json},})};
}
Tensor adaptive_avg_pool2d(const Argument& input, const op::AdaptiveAvgPool2d& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::AdaptiveAvgPool3d::operator Op() const {
  return {"adaptive_avg_pool3d", option::given({
      {"output_size", output_size.json},})};
}
Tensor adaptive_avg_pool3d(const Argument& input, const op::AdaptiveAvgPool3d& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::AdaptiveMaxPool1d::operator Op() const {
  return {"adaptive_max_pool1d", option::given({
      {"output_size", output_size.json},})};
}
Tensor adaptive_max_pool1d(const Argument& input, const op::AdaptiveMaxPool1d& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::AdaptiveMaxPool2d::operator Op() const {
  return {"adaptive_max_pool2d", option::given({
      {"output_size", output_size.json},})};
}
Tensor adaptive_max_pool2d(const Argument& input, const op::AdaptiveMaxPool2d& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::AdaptiveMaxPool3d::operator Op() const {
  return {"adaptive_max_pool3d", option::given({
      {"output_size", output_size.json},})};
}
Tensor adaptive_max_pool3d(const Argument& input, const op::AdaptiveMaxPool3d& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Add::operator Op() const {
  return {"add", {}};
}
Tensor add(const Argument& input, const Argument& other, CallSite site) {
  return call(op::Add(), {input, other}, site)[0];
}

op::Amax::operator Op() const {
  return {"amax", option::given({
      {"dim", dim.json},
      {"keepdim", keepdim.json},})};
}
Tensor amax(const Argument& input, const op::Amax& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Amin::operator Op() const {
  return {"amin", option::given({
      {"dim", dim.json},
      {"keepdim", keepdim.json},})};
}
Tensor amin(const Argument& input, const op::Amin& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::AmplitudeToDb::operator Op() const {
  return {"amplitude_to_db", option::given({
      {"stype", stype.json},
      {"top_db", top_db.json},})};
}
Tensor amplitude_to_db(const Argument& input, const op::AmplitudeToDb& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Arange::operator Op() const {
  return {"arange", option::given({
      {"start", start.json},
      {"end", end.json},
      {"step", step.json},})};
}

op::Argmax::operator Op() const {
  return {"argmax", option::given({
      {"dim", dim.json},
      {"keepdim", keepdim.json},})};
}
Tensor argmax(const Argument& input, const op::Argmax& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Argmin::operator Op() const {
  return {"argmin", option::given({
      {"dim", dim.json},
      {"keepdim", keepdim.json},})};
}
Tensor argmin(const Argument& input, const op::Argmin& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Argsort::operator Op() const {
  return {"argsort", option::given({
      {"dim", dim.json},
      {"descending", descending.json},
      {"stable", stable.json},})};
}
Tensor argsort(const Argument& input, const op::Argsort& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Atanh::operator Op() const {
  return {"atanh", {}};
}
Tensor atanh(const Argument& input, CallSite site) {
  return call(op::Atanh(), {input}, site)[0];
}

op::AvgPool1d::operator Op() const {
  return {"avg_pool1d", option::given({
      {"kernel_size", kernel_size.json},
      {"stride", stride.json},
      {"padding", padding.json},
      {"ceil_mode", ceil_mode.json},
      {"count_include_pad", count_include_pad.json},
      {"divisor_override", divisor_override.json},})};
}
Tensor avg_pool1d(const Argument& input, const op::AvgPool1d& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::AvgPool2d::operator Op() const {
  return {"avg_pool2d", option::given({
      {"kernel_size", kernel_size.json},
      {"stride", stride.json},
      {"padding", padding.json},
      {"ceil_mode", ceil_mode.json},
      {"count_include_pad", count_include_pad.json},
      {"divisor_override", divisor_override.json},})};
}
Tensor avg_pool2d(const Argument& input, const op::AvgPool2d& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::AvgPool3d::operator Op() const {
  return {"avg_pool3d", option::given({
      {"kernel_size", kernel_size.json},
      {"stride", stride.json},
      {"padding", padding.json},
      {"ceil_mode", ceil_mode.json},
      {"count_include_pad", count_include_pad.json},
      {"divisor_override", divisor_override.json},})};
}
Tensor avg_pool3d(const Argument& input, const op::AvgPool3d& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::BatchNorm::operator Op() const {
  return {"batch_norm", option::given({
      {"eps", eps.json},
      {"momentum", momentum.json},
      {"affine", affine.json},
      {"track_running_stats", track_running_stats.json},})};
}
Tensor batch_norm(const Argument& input, const op::BatchNorm& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::BinaryCrossEntropy::operator Op() const {
  return {"binary_cross_entropy", option::given({
      {"reduction", reduction.json},})};
}
Tensor binary_cross_entropy(const Argument& input, const Argument& target, const op::BinaryCrossEntropy& options, CallSite site) {
  return call(options, {input, target}, site)[0];
}
Tensor binary_cross_entropy(const Argument& input, const Argument& target, const Argument& weight, const op::BinaryCrossEntropy& options, CallSite site) {
  return call(options, {input, target, weight}, site)[0];
}

op::BinaryCrossEntropyWithLogits::operator Op() const {
  return {"binary_cross_entropy_with_logits", option::given({
      {"pos_weight", pos_weight.json},
      {"reduction", reduction.json},})};
}
Tensor binary_cross_entropy_with_logits(const Argument& input, const Argument& target, const op::BinaryCrossEntropyWithLogits& options, CallSite site) {
  return call(options, {input, target}, site)[0];
}
Tensor binary_cross_entropy_with_logits(const Argument& input, const Argument& target, const Argument& weight, const op::BinaryCrossEntropyWithLogits& options, CallSite site) {
  return call(options, {input, target, weight}, site)[0];
}

op::Cast::operator Op() const {
  return {"cast", option::given({
      {"dtype", dtype.json},})};
}
Tensor cast(const Argument& input, const op::Cast& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Ceil::operator Op() const {
  return {"ceil", {}};
}
Tensor ceil(const Argument& input, CallSite site) {
  return call(op::Ceil(), {input}, site)[0];
}

op::Chunk::operator Op() const {
  return {"chunk", option::given({
      {"chunks", chunks.json},
      {"dim", dim.json},})};
}
Tensors chunk(const Argument& input, const op::Chunk& options, CallSite site) {
  return call(options, {input}, site);
}

op::Clamp::operator Op() const {
  return {"clamp", option::given({
      {"min", min.json},
      {"max", max.json},})};
}
Tensor clamp(const Argument& input, const op::Clamp& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Concat::operator Op() const {
  return {"concat", option::given({
      {"dim", dim.json},})};
}
Tensor concat(const Tensors& tensors, const op::Concat& options, CallSite site) {
  return call(options, {tensors.begin(), tensors.end()}, site)[0];
}

op::Conv1d::operator Op() const {
  return {"conv1d", option::given({
      {"out_channels", out_channels.json},
      {"kernel_size", kernel_size.json},
      {"stride", stride.json},
      {"padding", padding.json},
      {"dilation", dilation.json},
      {"groups", groups.json},
      {"bias", bias.json},
      {"padding_mode", padding_mode.json},})};
}
Tensor conv1d(const Argument& input, const op::Conv1d& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Conv2d::operator Op() const {
  return {"conv2d", option::given({
      {"out_channels", out_channels.json},
      {"kernel_size", kernel_size.json},
      {"stride", stride.json},
      {"padding", padding.json},
      {"dilation", dilation.json},
      {"groups", groups.json},
      {"bias", bias.json},
      {"padding_mode", padding_mode.json},})};
}
Tensor conv2d(const Argument& input, const op::Conv2d& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Conv3d::operator Op() const {
  return {"conv3d", option::given({
      {"out_channels", out_channels.json},
      {"kernel_size", kernel_size.json},
      {"stride", stride.json},
      {"padding", padding.json},
      {"dilation", dilation.json},
      {"groups", groups.json},
      {"bias", bias.json},
      {"padding_mode", padding_mode.json},})};
}
Tensor conv3d(const Argument& input, const op::Conv3d& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::ConvTranspose1d::operator Op() const {
  return {"conv_transpose1d", option::given({
      {"out_channels", out_channels.json},
      {"kernel_size", kernel_size.json},
      {"stride", stride.json},
      {"padding", padding.json},
      {"dilation", dilation.json},
      {"groups", groups.json},
      {"bias", bias.json},
      {"output_padding", output_padding.json},})};
}
Tensor conv_transpose1d(const Argument& input, const op::ConvTranspose1d& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::ConvTranspose2d::operator Op() const {
  return {"conv_transpose2d", option::given({
      {"out_channels", out_channels.json},
      {"kernel_size", kernel_size.json},
      {"stride", stride.json},
      {"padding", padding.json},
      {"dilation", dilation.json},
      {"groups", groups.json},
      {"bias", bias.json},
      {"output_padding", output_padding.json},})};
}
Tensor conv_transpose2d(const Argument& input, const op::ConvTranspose2d& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::ConvTranspose3d::operator Op() const {
  return {"conv_transpose3d", option::given({
      {"out_channels", out_channels.json},
      {"kernel_size", kernel_size.json},
      {"stride", stride.json},
      {"padding", padding.json},
      {"dilation", dilation.json},
      {"groups", groups.json},
      {"bias", bias.json},
      {"output_padding", output_padding.json},})};
}
Tensor conv_transpose3d(const Argument& input, const op::ConvTranspose3d& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Convolution::operator Op() const {
  return {"convolution", option::given({
      {"stride", stride.json},
      {"padding", padding.json},
      {"dilation", dilation.json},
      {"groups", groups.json},
      {"output_padding", output_padding.json},
      {"transposed", transposed.json},})};
}
Tensor convolution(const Argument& input, const Argument& weight, const op::Convolution& options, CallSite site) {
  return call(options, {input, weight}, site)[0];
}
Tensor convolution(const Argument& input, const Argument& weight, const Argument& bias, const op::Convolution& options, CallSite site) {
  return call(options, {input, weight, bias}, site)[0];
}

op::Cos::operator Op() const {
  return {"cos", {}};
}
Tensor cos(const Argument& input, CallSite site) {
  return call(op::Cos(), {input}, site)[0];
}

op::Cosh::operator Op() const {
  return {"cosh", {}};
}
Tensor cosh(const Argument& input, CallSite site) {
  return call(op::Cosh(), {input}, site)[0];
}

op::CosineSimilarity::operator Op() const {
  return {"cosine_similarity", option::given({
      {"dim", dim.json},
      {"eps", eps.json},})};
}
Tensor cosine_similarity(const Argument& x1, const Argument& x2, const op::CosineSimilarity& options, CallSite site) {
  return call(options, {x1, x2}, site)[0];
}

op::CrossEntropy::operator Op() const {
  return {"cross_entropy", option::given({
      {"dim", dim.json},
      {"weight", weight.json},
      {"ignore_index", ignore_index.json},
      {"reduction", reduction.json},
      {"label_smoothing", label_smoothing.json},})};
}
Tensor cross_entropy(const Argument& input, const Argument& target, const op::CrossEntropy& options, CallSite site) {
  return call(options, {input, target}, site)[0];
}
Tensor cross_entropy(const Argument& input, const Argument& target, const Argument& sample_weight, const op::CrossEntropy& options, CallSite site) {
  return call(options, {input, target, sample_weight}, site)[0];
}

op::CtcGreedyDecode::operator Op() const {
  return {"ctc_greedy_decode", option::given({
      {"blank", blank.json},})};
}
std::array<Tensor, 2> ctc_greedy_decode(const Argument& log_probs, const op::CtcGreedyDecode& options, CallSite site) {
  const Tensors outputs = call(options, {log_probs}, site);
  return {outputs[0], outputs[1]};
}
std::array<Tensor, 2> ctc_greedy_decode(const Argument& log_probs, const Argument& input_lengths, const op::CtcGreedyDecode& options, CallSite site) {
  const Tensors outputs = call(options, {log_probs, input_lengths}, site);
  return {outputs[0], outputs[1]};
}

op::CtcLoss::operator Op() const {
  return {"ctc_loss", option::given({
      {"blank", blank.json},
      {"reduction", reduction.json},
      {"zero_infinity", zero_infinity.json},})};
}
Tensor ctc_loss(const Argument& log_probs, const Argument& targets, const op::CtcLoss& options, CallSite site) {
  return call(options, {log_probs, targets}, site)[0];
}
Tensor ctc_loss(const Argument& log_probs, const Argument& targets, const Argument& input_lengths, const op::CtcLoss& options, CallSite site) {
  return call(options, {log_probs, targets, input_lengths}, site)[0];
}
Tensor ctc_loss(const Argument& log_probs, const Argument& targets, const Argument& input_lengths, const Argument& target_lengths, const op::CtcLoss& options, CallSite site) {
  return call(options, {log_probs, targets, input_lengths, target_lengths}, site)[0];
}

op::Cumprod::operator Op() const {
  return {"cumprod", option::given({
      {"dim", dim.json},})};
}
Tensor cumprod(const Argument& input, const op::Cumprod& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Cumsum::operator Op() const {
  return {"cumsum", option::given({
      {"dim", dim.json},})};
}
Tensor cumsum(const Argument& input, const op::Cumsum& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Detach::operator Op() const {
  return {"detach", {}};
}
Tensor detach(const Argument& input, CallSite site) {
  return call(op::Detach(), {input}, site)[0];
}

op::Div::operator Op() const {
  return {"div", {}};
}
Tensor div(const Argument& input, const Argument& other, CallSite site) {
  return call(op::Div(), {input, other}, site)[0];
}

op::DropPath::operator Op() const {
  return {"drop_path", option::given({
      {"drop_prob", drop_prob.json},
      {"scale_by_keep", scale_by_keep.json},})};
}
Tensor drop_path(const Argument& input, const op::DropPath& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Dropout::operator Op() const {
  return {"dropout", option::given({
      {"p", p.json},})};
}
Tensor dropout(const Argument& input, const op::Dropout& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Dropout1d::operator Op() const {
  return {"dropout1d", option::given({
      {"p", p.json},})};
}
Tensor dropout1d(const Argument& input, const op::Dropout1d& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Dropout2d::operator Op() const {
  return {"dropout2d", option::given({
      {"p", p.json},})};
}
Tensor dropout2d(const Argument& input, const op::Dropout2d& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Dropout3d::operator Op() const {
  return {"dropout3d", option::given({
      {"p", p.json},})};
}
Tensor dropout3d(const Argument& input, const op::Dropout3d& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Einsum::operator Op() const {
  return {"einsum", option::given({
      {"equation", equation.json},})};
}
Tensor einsum(const Tensors& operands, const op::Einsum& options, CallSite site) {
  return call(options, {operands.begin(), operands.end()}, site)[0];
}

op::Elu::operator Op() const {
  return {"elu", option::given({
      {"alpha", alpha.json},})};
}
Tensor elu(const Argument& input, const op::Elu& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Embedding::operator Op() const {
  return {"embedding", option::given({
      {"num_embeddings", num_embeddings.json},
      {"embedding_dim", embedding_dim.json},
      {"padding_idx", padding_idx.json},
      {"sparse", sparse.json},})};
}
Tensor embedding(const Argument& input, const op::Embedding& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::EnsembleMean::operator Op() const {
  return {"ensemble_mean", option::given({
      {"logits", logits.json},})};
}
Tensor ensemble_mean(const Argument& input, const op::EnsembleMean& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Eq::operator Op() const {
  return {"eq", {}};
}
Tensor eq(const Argument& input, const Argument& other, CallSite site) {
  return call(op::Eq(), {input, other}, site)[0];
}

op::Erf::operator Op() const {
  return {"erf", {}};
}
Tensor erf(const Argument& input, CallSite site) {
  return call(op::Erf(), {input}, site)[0];
}

op::Exp::operator Op() const {
  return {"exp", {}};
}
Tensor exp(const Argument& input, CallSite site) {
  return call(op::Exp(), {input}, site)[0];
}

op::Expand::operator Op() const {
  return {"expand", option::given({
      {"size", size.json},})};
}
Tensor expand(const Argument& input, const op::Expand& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Expm1::operator Op() const {
  return {"expm1", {}};
}
Tensor expm1(const Argument& input, CallSite site) {
  return call(op::Expm1(), {input}, site)[0];
}

op::Flatten::operator Op() const {
  return {"flatten", option::given({
      {"start_dim", start_dim.json},
      {"end_dim", end_dim.json},})};
}
Tensor flatten(const Argument& input, const op::Flatten& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Flip::operator Op() const {
  return {"flip", option::given({
      {"dims", dims.json},})};
}
Tensor flip(const Argument& input, const op::Flip& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Floor::operator Op() const {
  return {"floor", {}};
}
Tensor floor(const Argument& input, CallSite site) {
  return call(op::Floor(), {input}, site)[0];
}

op::FloorDivide::operator Op() const {
  return {"floor_divide", {}};
}
Tensor floor_divide(const Argument& input, const Argument& other, CallSite site) {
  return call(op::FloorDivide(), {input, other}, site)[0];
}

op::Full::operator Op() const {
  return {"full", option::given({
      {"size", size.json},
      {"fill_value", fill_value.json},
      {"dtype", dtype.json},})};
}

op::Gate::operator Op() const {
  return {"gate", {}};
}
Tensor gate(const Argument& input, CallSite site) {
  return call(op::Gate(), {input}, site)[0];
}

op::Gather::operator Op() const {
  return {"gather", option::given({
      {"dim", dim.json},})};
}
Tensor gather(const Argument& input, const Argument& index, const op::Gather& options, CallSite site) {
  return call(options, {input, index}, site)[0];
}

op::GaussianNllLoss::operator Op() const {
  return {"gaussian_nll_loss", option::given({
      {"full", full.json},
      {"eps", eps.json},
      {"reduction", reduction.json},})};
}
Tensor gaussian_nll_loss(const Argument& input, const Argument& target, const Argument& var, const op::GaussianNllLoss& options, CallSite site) {
  return call(options, {input, target, var}, site)[0];
}

op::GaussianNoise::operator Op() const {
  return {"gaussian_noise", option::given({
      {"std", std.json},})};
}
Tensor gaussian_noise(const Argument& input, const op::GaussianNoise& options, CallSite site) {
  return call(options, {input}, site)[0];
}
Tensor gaussian_noise(const Argument& input, const Argument& scale, const op::GaussianNoise& options, CallSite site) {
  return call(options, {input, scale}, site)[0];
}

op::Ge::operator Op() const {
  return {"ge", {}};
}
Tensor ge(const Argument& input, const Argument& other, CallSite site) {
  return call(op::Ge(), {input, other}, site)[0];
}

op::Gelu::operator Op() const {
  return {"gelu", option::given({
      {"approximate", approximate.json},})};
}
Tensor gelu(const Argument& input, const op::Gelu& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Glu::operator Op() const {
  return {"glu", option::given({
      {"dim", dim.json},})};
}
Tensor glu(const Argument& input, const op::Glu& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::GroupNorm::operator Op() const {
  return {"group_norm", option::given({
      {"num_groups", num_groups.json},
      {"eps", eps.json},
      {"affine", affine.json},})};
}
Tensor group_norm(const Argument& input, const op::GroupNorm& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Gru::operator Op() const {
  return {"gru", option::given({
      {"hidden_size", hidden_size.json},
      {"num_layers", num_layers.json},
      {"bias", bias.json},
      {"dropout", dropout.json},
      {"bidirectional", bidirectional.json},})};
}
std::array<Tensor, 2> gru(const Argument& input, const op::Gru& options, CallSite site) {
  const Tensors outputs = call(options, {input}, site);
  return {outputs[0], outputs[1]};
}
std::array<Tensor, 2> gru(const Argument& input, const Argument& h_0, const op::Gru& options, CallSite site) {
  const Tensors outputs = call(options, {input, h_0}, site);
  return {outputs[0], outputs[1]};
}
std::array<Tensor, 2> gru(const Argument& input, const Argument& h_0, const Argument& lengths, const op::Gru& options, CallSite site) {
  const Tensors outputs = call(options, {input, h_0, lengths}, site);
  return {outputs[0], outputs[1]};
}

op::Gt::operator Op() const {
  return {"gt", {}};
}
Tensor gt(const Argument& input, const Argument& other, CallSite site) {
  return call(op::Gt(), {input, other}, site)[0];
}

op::Hardsigmoid::operator Op() const {
  return {"hardsigmoid", {}};
}
Tensor hardsigmoid(const Argument& input, CallSite site) {
  return call(op::Hardsigmoid(), {input}, site)[0];
}

op::Hardswish::operator Op() const {
  return {"hardswish", {}};
}
Tensor hardswish(const Argument& input, CallSite site) {
  return call(op::Hardswish(), {input}, site)[0];
}

op::HuberLoss::operator Op() const {
  return {"huber_loss", option::given({
      {"delta", delta.json},
      {"reduction", reduction.json},})};
}
Tensor huber_loss(const Argument& input, const Argument& target, const op::HuberLoss& options, CallSite site) {
  return call(options, {input, target}, site)[0];
}
Tensor huber_loss(const Argument& input, const Argument& target, const Argument& weight, const op::HuberLoss& options, CallSite site) {
  return call(options, {input, target, weight}, site)[0];
}

op::Identity::operator Op() const {
  return {"identity", {}};
}
Tensor identity(const Argument& input, CallSite site) {
  return call(op::Identity(), {input}, site)[0];
}

op::IndexAdd::operator Op() const {
  return {"index_add", option::given({
      {"dim", dim.json},
      {"alpha", alpha.json},})};
}
Tensor index_add(const Argument& input, const Argument& index, const Argument& source, const op::IndexAdd& options, CallSite site) {
  return call(options, {input, index, source}, site)[0];
}

op::IndexSelect::operator Op() const {
  return {"index_select", option::given({
      {"dim", dim.json},})};
}
Tensor index_select(const Argument& input, const Argument& index, const op::IndexSelect& options, CallSite site) {
  return call(options, {input, index}, site)[0];
}

op::InstanceNorm::operator Op() const {
  return {"instance_norm", option::given({
      {"eps", eps.json},
      {"affine", affine.json},})};
}
Tensor instance_norm(const Argument& input, const op::InstanceNorm& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Interpolate::operator Op() const {
  return {"interpolate", option::given({
      {"size", size.json},
      {"scale_factor", scale_factor.json},
      {"mode", mode.json},
      {"align_corners", align_corners.json},})};
}
Tensor interpolate(const Argument& input, const op::Interpolate& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::KlDiv::operator Op() const {
  return {"kl_div", option::given({
      {"log_target", log_target.json},
      {"reduction", reduction.json},})};
}
Tensor kl_div(const Argument& input, const Argument& target, const op::KlDiv& options, CallSite site) {
  return call(options, {input, target}, site)[0];
}

op::L1Loss::operator Op() const {
  return {"l1_loss", option::given({
      {"reduction", reduction.json},})};
}
Tensor l1_loss(const Argument& input, const Argument& target, const op::L1Loss& options, CallSite site) {
  return call(options, {input, target}, site)[0];
}
Tensor l1_loss(const Argument& input, const Argument& target, const Argument& weight, const op::L1Loss& options, CallSite site) {
  return call(options, {input, target, weight}, site)[0];
}

op::LayerNorm::operator Op() const {
  return {"layer_norm", option::given({
      {"normalized_shape", normalized_shape.json},
      {"eps", eps.json},
      {"elementwise_affine", elementwise_affine.json},
      {"bias", bias.json},})};
}
Tensor layer_norm(const Argument& input, const op::LayerNorm& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Le::operator Op() const {
  return {"le", {}};
}
Tensor le(const Argument& input, const Argument& other, CallSite site) {
  return call(op::Le(), {input, other}, site)[0];
}

op::LeakyRelu::operator Op() const {
  return {"leaky_relu", option::given({
      {"negative_slope", negative_slope.json},})};
}
Tensor leaky_relu(const Argument& input, const op::LeakyRelu& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Linear::operator Op() const {
  return {"linear", option::given({
      {"out_features", out_features.json},
      {"bias", bias.json},
      {"fan_in_fan_out", fan_in_fan_out.json},})};
}
Tensor linear(const Argument& input, const op::Linear& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::LocalResponseNorm::operator Op() const {
  return {"local_response_norm", option::given({
      {"size", size.json},
      {"alpha", alpha.json},
      {"beta", beta.json},
      {"k", k.json},})};
}
Tensor local_response_norm(const Argument& input, const op::LocalResponseNorm& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Log::operator Op() const {
  return {"log", {}};
}
Tensor log(const Argument& input, CallSite site) {
  return call(op::Log(), {input}, site)[0];
}

op::Log1p::operator Op() const {
  return {"log1p", {}};
}
Tensor log1p(const Argument& input, CallSite site) {
  return call(op::Log1p(), {input}, site)[0];
}

op::LogSoftmax::operator Op() const {
  return {"log_softmax", option::given({
      {"dim", dim.json},})};
}
Tensor log_softmax(const Argument& input, const op::LogSoftmax& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::LogicalAnd::operator Op() const {
  return {"logical_and", {}};
}
Tensor logical_and(const Argument& input, const Argument& other, CallSite site) {
  return call(op::LogicalAnd(), {input, other}, site)[0];
}

op::LogicalNot::operator Op() const {
  return {"logical_not", {}};
}
Tensor logical_not(const Argument& input, CallSite site) {
  return call(op::LogicalNot(), {input}, site)[0];
}

op::LogicalOr::operator Op() const {
  return {"logical_or", {}};
}
Tensor logical_or(const Argument& input, const Argument& other, CallSite site) {
  return call(op::LogicalOr(), {input, other}, site)[0];
}

op::Logsumexp::operator Op() const {
  return {"logsumexp", option::given({
      {"dim", dim.json},
      {"keepdim", keepdim.json},})};
}
Tensor logsumexp(const Argument& input, const op::Logsumexp& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Lstm::operator Op() const {
  return {"lstm", option::given({
      {"hidden_size", hidden_size.json},
      {"num_layers", num_layers.json},
      {"bias", bias.json},
      {"dropout", dropout.json},
      {"bidirectional", bidirectional.json},
      {"proj_size", proj_size.json},})};
}
std::array<Tensor, 3> lstm(const Argument& input, const op::Lstm& options, CallSite site) {
  const Tensors outputs = call(options, {input}, site);
  return {outputs[0], outputs[1], outputs[2]};
}
std::array<Tensor, 3> lstm(const Argument& input, const Argument& h_0, const op::Lstm& options, CallSite site) {
  const Tensors outputs = call(options, {input, h_0}, site);
  return {outputs[0], outputs[1], outputs[2]};
}
std::array<Tensor, 3> lstm(const Argument& input, const Argument& h_0, const Argument& c_0, const op::Lstm& options, CallSite site) {
  const Tensors outputs = call(options, {input, h_0, c_0}, site);
  return {outputs[0], outputs[1], outputs[2]};
}
std::array<Tensor, 3> lstm(const Argument& input, const Argument& h_0, const Argument& c_0, const Argument& lengths, const op::Lstm& options, CallSite site) {
  const Tensors outputs = call(options, {input, h_0, c_0, lengths}, site);
  return {outputs[0], outputs[1], outputs[2]};
}

op::Lt::operator Op() const {
  return {"lt", {}};
}
Tensor lt(const Argument& input, const Argument& other, CallSite site) {
  return call(op::Lt(), {input, other}, site)[0];
}

op::Matmul::operator Op() const {
  return {"matmul", {}};
}
Tensor matmul(const Argument& input, const Argument& other, CallSite site) {
  return call(op::Matmul(), {input, other}, site)[0];
}

op::MaxPool1d::operator Op() const {
  return {"max_pool1d", option::given({
      {"kernel_size", kernel_size.json},
      {"stride", stride.json},
      {"padding", padding.json},
      {"ceil_mode", ceil_mode.json},
      {"dilation", dilation.json},})};
}
Tensor max_pool1d(const Argument& input, const op::MaxPool1d& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::MaxPool2d::operator Op() const {
  return {"max_pool2d", option::given({
      {"kernel_size", kernel_size.json},
      {"stride", stride.json},
      {"padding", padding.json},
      {"ceil_mode", ceil_mode.json},
      {"dilation", dilation.json},})};
}
Tensor max_pool2d(const Argument& input, const op::MaxPool2d& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::MaxPool3d::operator Op() const {
  return {"max_pool3d", option::given({
      {"kernel_size", kernel_size.json},
      {"stride", stride.json},
      {"padding", padding.json},
      {"ceil_mode", ceil_mode.json},
      {"dilation", dilation.json},})};
}
Tensor max_pool3d(const Argument& input, const op::MaxPool3d& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Maximum::operator Op() const {
  return {"maximum", {}};
}
Tensor maximum(const Argument& input, const Argument& other, CallSite site) {
  return call(op::Maximum(), {input, other}, site)[0];
}

op::Mean::operator Op() const {
  return {"mean", option::given({
      {"dim", dim.json},
      {"keepdim", keepdim.json},})};
}
Tensor mean(const Argument& input, const op::Mean& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::MelSpectrogram::operator Op() const {
  return {"mel_spectrogram", option::given({
      {"sample_rate", sample_rate.json},
      {"n_fft", n_fft.json},
      {"win_length", win_length.json},
      {"hop_length", hop_length.json},
      {"pad", pad.json},
      {"power", power.json},
      {"normalized", normalized.json},
      {"center", center.json},
      {"pad_mode", pad_mode.json},
      {"n_mels", n_mels.json},
      {"f_min", f_min.json},
      {"f_max", f_max.json},
      {"norm", norm.json},
      {"mel_scale", mel_scale.json},})};
}
Tensor mel_spectrogram(const Argument& input, const op::MelSpectrogram& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Minimum::operator Op() const {
  return {"minimum", {}};
}
Tensor minimum(const Argument& input, const Argument& other, CallSite site) {
  return call(op::Minimum(), {input, other}, site)[0];
}

op::Mish::operator Op() const {
  return {"mish", {}};
}
Tensor mish(const Argument& input, CallSite site) {
  return call(op::Mish(), {input}, site)[0];
}

op::MseLoss::operator Op() const {
  return {"mse_loss", option::given({
      {"reduction", reduction.json},})};
}
Tensor mse_loss(const Argument& input, const Argument& target, const op::MseLoss& options, CallSite site) {
  return call(options, {input, target}, site)[0];
}
Tensor mse_loss(const Argument& input, const Argument& target, const Argument& weight, const op::MseLoss& options, CallSite site) {
  return call(options, {input, target, weight}, site)[0];
}

op::Mul::operator Op() const {
  return {"mul", {}};
}
Tensor mul(const Argument& input, const Argument& other, CallSite site) {
  return call(op::Mul(), {input, other}, site)[0];
}

op::MultiheadAttention::operator Op() const {
  return {"multihead_attention", option::given({
      {"num_heads", num_heads.json},
      {"dropout", dropout.json},
      {"bias", bias.json},
      {"is_causal", is_causal.json},
      {"num_key_value_heads", num_key_value_heads.json},})};
}
Tensor multihead_attention(const Argument& query, const op::MultiheadAttention& options, CallSite site) {
  return call(options, {query}, site)[0];
}
Tensor multihead_attention(const Argument& query, const Argument& key, const op::MultiheadAttention& options, CallSite site) {
  return call(options, {query, key}, site)[0];
}
Tensor multihead_attention(const Argument& query, const Argument& key, const Argument& value, const op::MultiheadAttention& options, CallSite site) {
  return call(options, {query, key, value}, site)[0];
}
Tensor multihead_attention(const Argument& query, const Argument& key, const Argument& value, const Argument& key_padding_mask, const op::MultiheadAttention& options, CallSite site) {
  return call(options, {query, key, value, key_padding_mask}, site)[0];
}
Tensor multihead_attention(const Argument& query, const Argument& key, const Argument& value, const Argument& key_padding_mask, const Argument& attn_mask, const op::MultiheadAttention& options, CallSite site) {
  return call(options, {query, key, value, key_padding_mask, attn_mask}, site)[0];
}

op::Narrow::operator Op() const {
  return {"narrow", option::given({
      {"dim", dim.json},
      {"start", start.json},
      {"length", length.json},})};
}
Tensor narrow(const Argument& input, const op::Narrow& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Ne::operator Op() const {
  return {"ne", {}};
}
Tensor ne(const Argument& input, const Argument& other, CallSite site) {
  return call(op::Ne(), {input, other}, site)[0];
}

op::Neg::operator Op() const {
  return {"neg", {}};
}
Tensor neg(const Argument& input, CallSite site) {
  return call(op::Neg(), {input}, site)[0];
}

op::NllLoss::operator Op() const {
  return {"nll_loss", option::given({
      {"dim", dim.json},
      {"weight", weight.json},
      {"ignore_index", ignore_index.json},
      {"reduction", reduction.json},})};
}
Tensor nll_loss(const Argument& input, const Argument& target, const op::NllLoss& options, CallSite site) {
  return call(options, {input, target}, site)[0];
}
Tensor nll_loss(const Argument& input, const Argument& target, const Argument& sample_weight, const op::NllLoss& options, CallSite site) {
  return call(options, {input, target, sample_weight}, site)[0];
}

op::Normalize::operator Op() const {
  return {"normalize", option::given({
      {"p", p.json},
      {"dim", dim.json},
      {"eps", eps.json},})};
}
Tensor normalize(const Argument& input, const op::Normalize& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::OneHot::operator Op() const {
  return {"one_hot", option::given({
      {"num_classes", num_classes.json},})};
}
Tensor one_hot(const Argument& input, const op::OneHot& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Pad::operator Op() const {
  return {"pad", option::given({
      {"pad", pad.json},
      {"mode", mode.json},
      {"value", value.json},})};
}
Tensor pad(const Argument& input, const op::Pad& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::PairwiseDistance::operator Op() const {
  return {"pairwise_distance", option::given({
      {"p", p.json},
      {"eps", eps.json},
      {"keepdim", keepdim.json},})};
}
Tensor pairwise_distance(const Argument& x1, const Argument& x2, const op::PairwiseDistance& options, CallSite site) {
  return call(options, {x1, x2}, site)[0];
}

op::Permute::operator Op() const {
  return {"permute", option::given({
      {"dims", dims.json},})};
}
Tensor permute(const Argument& input, const op::Permute& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::PixelShuffle::operator Op() const {
  return {"pixel_shuffle", option::given({
      {"upscale_factor", upscale_factor.json},})};
}
Tensor pixel_shuffle(const Argument& input, const op::PixelShuffle& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::PixelUnshuffle::operator Op() const {
  return {"pixel_unshuffle", option::given({
      {"downscale_factor", downscale_factor.json},})};
}
Tensor pixel_unshuffle(const Argument& input, const op::PixelUnshuffle& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::PoissonDeviance::operator Op() const {
  return {"poisson_deviance", option::given({
      {"reduction", reduction.json},})};
}
Tensor poisson_deviance(const Argument& input, const Argument& target, const op::PoissonDeviance& options, CallSite site) {
  return call(options, {input, target}, site)[0];
}
Tensor poisson_deviance(const Argument& input, const Argument& target, const Argument& weight, const op::PoissonDeviance& options, CallSite site) {
  return call(options, {input, target, weight}, site)[0];
}

op::PoissonNllLoss::operator Op() const {
  return {"poisson_nll_loss", option::given({
      {"log_input", log_input.json},
      {"full", full.json},
      {"eps", eps.json},
      {"reduction", reduction.json},})};
}
Tensor poisson_nll_loss(const Argument& input, const Argument& target, const op::PoissonNllLoss& options, CallSite site) {
  return call(options, {input, target}, site)[0];
}

op::Pow::operator Op() const {
  return {"pow", {}};
}
Tensor pow(const Argument& input, const Argument& other, CallSite site) {
  return call(op::Pow(), {input, other}, site)[0];
}

op::Prelu::operator Op() const {
  return {"prelu", option::given({
      {"num_parameters", num_parameters.json},})};
}
Tensor prelu(const Argument& input, const op::Prelu& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::QuantileBins::operator Op() const {
  return {"quantile_bins", option::given({
      {"bins", bins.json},})};
}
std::array<Tensor, 2> quantile_bins(const Argument& input, const op::QuantileBins& options, CallSite site) {
  const Tensors outputs = call(options, {input}, site);
  return {outputs[0], outputs[1]};
}

op::QuantileLoss::operator Op() const {
  return {"quantile_loss", option::given({
      {"quantiles", quantiles.json},
      {"reduction", reduction.json},})};
}
Tensor quantile_loss(const Argument& input, const Argument& target, const op::QuantileLoss& options, CallSite site) {
  return call(options, {input, target}, site)[0];
}
Tensor quantile_loss(const Argument& input, const Argument& target, const Argument& weight, const op::QuantileLoss& options, CallSite site) {
  return call(options, {input, target, weight}, site)[0];
}

op::Rand::operator Op() const {
  return {"rand", option::given({
      {"size", size.json},})};
}

op::RandLike::operator Op() const {
  return {"rand_like", {}};
}
Tensor rand_like(const Argument& input, CallSite site) {
  return call(op::RandLike(), {input}, site)[0];
}

op::Randn::operator Op() const {
  return {"randn", option::given({
      {"size", size.json},})};
}

op::RandnLike::operator Op() const {
  return {"randn_like", {}};
}
Tensor randn_like(const Argument& input, CallSite site) {
  return call(op::RandnLike(), {input}, site)[0];
}

op::Relu::operator Op() const {
  return {"relu", {}};
}
Tensor relu(const Argument& input, CallSite site) {
  return call(op::Relu(), {input}, site)[0];
}

op::Relu6::operator Op() const {
  return {"relu6", {}};
}
Tensor relu6(const Argument& input, CallSite site) {
  return call(op::Relu6(), {input}, site)[0];
}

op::Remainder::operator Op() const {
  return {"remainder", {}};
}
Tensor remainder(const Argument& input, const Argument& other, CallSite site) {
  return call(op::Remainder(), {input, other}, site)[0];
}

op::Reshape::operator Op() const {
  return {"reshape", option::given({
      {"shape", shape.json},})};
}
Tensor reshape(const Argument& input, const op::Reshape& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::RmsNorm::operator Op() const {
  return {"rms_norm", option::given({
      {"normalized_shape", normalized_shape.json},
      {"eps", eps.json},
      {"elementwise_affine", elementwise_affine.json},})};
}
Tensor rms_norm(const Argument& input, const op::RmsNorm& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Rnn::operator Op() const {
  return {"rnn", option::given({
      {"hidden_size", hidden_size.json},
      {"num_layers", num_layers.json},
      {"bias", bias.json},
      {"dropout", dropout.json},
      {"bidirectional", bidirectional.json},
      {"nonlinearity", nonlinearity.json},})};
}
std::array<Tensor, 2> rnn(const Argument& input, const op::Rnn& options, CallSite site) {
  const Tensors outputs = call(options, {input}, site);
  return {outputs[0], outputs[1]};
}
std::array<Tensor, 2> rnn(const Argument& input, const Argument& h_0, const op::Rnn& options, CallSite site) {
  const Tensors outputs = call(options, {input, h_0}, site);
  return {outputs[0], outputs[1]};
}
std::array<Tensor, 2> rnn(const Argument& input, const Argument& h_0, const Argument& lengths, const op::Rnn& options, CallSite site) {
  const Tensors outputs = call(options, {input, h_0, lengths}, site);
  return {outputs[0], outputs[1]};
}

op::Roll::operator Op() const {
  return {"roll", option::given({
      {"shifts", shifts.json},
      {"dims", dims.json},})};
}
Tensor roll(const Argument& input, const op::Roll& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::RotaryEmbedding::operator Op() const {
  return {"rotary_embedding", option::given({
      {"num_heads", num_heads.json},
      {"base", base.json},
      {"rotary_dim", rotary_dim.json},
      {"interleaved", interleaved.json},
      {"dim", dim.json},
      {"factor", factor.json},
      {"original_max_position_embeddings", original_max_position_embeddings.json},
      {"low_freq_factor", low_freq_factor.json},
      {"high_freq_factor", high_freq_factor.json},})};
}
Tensor rotary_embedding(const Argument& input, const op::RotaryEmbedding& options, CallSite site) {
  return call(options, {input}, site)[0];
}
Tensor rotary_embedding(const Argument& input, const Argument& positions, const op::RotaryEmbedding& options, CallSite site) {
  return call(options, {input, positions}, site)[0];
}

op::RotatePairs::operator Op() const {
  return {"rotate_pairs", option::given({
      {"interleaved", interleaved.json},})};
}
Tensor rotate_pairs(const Argument& input, const Argument& cos, const Argument& sin, const op::RotatePairs& options, CallSite site) {
  return call(options, {input, cos, sin}, site)[0];
}

op::Round::operator Op() const {
  return {"round", {}};
}
Tensor round(const Argument& input, CallSite site) {
  return call(op::Round(), {input}, site)[0];
}

op::ScaledDotProductAttention::operator Op() const {
  return {"scaled_dot_product_attention", option::given({
      {"dropout_p", dropout_p.json},
      {"is_causal", is_causal.json},
      {"scale", scale.json},
      {"enable_gqa", enable_gqa.json},})};
}
Tensor scaled_dot_product_attention(const Argument& query, const Argument& key, const Argument& value, const op::ScaledDotProductAttention& options, CallSite site) {
  return call(options, {query, key, value}, site)[0];
}
Tensor scaled_dot_product_attention(const Argument& query, const Argument& key, const Argument& value, const Argument& attn_mask, const op::ScaledDotProductAttention& options, CallSite site) {
  return call(options, {query, key, value, attn_mask}, site)[0];
}

op::ScatterAdd::operator Op() const {
  return {"scatter_add", option::given({
      {"dim", dim.json},})};
}
Tensor scatter_add(const Argument& input, const Argument& index, const Argument& src, const op::ScatterAdd& options, CallSite site) {
  return call(options, {input, index, src}, site)[0];
}

op::Select::operator Op() const {
  return {"select", option::given({
      {"dim", dim.json},
      {"index", index.json},})};
}
Tensor select(const Argument& input, const op::Select& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Selu::operator Op() const {
  return {"selu", {}};
}
Tensor selu(const Argument& input, CallSite site) {
  return call(op::Selu(), {input}, site)[0];
}

op::Sigmoid::operator Op() const {
  return {"sigmoid", {}};
}
Tensor sigmoid(const Argument& input, CallSite site) {
  return call(op::Sigmoid(), {input}, site)[0];
}

op::Sign::operator Op() const {
  return {"sign", {}};
}
Tensor sign(const Argument& input, CallSite site) {
  return call(op::Sign(), {input}, site)[0];
}

op::Silu::operator Op() const {
  return {"silu", {}};
}
Tensor silu(const Argument& input, CallSite site) {
  return call(op::Silu(), {input}, site)[0];
}

op::Sin::operator Op() const {
  return {"sin", {}};
}
Tensor sin(const Argument& input, CallSite site) {
  return call(op::Sin(), {input}, site)[0];
}

op::Sinh::operator Op() const {
  return {"sinh", {}};
}
Tensor sinh(const Argument& input, CallSite site) {
  return call(op::Sinh(), {input}, site)[0];
}

op::Slice::operator Op() const {
  return {"slice", option::given({
      {"dim", dim.json},
      {"start", start.json},
      {"end", end.json},
      {"step", step.json},})};
}
Tensor slice(const Argument& input, const op::Slice& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::SmoothL1Loss::operator Op() const {
  return {"smooth_l1_loss", option::given({
      {"beta", beta.json},
      {"reduction", reduction.json},})};
}
Tensor smooth_l1_loss(const Argument& input, const Argument& target, const op::SmoothL1Loss& options, CallSite site) {
  return call(options, {input, target}, site)[0];
}

op::Softmax::operator Op() const {
  return {"softmax", option::given({
      {"dim", dim.json},})};
}
Tensor softmax(const Argument& input, const op::Softmax& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Softplus::operator Op() const {
  return {"softplus", option::given({
      {"beta", beta.json},
      {"threshold", threshold.json},})};
}
Tensor softplus(const Argument& input, const op::Softplus& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Sort::operator Op() const {
  return {"sort", option::given({
      {"dim", dim.json},
      {"descending", descending.json},
      {"stable", stable.json},})};
}
std::array<Tensor, 2> sort(const Argument& input, const op::Sort& options, CallSite site) {
  const Tensors outputs = call(options, {input}, site);
  return {outputs[0], outputs[1]};
}

op::Spectrogram::operator Op() const {
  return {"spectrogram", option::given({
      {"n_fft", n_fft.json},
      {"win_length", win_length.json},
      {"hop_length", hop_length.json},
      {"pad", pad.json},
      {"power", power.json},
      {"normalized", normalized.json},
      {"center", center.json},
      {"pad_mode", pad_mode.json},})};
}
Tensor spectrogram(const Argument& input, const op::Spectrogram& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Split::operator Op() const {
  return {"split", option::given({
      {"split_size_or_sections", split_size_or_sections.json},
      {"dim", dim.json},})};
}
Tensors split(const Argument& input, const op::Split& options, CallSite site) {
  return call(options, {input}, site);
}

op::Sqrt::operator Op() const {
  return {"sqrt", {}};
}
Tensor sqrt(const Argument& input, CallSite site) {
  return call(op::Sqrt(), {input}, site)[0];
}

op::Squeeze::operator Op() const {
  return {"squeeze", option::given({
      {"dim", dim.json},})};
}
Tensor squeeze(const Argument& input, const op::Squeeze& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Stack::operator Op() const {
  return {"stack", option::given({
      {"dim", dim.json},})};
}
Tensor stack(const Tensors& tensors, const op::Stack& options, CallSite site) {
  return call(options, {tensors.begin(), tensors.end()}, site)[0];
}

op::Sub::operator Op() const {
  return {"sub", {}};
}
Tensor sub(const Argument& input, const Argument& other, CallSite site) {
  return call(op::Sub(), {input, other}, site)[0];
}

op::Sum::operator Op() const {
  return {"sum", option::given({
      {"dim", dim.json},
      {"keepdim", keepdim.json},})};
}
Tensor sum(const Argument& input, const op::Sum& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Tan::operator Op() const {
  return {"tan", {}};
}
Tensor tan(const Argument& input, CallSite site) {
  return call(op::Tan(), {input}, site)[0];
}

op::Tanh::operator Op() const {
  return {"tanh", {}};
}
Tensor tanh(const Argument& input, CallSite site) {
  return call(op::Tanh(), {input}, site)[0];
}

op::Tile::operator Op() const {
  return {"tile", option::given({
      {"dims", dims.json},})};
}
Tensor tile(const Argument& input, const op::Tile& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Topk::operator Op() const {
  return {"topk", option::given({
      {"k", k.json},
      {"dim", dim.json},
      {"largest", largest.json},
      {"sorted", sorted.json},})};
}
std::array<Tensor, 2> topk(const Argument& input, const op::Topk& options, CallSite site) {
  const Tensors outputs = call(options, {input}, site);
  return {outputs[0], outputs[1]};
}

op::Transpose::operator Op() const {
  return {"transpose", option::given({
      {"dim0", dim0.json},
      {"dim1", dim1.json},})};
}
Tensor transpose(const Argument& input, const op::Transpose& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Tril::operator Op() const {
  return {"tril", option::given({
      {"diagonal", diagonal.json},})};
}
Tensor tril(const Argument& input, const op::Tril& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::TripletMarginLoss::operator Op() const {
  return {"triplet_margin_loss", option::given({
      {"margin", margin.json},
      {"p", p.json},
      {"eps", eps.json},
      {"swap", swap.json},
      {"reduction", reduction.json},})};
}
Tensor triplet_margin_loss(const Argument& anchor, const Argument& positive, const Argument& negative, const op::TripletMarginLoss& options, CallSite site) {
  return call(options, {anchor, positive, negative}, site)[0];
}

op::Triu::operator Op() const {
  return {"triu", option::given({
      {"diagonal", diagonal.json},})};
}
Tensor triu(const Argument& input, const op::Triu& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Unfold::operator Op() const {
  return {"unfold", option::given({
      {"kernel_size", kernel_size.json},
      {"dilation", dilation.json},
      {"padding", padding.json},
      {"stride", stride.json},
      {"dimension", dimension.json},
      {"size", size.json},
      {"step", step.json},})};
}
Tensor unfold(const Argument& input, const op::Unfold& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Unsqueeze::operator Op() const {
  return {"unsqueeze", option::given({
      {"dim", dim.json},})};
}
Tensor unsqueeze(const Argument& input, const op::Unsqueeze& options, CallSite site) {
  return call(options, {input}, site)[0];
}

op::Where::operator Op() const {
  return {"where", {}};
}
Tensor where(const Argument& condition, const Argument& input, const Argument& other, CallSite site) {
  return call(op::Where(), {condition, input, other}, site)[0];
}

}  // namespace dagweft

#include <cmath>

#include <dagweft/interop/import/ops/rule.hpp>
#include <dagweft/interop/import/tensors/patterns/patterns.hpp>

namespace dagweft::importer {
namespace {

ImportedTensor elu(const ImportedTensor& x, double alpha) {
  if (alpha == 1) return elementwise(OpId::elu, {x});
  return elementwise(OpId::elu, {x}, {{"alpha", written_real(alpha)}});
}

ImportedTensor translate_selu(const Use& use) {
  constexpr float usual_alpha = 1.6732632F;
  constexpr float usual_gamma = 1.0507010F;
  const double alpha = use.number("alpha", use.opset < 6 ? 1.6732 : usual_alpha);
  const double gamma = use.number("gamma", use.opset < 6 ? 1.0507 : usual_gamma);
  if (alpha == usual_alpha && gamma == usual_gamma) return elementwise(OpId::selu, {use.x()});
  return elu(use.x(), alpha) * gamma;
}

ImportedTensor translate_hard_sigmoid(const Use& use) {
  const double alpha = use.number("alpha", 0.2);
  const double beta = use.number("beta", 0.5);
  if (is_about(alpha, 1.0 / 6) && beta == 0.5) return elementwise(OpId::hardsigmoid, {use.x()});
  return elementwise(OpId::clamp, {use.x() * alpha + beta}, {{"min", 0}, {"max", 1}});
}

/// An absent tensor for a bound that is left out, or that nothing can pass.
ImportedTensor clip_bound(const Use& use, std::string_view name, size_t index) {
  const ImportedTensor bound =
      use.has(name) ? like(use.x(), use.number(name, 0)) : use.optional_input(index);
  const double farthest = is_real(use.x().type) ? INFINITY : INT32_MAX;
  return bound.number().value_or(0) * (name == "min" ? -1 : 1) >= farthest ? ImportedTensor()
                                                                           : bound;
}

ImportedTensor translate_clip(const Use& use) {
  ImportedTensor x = use.x();
  const ImportedTensor low = clip_bound(use, "min", 1);
  const ImportedTensor high = clip_bound(use, "max", 2);
  const auto is_plain = [](const ImportedTensor& bound) {
    return !bound || (bound.number() && bound.rank() == 0);
  };
  if (x.type == ElementType::float32 && !x.known && (low || high) && is_plain(low) &&
      is_plain(high) && !(low && high && low.number() > high.number())) {
    if (low.number() == 0 && high.number() == 6) return elementwise(OpId::relu6, {x});
    Object bounds;
    if (low) bounds.set("min", written_real(*low.number()));
    if (high) bounds.set("max", written_real(*high.number()));
    return elementwise(OpId::clamp, {x}, bounds);
  }
  if (low) x = elementwise(OpId::maximum, {x, low});
  return high ? elementwise(OpId::minimum, {x, high}) : x;
}

ImportedTensor translate_prelu(const Use& use) {
  const ImportedTensor& x = use.x();
  ImportedTensor slope = use.input(1);
  if (use.opset < 7 && slope.rank() == 1) slope = with_trailing_axes(slope, x.rank() - 1);
  const SymInt count = product_of(slope.shape);
  const bool is_by_channel = x.rank() >= 2 && slope.rank() >= x.rank() - 1 &&
                             slope.dim(1 - x.rank()) == count && x.dim(1) == count;
  if (slope.can_be_weight() && slope.type == x.type && slope.rank() <= x.rank() &&
      (count == 1 || is_by_channel)) {
    return emit({OpId::prelu,
                 {x},
                 {{"num_parameters", written(count)}},
                 {{"weight", reshape(slope, {count})}}},
                x.shape);
  }
  return where(compare(OpId::lt, x, 0), x * slope, x);
}

/// Old opsets take all axes from `axis` on as one.
ImportedTensor along_axis(
    const Use& use, const std::function<ImportedTensor(const ImportedTensor&, int64_t)>& function) {
  const ImportedTensor& x = use.x();
  const int64_t axis = x.axis(use.integer("axis", use.opset < 13 ? 1 : -1));
  Lengths shape = x.shape;
  if (use.opset < 13) {
    shape[axis] = product_of(std::span(x.shape).subspan(axis));
    shape.resize(axis + 1);
  }
  return reshape(function(reshape(x, shape), axis + 1 == std::ssize(shape) ? -1 : axis), x.shape);
}

Rule softmax_rule(std::string_view onnx_op, OpId op) {
  return {onnx_op, Takes::floats, "axis", [op](const Use& use) {
            return along_axis(use, [&](const ImportedTensor& x, int64_t axis) {
              return emit({op, {x}, {{"dim", axis}}}, x.shape);
            });
          }};
}

ImportedTensor one_at_maximum(const ImportedTensor& x, int64_t axis) {
  const ImportedTensor place =
      x.builder->emit({OpId::argmax, {x}, {{"dim", axis}, {"keepdim", true}}}, ElementType::int64,
                      reduced_shape(x, {x.axis(axis)}, true));
  const ImportedTensor places =
      with_trailing_axes(arange(*x.builder, 0, x.dim(axis)), x.rank() - x.axis(axis));
  return cast(elementwise(OpId::eq, {place, places}), x.type);
}

/// Our layer acts in training and not in inference, whichever mode the file was written in.
Results translate_dropout(const Use& use) {
  const ImportedTensor& x = use.x();
  const std::optional<double> ratio = use.has(1) ? use.input(1).number() : use.number("ratio", 0.5);
  const bool trains = use.opset < 7 ? !use.flag("is_test")
                                    : use.has(2) && use.known(2, "training_mode").number() != 0;
  if (trains && !ratio) refuse("needs its input `ratio` to be a constant");
  ImportedTensors results = {x};
  if (const double p = ratio.value_or(0); p > 0 && p <= 1)
    results[0] = emit({OpId::dropout, {x}, {{"p", written_real(p)}}}, x.shape);
  if (use.node.outputs.size() > 1 && use.opset >= 10 && (!trains || ratio == 0)) {
    results.push_back(filled(x.shape, use.builder.scalar(ElementType::boolean, 1)));
  }
  return results;
}

}  // namespace

Rules activation_rules() {
  using enum Takes;
  return {
      unary_rule("Atanh", floats, OpId::atanh),
      unary_rule("Ceil", floats, OpId::ceil),
      unary_rule("Cos", floats, OpId::cos),
      unary_rule("Cosh", floats, OpId::cosh),
      unary_rule("Erf", floats, OpId::erf),
      unary_rule("Exp", floats, OpId::exp),
      unary_rule("Floor", floats, OpId::floor),
      unary_rule("HardSwish", floats, OpId::hardswish),
      unary_rule("Log", floats, OpId::log),
      unary_rule("Mish", floats, OpId::mish),
      unary_rule("Round", floats, OpId::round),
      unary_rule("Sigmoid", floats, OpId::sigmoid),
      unary_rule("Sin", floats, OpId::sin),
      unary_rule("Sinh", floats, OpId::sinh),
      unary_rule("Softplus", floats, OpId::softplus),
      unary_rule("Sqrt", floats, OpId::sqrt),
      unary_rule("Tan", floats, OpId::tan),
      unary_rule("Tanh", floats, OpId::tanh),
      softmax_rule("Softmax", OpId::softmax),
      softmax_rule("LogSoftmax", OpId::log_softmax),
      {"Hardmax", floats, "axis", [](const Use& use) { return along_axis(use, one_at_maximum); }},
      {"Relu", numbers, "",
       [](const Use& use) {
         if (is_real(use.x().type)) return elementwise(OpId::relu, {use.x()});
         return elementwise(OpId::maximum, {use.x(), like(use.x(), 0)});
       }},
      {"LeakyRelu", floats, "alpha",
       [](const Use& use) {
         return elementwise(OpId::leaky_relu, {use.x()},
                            {{"negative_slope", written_real(use.number("alpha", 0.01))}});
       }},
      {"ThresholdedRelu", floats, "alpha",
       [](const Use& use) {
         return where(compare(OpId::gt, use.x(), use.number("alpha", 1)), use.x(),
                      like(use.x(), 0));
       }},
      {"PRelu", floats, "", translate_prelu},
      {"Elu", floats, "alpha", [](const Use& use) { return elu(use.x(), use.number("alpha", 1)); }},
      {"Celu", floats, "alpha",
       [](const Use& use) {
         const double alpha = use.number("alpha", 1);
         if (!(alpha > 0)) refuse("needs a positive `alpha`");
         return elu(use.x() / alpha, 1) * alpha;
       }},
      {"Selu", floats, "alpha gamma", translate_selu},
      {"Gelu", floats, "approximate=none|tanh",
       [](const Use& use) {
         if (use.text("approximate", "none") == "none") return elementwise(OpId::gelu, {use.x()});
         return elementwise(OpId::gelu, {use.x()}, {{"approximate", "tanh"}});
       }},
      {"Swish", floats, "alpha",
       [](const Use& use) {
         return use.x() * elementwise(OpId::sigmoid, {use.x() * use.number("alpha", 1)});
       }},
      {"HardSigmoid", floats, "alpha beta", translate_hard_sigmoid},
      {"Softsign", floats, "",
       [](const Use& use) { return use.x() / (elementwise(OpId::abs, {use.x()}) + 1); }},
      {"Shrink", floats, "bias lambd",
       [](const Use& use) {
         const ImportedTensor& x = use.x();
         const double bias = use.number("bias", 0);
         const double bound = use.number("lambd", 0.5);
         return where(compare(OpId::lt, x, -bound), x + bias,
                      where(compare(OpId::gt, x, bound), x + -bias, like(x, 0)));
       }},
      {"Clip", held, "min max", translate_clip},
      {"Dropout", floats, "ratio seed is_test", translate_dropout},
  };
}

}  // namespace dagweft::importer

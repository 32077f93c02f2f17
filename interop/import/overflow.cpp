#include <dagweft/interop/import/overflow.hpp>

#include <algorithm>
#include <cmath>
#include <set>

namespace dagweft::importer {
namespace {

/// Far enough below 2^31 that the estimate's own rounding hides no overflow.
constexpr double too_large = 2.147e9;
constexpr int deepest_search = 6;
/// Sums of lengths and positions get no check. They would need axes far longer than this to fail.
constexpr double longest_axis = 1 << 24;

using Ops = std::set<std::string_view>;

double largest_known(const ConstantValue& values) {
  double largest = values.formulas.empty() ? 0 : longest_axis;
  for (const int64_t value : values.integers)
    largest = std::max(largest, std::abs(static_cast<double>(value)));
  return largest;
}

/// Whether each element has the magnitude of some element of the step's first input.
bool keeps_magnitudes(const ImportedTensor& x) {
  const Traits traits = x.traits();
  return (traits.view && traits.result == Meaning::as_input) || x.made_by(OpId::cast) ||
         x.made_by(OpId::abs) || x.made_by(OpId::neg) || x.made_by(OpId::identity);
}

/// A bound on the magnitude of an integer tensor, from the last steps that made it.
double largest_in(const ImportedTensor& x, int depth = 0) {
  if (x.type == ElementType::boolean) return 1;
  if (is_real(x.type) || depth == deepest_search) return INFINITY;
  if (x.known) return largest_known(*x.known);
  const auto operand = [&](size_t index) { return largest_in(x.step->inputs[index], depth + 1); };
  if (keeps_magnitudes(x)) return operand(0);
  if (x.made_by(OpId::add) || x.made_by(OpId::sub)) return operand(0) + operand(1);
  if (x.made_by(OpId::mul)) return operand(0) * operand(1);
  if (x.made_by(OpId::cumsum)) return operand(0) * longest_axis;
  if (x.made_by(OpId::argmax) || x.made_by(OpId::argmin) || x.made_by(OpId::topk, 1))
    return longest_axis;
  const Step* counting = x.made_by(OpId::arange);
  return counting && counting->attributes.size() == 1 ? longest_axis : INFINITY;
}

bool can_overflow(const Use& use, const ImportedTensor& result) {
  static const Ops growing = {"Add",      "Sub",       "Mul",        "Pow",
                              "Neg",      "Abs",       "CumSum",     "CumProd",
                              "ReduceL1", "ReduceSum", "ReduceProd", "ReduceSumSquare"};
  if (result.type != ElementType::int64 || !result.step) return false;
  const bool casts_real = use.node.op.starts_with("Cast") && is_real(use.x().type);
  return (casts_real || growing.contains(use.node.op)) && !(largest_in(result) < too_large);
}

ImportedTensor estimate_of(const Use& use, const Rule& rule) {
  if (use.node.op.starts_with("Cast")) return cast(use.x(), ElementType::float32);
  const bool has_axes = use.node.op.starts_with("Reduce") || use.node.op.starts_with("Cum");
  ImportedTensors inputs;
  for (size_t index = 0; index < use.size(); ++index) {
    const ImportedTensor input = use.optional_input(index);
    inputs.push_back(index > 0 && has_axes ? input : cast(input, ElementType::float32));
  }
  return rule.translate(Use(use.builder, use.node, use.opset, std::move(inputs)))[0];
}

/// A run-time assertion. It looks up zeros in a table of one row, so a true condition is an index
/// out of range, which stops the run.
ImportedTensor zeros_unless(const ImportedTensor& condition, const OnnxNode& node) {
  const SymInt count = product_of(condition.shape);
  const std::string reason = fmt::format(
      "Fails if the int64 result of `{}` passes the 32 bits that dagweft computes in.", node.op);
  const ImportedTensor places = reshape(cast(condition, ElementType::int32), {count});
  return reshape(emit({.op = OpId::index_select,
                       .inputs = {condition.builder->vector({0}), places},
                       .attributes = {{"description", reason}, {"dim", 0}},
                       .purpose = "int32_overflow"},
                      {count}),
                 condition.shape);
}

}  // namespace

ImportedTensor checked_for_overflow(const Use& use, const Rule& rule,
                                    const ImportedTensor& result) {
  if (!can_overflow(use, result)) return result;
  const ImportedTensor magnitude = elementwise(OpId::abs, {estimate_of(use, rule)});
  return result + zeros_unless(compare(OpId::ge, magnitude, too_large), use.node);
}

}  // namespace dagweft::importer

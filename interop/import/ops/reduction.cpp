#include <ranges>

#include <dagweft/interop/import/limits.hpp>
#include <dagweft/interop/import/ops/rule.hpp>
#include <dagweft/ir/expr.hpp>

// Our reductions work in float32, which has too few digits for every int32. So integers are summed
// by `cumsum`, and compared in two halves.

namespace dagweft::importer {
namespace {

/// It keeps the axes if `keepdim` is set.
using Reduction =
    std::function<ImportedTensor(const ImportedTensor& x, const Sizes& axes, bool keepdim)>;

Rule reduction_rule(std::string_view op, Takes takes, const Reduction& reduction) {
  return {op, takes, "axes keepdims noop_with_empty_axes", [reduction](const Use& use) {
            Sizes axes = sorted_axes(use.x(), values_of(use.listed("axes", 1)));
            if (axes.empty() && !use.flag("noop_with_empty_axes"))
              axes = axis_range(0, use.x().rank());
            return reduction(use.x(), axes, use.flag("keepdims", true));
          }};
}

/// `step` is the elementwise op, and `scan` the layer that runs it along an axis.
ImportedTensor last_of_scan(OpId step, OpId scan, ImportedTensor x, const Sizes& axes,
                            bool keepdim) {
  const Lengths shape = reduced_shape(x, axes, keepdim);
  for (const int64_t axis : axes | std::views::reverse) {
    if (!x.is_known() || x.known->size() > max_formulas) {
      x = select(emit({scan, {x}, {{"dim", axis}}}, x.shape), axis, -1);
      continue;
    }
    ImportedTensor total = select(x, axis, 0);
    for (int64_t at = 1; at < x.shape[axis].value(); ++at)
      total = elementwise(step, {total, select(x, axis, at)});
    x = total;
  }
  return reshape(x, shape);
}

ImportedTensor total_of(const ImportedTensor& x, const Sizes& axes, bool keepdim) {
  return is_real(x.type) ? reduce(OpId::sum, x, axes, keepdim)
                         : last_of_scan(OpId::add, OpId::cumsum, x, axes, keepdim);
}

ImportedTensor extremum_of(OpId op, const ImportedTensor& x, const Sizes& axes, bool keepdim) {
  if (!is_computed(x.type)) refuse("is not supported on {}", to_string(x.type));
  const auto in_float = [&](const ImportedTensor& values, bool keep) {
    return cast(reduce(op, cast(values, ElementType::float32), axes, keep), x.type);
  };
  if (dtype_of(x.type) != DType::int32) return in_float(x, keepdim);
  constexpr double half = 65536;
  const ImportedTensor high = elementwise(OpId::floor_divide, {x, like(x, half)});
  const ImportedTensor best_high = in_float(high, true);
  const ImportedTensor low = where(elementwise(OpId::eq, {high, best_high}), x - high * half,
                                   like(x, op == OpId::amax ? 0 : half));
  return reshape(best_high * half + in_float(low, true), reduced_shape(x, axes, keepdim));
}

Rule extremum_place_rule(std::string_view onnx_op, OpId op, OpId extremum) {
  return {onnx_op, Takes::numbers, "axis keepdims select_last_index", [=](const Use& use) {
            const int64_t axis = use.x().axis(use.integer("axis", 0));
            const bool keepdim = use.flag("keepdims", true);
            const bool from_end = use.flag("select_last_index");
            Step search{op, {from_end ? flip(use.x(), axis) : use.x()}, {{"dim", axis}}};
            if (ImportedTensor& x = search.inputs[0]; !is_real(x.type)) {
              x = elementwise(OpId::eq, {x, extremum_of(extremum, x, {axis}, true)});
              search.op = OpId::argmax;
            }
            if (keepdim) search.attributes.set("keepdim", true);
            const ImportedTensor place = use.builder.emit(search, ElementType::int64,
                                                          reduced_shape(use.x(), {axis}, keepdim));
            return from_end ? use.builder.whole(use.x().shape[axis] - 1) - place : place;
          }};
}

Rule scan_rule(std::string_view onnx_op, OpId op, double identity) {
  return {onnx_op, Takes::numbers, "exclusive reverse", [=](const Use& use) {
            const int64_t axis = use.x().axis(use.length(1, "axis").value());
            ImportedTensor x = use.flag("reverse") ? flip(use.x(), axis) : use.x();
            if (use.flag("exclusive")) {
              Padding shift(x.rank());
              shift[axis].before = 1;
              x = slice(pad(x, shift, identity), axis, 0, x.shape[axis]);
            }
            x = emit({op, {x}, {{"dim", axis}}}, x.shape);
            return use.flag("reverse") ? flip(x, axis) : x;
          }};
}

Reduction by_layer(OpId op) { return std::bind_front(reduce, op); }

/// `after(sum(before(x)))`, where either function may be left out.
Reduction around_sum(std::optional<OpId> before, std::optional<OpId> after) {
  return [=](const ImportedTensor& x, const Sizes& axes, bool keepdim) {
    const ImportedTensor terms =
        before ? elementwise(*before, ImportedTensors(before == OpId::mul ? 2 : 1, x)) : x;
    const ImportedTensor total = total_of(terms, axes, keepdim);
    return after ? elementwise(*after, {total}) : total;
  };
}

}  // namespace

Rules reduction_rules() {
  using enum Takes;
  return {
      reduction_rule("ReduceSum", numbers, total_of),
      reduction_rule("ReduceMean", floats, by_layer(OpId::mean)),
      reduction_rule("ReduceLogSumExp", floats, by_layer(OpId::logsumexp)),
      reduction_rule("ReduceMax", held, std::bind_front(extremum_of, OpId::amax)),
      reduction_rule("ReduceMin", held, std::bind_front(extremum_of, OpId::amin)),
      reduction_rule("ReduceProd", numbers,
                     std::bind_front(last_of_scan, OpId::mul, OpId::cumprod)),
      reduction_rule("ReduceL1", numbers, around_sum(OpId::abs, {})),
      reduction_rule("ReduceL2", floats, around_sum(OpId::mul, OpId::sqrt)),
      reduction_rule("ReduceSumSquare", numbers, around_sum(OpId::mul, {})),
      reduction_rule("ReduceLogSum", floats, around_sum({}, OpId::log)),
      extremum_place_rule("ArgMax", OpId::argmax, OpId::amax),
      extremum_place_rule("ArgMin", OpId::argmin, OpId::amin),
      scan_rule("CumSum", OpId::cumsum, 0),
      scan_rule("CumProd", OpId::cumprod, 1),
  };
}

}  // namespace dagweft::importer

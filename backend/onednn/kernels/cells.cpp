#include <dagweft/backend/onednn/kernels/cells.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dagweft/backend/onednn/kernels/cells.cpp"
#include <hwy/foreach_target.h>

#include <dagweft/backend/onednn/kernels/vector-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace dagweft::onednn::HWY_NAMESPACE {
namespace {

/// Addresses one SIMD vector of one sample's hidden units, in any gate of any of a step's tensors.
template <class Place>
struct Units {
  Place at;
  int64_t row;

  HWY_INLINE Vec load(RowsAt rows, int gate = 0) const {
    return at.load(rows[row] + gate * rows.gate_stride);
  }
  HWY_INLINE Vec store(Vec vector, RowsAt rows, int gate = 0) const {
    at.store(vector, rows[row] + gate * rows.gate_stride);
    return vector;
  }
};

template <class Step, class Body>
HWY_INLINE void for_units(const Step& step, Body body) {
  for (int64_t row = 0; row < step.rows; ++row) {
    if (step.ended.contains(row)) continue;
    sweep(step.units, [&](auto at) HWY_ATTR { body(Units<decltype(at)>{at, row}); });
  }
}

/// Runs one time step. `next` computes a vector of the new hidden state from its gates and the
/// current state.
template <class Next>
HWY_INLINE void advance(const ForwardStep& step, Next next) {
  for_units(step, [&](auto units) HWY_ATTR {
    const Vec hidden = units.store(units.load(step.hidden), step.previous);
    units.store(next(units, hidden), step.output);
  });
}

template <class Place>
HWY_INLINE Vec gate_input(const Units<Place>& units, const ForwardStep& step, int gate) {
  return units.load(step.projected, gate) + units.load(step.recurrent, gate);
}

HWY_INLINE Vec sigmoid_slope(Vec y) { return hn::NegMulAdd(y, y, y); }
HWY_INLINE Vec tanh_slope(Vec y) { return hn::NegMulAdd(y, y, splat(1)); }

template <bool Relu>
HWY_FLATTEN void elman_forward(ForwardStep step) {
  advance(step, [&](auto units, Vec /*hidden*/) HWY_ATTR {
    const Vec x = gate_input(units, step, 0);
    return units.store(Relu ? maximum(x, splat(0)) : tanh(x), step.trace);
  });
}

template <bool Relu>
HWY_FLATTEN void elman_backward(BackwardStep step) {
  for_units(step, [&](auto units) HWY_ATTR {
    const Vec g = units.load(step.upstream) + units.load(step.hidden);
    const Vec y = units.load(step.trace);
    units.store(Relu ? hn::IfThenZeroElse(y <= splat(0), g) : g * tanh_slope(y), step.projected);
  });
}

// The trace, which backward reads, holds the three gates and the term that the reset gate
// multiplied.
HWY_FLATTEN void gru_forward(ForwardStep step) {
  advance(step, [&](auto units, Vec hidden) HWY_ATTR {
    const Vec reset = units.store(sigmoid(gate_input(units, step, 0)), step.trace, 0);
    const Vec update = units.store(sigmoid(gate_input(units, step, 1)), step.trace, 1);
    const Vec recalled =
        units.store(units.load(step.recurrent, 2) + units.load(step.extra), step.trace, 3);
    const Vec candidate = units.store(
        tanh(hn::MulAdd(reset, recalled, units.load(step.projected, 2))), step.trace, 2);
    return hn::MulAdd(update, hidden - candidate, candidate);
  });
}

HWY_FLATTEN void gru_backward(BackwardStep step) {
  for_units(step, [&](auto units) HWY_ATTR {
    const Vec g = units.load(step.upstream) + units.load(step.hidden);
    const Vec reset = units.load(step.trace, 0);
    const Vec update = units.load(step.trace, 1);
    const Vec candidate = units.load(step.trace, 2);
    const Vec to_candidate = hn::NegMulAdd(g, update, g) * tanh_slope(candidate);
    const Vec to_reset = to_candidate * units.load(step.trace, 3) * sigmoid_slope(reset);
    const Vec to_update = g * (units.load(step.previous) - candidate) * sigmoid_slope(update);
    units.store(units.store(to_reset, step.projected, 0), step.recurrent, 0);
    units.store(units.store(to_update, step.projected, 1), step.recurrent, 1);
    units.store(units.store(to_candidate, step.projected, 2) * reset, step.recurrent, 2);
    units.store(g * update, step.hidden);
  });
}

// The trace, which backward reads, holds the four gates and the incoming cell state. The second
// tanh gets a pass of its own, since the processor cannot overlap turns with so long a chain.
HWY_FLATTEN void lstm_forward(ForwardStep step) {
  for_units(step, [&](auto units) HWY_ATTR {
    const auto input = [&](int gate) HWY_ATTR { return gate_input(units, step, gate); };
    const Vec inputs[] = {input(0), input(1), input(2), input(3)};
    const Vec admit = units.store(sigmoid(inputs[0]), step.trace, 0);
    const Vec forget = units.store(sigmoid(inputs[1]), step.trace, 1);
    const Vec candidate = units.store(tanh(inputs[2]), step.trace, 2);
    units.store(sigmoid(inputs[3]), step.trace, 3);
    const Vec cell = units.store(units.load(step.extra), step.trace, 4);
    units.store(hn::MulAdd(forget, cell, admit * candidate), step.extra);
  });
  advance(step, [&](auto units, Vec /*hidden*/)
                    HWY_ATTR { return units.load(step.trace, 3) * tanh(units.load(step.extra)); });
}

HWY_FLATTEN void lstm_backward(BackwardStep step) {
  for_units(step, [&](auto units) HWY_ATTR {
    const Vec g = units.load(step.upstream) + units.load(step.hidden);
    const Vec admit = units.load(step.trace, 0);
    const Vec forget = units.load(step.trace, 1);
    const Vec candidate = units.load(step.trace, 2);
    const Vec show = units.load(step.trace, 3);
    const Vec cell = units.load(step.trace, 4);
    const Vec shown = tanh(hn::MulAdd(forget, cell, admit * candidate));
    const Vec to_cell = hn::MulAdd(g * show, tanh_slope(shown), units.load(step.cell));
    units.store(to_cell * candidate * sigmoid_slope(admit), step.projected, 0);
    units.store(to_cell * cell * sigmoid_slope(forget), step.projected, 1);
    units.store(to_cell * admit * tanh_slope(candidate), step.projected, 2);
    units.store(g * shown * sigmoid_slope(show), step.projected, 3);
    units.store(to_cell * forget, step.cell);
  });
}

Cell lookup_cell(attr::Cell kind) {
  if (kind == attr::Cell::lstm) return {lstm_forward, lstm_backward};
  if (kind == attr::Cell::gru) return {gru_forward, gru_backward};
  if (kind == attr::Cell::relu) return {elman_forward<true>, elman_backward<true>};
  return {elman_forward<false>, elman_backward<false>};
}

}  // namespace
}  // namespace dagweft::onednn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dagweft::onednn {

HWY_EXPORT(lookup_cell);

Cell find_cell(attr::Cell kind) { return HWY_DYNAMIC_DISPATCH(lookup_cell)(kind); }

}  // namespace dagweft::onednn
#endif

#include <dagweft/backend/onednn/ops/rnn/steps.hpp>

namespace dagweft::onednn {
namespace {

class ForwardSteps : public Steps {
 public:
  ForwardSteps(const Recurrence& recurrence, int64_t rows)
      : Steps(recurrence, rows), product_(scratch_.reserve(most_tile_rows * product_stride)) {}

  void operator()(const Slice& slice) const {
    const Range turns = turns_of(slice);
    for (int64_t step = turns.first; step < turns.end(); ++step) {
      if (step > 0 || !r_.skips_first) recurrent_.load(slice, incoming(slice, step, whole()));
      for (const StepTile& tile : recurrent_.tiles(band_of(slice))) advance(slice, step, tile);
    }
  }

 private:
  using enum ForwardOperand;

  RowsAt incoming(const Slice& slice, int64_t step, const StepTile& tile) const {
    return step > 0 ? at_step(slice, output, r_.width, step - 1, tile)
                    : of_state(slice, initial, tile);
  }

  RowsAt extra_of(const Slice& slice, const StepTile& tile) const {
    if (r_.cell == attr::Cell::lstm) return of_state(slice, last_cell, tile);
    if (r_.cell != attr::Cell::gru) return {};
    return {slice.floats(static_cast<size_t>(extra)) + tile.units.first, 0};
  }

  void advance(const Slice& slice, int64_t step, const StepTile& tile) const {
    const ForwardStep cells{.rows = tile.rows.count,
                            .units = tile.units.count,
                            .projected = at_step(slice, projected, r_.gates * r_.width, step, tile),
                            .recurrent = {product_.in(slice), product_stride, tile.units.count},
                            .hidden = incoming(slice, step, tile),
                            .extra = extra_of(slice, tile),
                            .output = at_step(slice, output, r_.width, step, tile),
                            .previous = at_step(slice, previous, r_.width, step, tile),
                            .trace = at_step(slice, trace, r_.traced, step, tile),
                            .ended = ended(slice, step, tile)};
    if (step == 0 && r_.cell == attr::Cell::lstm)
      copy_tile(tile, of_state(slice, extra, tile), cells.extra);
    if (step == 0 && r_.skips_first) {
      fill(cells.recurrent.first, cells.rows * product_stride, 0);
    } else {
      WantedLines wanted(tile);
      if (prefetches()) {
        wanted.add(cells.projected, r_.gates);
        wanted.add(cells.trace, r_.traced / r_.width);
        wanted.add(cells.output);
        wanted.add(cells.previous);
      }
      recurrent_.multiply(slice, tile, cells.recurrent, false, wanted.list());
    }
    cell_.forward(cells);
    if (r_.lengths_operand) repeat_ended_states(cells);
  }

  /// A sample that has ended keeps its state.
  static void repeat_ended_states(const ForwardStep& step) {
    for (int64_t row = 0; row < step.rows; ++row) {
      if (!step.ended.contains(row)) continue;
      std::copy_n(step.hidden[row], step.units, step.previous[row]);
      std::copy_n(step.hidden[row], step.units, step.output[row]);
    }
  }

  Scratch::Part product_;
};

class BackwardSteps : public Steps {
 public:
  using Steps::Steps;

  /// A product reads the gradients of all units' gates, so it opens the turn after their cell's.
  void operator()(const Slice& slice) const {
    const Range turns = turns_of(slice);
    for (int64_t turn = turns.first; turn < turns.end(); ++turn) {
      const int64_t step = r_.times - 1 - turn;
      if (turn > 0) recurrent_.load(slice, recurrent_of(slice, step + 1, whole()));
      for (const StepTile& tile : recurrent_.tiles(band_of(slice))) {
        turn > 0 ? recall(slice, step, tile) : start(slice, tile);
        if (step >= 0) retreat(slice, step, tile);
      }
    }
  }

 private:
  using enum BackwardOperand;

  bool is_gru() const { return r_.cell == attr::Cell::gru; }

  RowsAt recurrent_of(const Slice& slice, int64_t step, const StepTile& tile) const {
    return at_step(slice, is_gru() ? recurrent : projected, r_.gates * r_.width, step, tile);
  }

  void start(const Slice& slice, const StepTile& tile) const {
    const RowsAt state = of_state(slice, hidden, tile);
    for (int64_t row = 0; row < tile.rows.count; ++row) fill(state[row], tile.units.count, 0);
    copy_tile(tile, of_state(slice, last_cell, tile), of_state(slice, cell, tile));
  }

  /// Gives the hidden state of a step the gradient from the gates of the step after it.
  void recall(const Slice& slice, int64_t step, const StepTile& tile) const {
    WantedLines wanted(tile);
    const bool looks_ahead = step >= 0 && prefetches();
    if (looks_ahead) {
      wanted.add(at_step(slice, upstream, r_.width, step, tile));
      wanted.add(at_step(slice, trace, r_.traced, step, tile), r_.traced / r_.width);
      wanted.add(at_step(slice, projected, r_.gates * r_.width, step, tile), r_.gates);
    }
    if (looks_ahead && is_gru()) {
      wanted.add(at_step(slice, previous, r_.width, step, tile));
      wanted.add(recurrent_of(slice, step, tile), r_.gates);
    }
    recurrent_.multiply(slice, tile, of_state(slice, hidden, tile), is_gru() || r_.lengths_operand,
                        wanted.list());
  }

  void retreat(const Slice& slice, int64_t step, const StepTile& tile) const {
    const BackwardStep cells{
        .rows = tile.rows.count,
        .units = tile.units.count,
        .upstream = at_step(slice, upstream, r_.width, step, tile),
        .previous = at_step(slice, previous, r_.width, step, tile),
        .trace = at_step(slice, trace, r_.traced, step, tile),
        .hidden = of_state(slice, hidden, tile),
        .cell = of_state(slice, cell, tile),
        .projected = at_step(slice, projected, r_.gates * r_.width, step, tile),
        .recurrent = recurrent_of(slice, step, tile),
        .ended = ended(slice, step, tile)};
    cell_.backward(cells);
    if (r_.lengths_operand) pass_ended_gradients(cells);
  }

  /// The gradient of an ended sample's state passes the step by, and none reaches the gates. The
  /// product then adds to `hidden`, so that is cleared for the other samples, unless their cell has
  /// set it.
  void pass_ended_gradients(const BackwardStep& step) const {
    for (int64_t row = 0; row < step.rows; ++row) {
      if (!step.ended.contains(row)) {
        if (!is_gru()) fill(step.hidden[row], step.units, 0);
        continue;
      }
      for (int64_t unit = 0; unit < step.units; ++unit)
        step.hidden[row][unit] += step.upstream[row][unit];
      for (int64_t gate = 0; gate < r_.gates; ++gate) {
        fill(step.projected[row] + gate * r_.width, step.units, 0);
        fill(step.recurrent[row] + gate * r_.width, step.units, 0);
      }
    }
  }
};

}  // namespace

Kernel recurrence_kernel(const Recurrence& r, int64_t rows) {
  return r.forward ? kernel_of_steps<ForwardSteps>(r, rows)
                   : kernel_of_steps<BackwardSteps>(r, rows);
}

}  // namespace dagweft::onednn

#include <algorithm>
#include <array>

#include <dagweft/backend/onednn/ops/rnn/recurrence.hpp>
#include <dagweft/backend/onednn/primitives/scratch.hpp>

// The time steps of a recurrence. Nothing but the operands carries over from one step to the next.

namespace dagweft::onednn {
namespace {

/// With more, what a tile's cells read and write would no longer fit in the L1 cache.
constexpr int64_t most_tile_rows = 24;

/// Some samples and a block of their hidden units.
struct StepTile {
  Range rows;
  Range units;
};

/// The lines that a tile's cells will read and write. Each sample's lie far from the next one's, so
/// the processor does not foresee them.
class WantedLines {
 public:
  explicit WantedLines(const StepTile& tile) : tile_(tile) { list_[0] = {}; }

  void add(RowsAt rows, int64_t gates = 1) {
    for (int64_t gate = 0; gate < gates; ++gate) {
      // If rows do not start on a line, the block before has fetched the first one.
      for (int64_t unit = tile_.units.count - 1; unit >= 0; unit -= widest_vector)
        list_[count_++] = {rows.first + gate * rows.gate_stride + unit, rows.stride,
                           tile_.rows.count};
    }
    list_[count_] = {};
  }
  const Lines* list() const { return list_.data(); }

 private:
  StepTile tile_;
  size_t count_ = 0;
  std::array<Lines, 12 * 4 + 1> list_;  ///< A GRU's gradient has 12 tensors or gates of 4 lines.
};

/// What forward and backward share: the tiles, their addresses and their product.
class Steps {
 public:
  Steps(const Recurrence& recurrence, int64_t rows)
      : r_(recurrence),
        cell_(find_cell(r_.cell)),
        rows_(rows),
        state_stride_(staggered(words_of(r_.factor, r_.depth()))),
        state_(scratch_.reserve(rows * state_stride_)) {
    for (const Range band : r_.bands) {
      std::vector<StepTile>& tiles = tiles_.emplace_back();
      for (const Range block : r_.blocks_of(band)) {
        for (const Range some : divide(rows, 1, (rows + most_tile_rows - 1) / most_tile_rows))
          tiles.push_back({some, block});
      }
    }
  }

  int64_t scratch_bytes() const { return scratch_.bytes(); }

 protected:
  Range turns_of(const Slice& slice) const {
    return r_.is_by_units() ? Range{slice.turn, 1} : Range{0, r_.turns()};
  }
  const std::vector<StepTile>& tiles_of(const Slice& slice) const {
    return tiles_[r_.is_by_units() ? slice.first : 0];
  }
  /// A narrow layer's product is too short to hide anything, and the processor follows a few
  /// samples by itself.
  bool prefetches() const { return r_.width > 2 * widest_vector && rows_ > 2; }
  StepTile whole() const { return {{0, rows_}, {0, r_.width}}; }
  /// Steps are counted in the order of the forward pass.
  int64_t time_of(int64_t step) const { return r_.reverse ? r_.times - 1 - step : step; }

  /// A tile of a [batch, time, length] operand.
  RowsAt at_step(const Slice& slice, auto operand, int64_t length, int64_t step,
                 const StepTile& tile) const {
    float* first = slice.floats(static_cast<size_t>(operand));
    return {first + (tile.rows.first * r_.times + time_of(step)) * length + tile.units.first,
            r_.times * length, r_.width};
  }
  /// A tile of a [batch, width] one.
  RowsAt of_state(const Slice& slice, auto operand, const StepTile& tile) const {
    float* first = slice.floats(static_cast<size_t>(operand));
    return {first + tile.rows.first * r_.width + tile.units.first, r_.width};
  }
  EndedRows ended(const Slice& slice, int64_t step, const StepTile& tile) const {
    if (!r_.lengths_operand) return {};
    return {slice.ints(*r_.lengths_operand) + tile.rows.first, time_of(step)};
  }

  /// Copies the left operand of a step's products, which also rounds it if they are in bf16.
  void load_state(const Slice& slice, RowsAt state) const {
    pack_along(r_.factor, {rows_, r_.depth(), state.stride, state_stride_}, state.first,
               state_.in(slice));
  }
  void multiply(const Slice& slice, const StepTile& tile, RowsAt result, bool accumulate,
                const WantedLines& wanted) const {
    const float* matrix = slice.floats(0) + r_.matrix_start(tile.units.first);
    multiply_panels({.factor = r_.factor,
                     .rows = tile.rows.count,
                     .depth = words_of(r_.factor, r_.depth()),
                     .columns = tile.units.count * r_.columns_per_unit(),
                     .a = {state_.in(slice) + tile.rows.first * state_stride_, state_stride_, 1},
                     .b = {matrix, r_.matrix_stride(tile.units)},
                     .c = {result.first, result.stride},
                     .accumulate = accumulate,
                     .ahead = wanted.list()});
  }

  static void copy_tile(const StepTile& tile, RowsAt source, RowsAt target) {
    copy_stretches({tile.rows.count, tile.units.count, source.stride, target.stride}, source.first,
                   target.first);
  }

  Recurrence r_;
  Cell cell_;
  int64_t rows_;
  std::vector<std::vector<StepTile>> tiles_;  ///< Of each band.
  Scratch scratch_;
  int64_t state_stride_;
  Scratch::Part state_;
};

class ForwardSteps : public Steps {
 public:
  ForwardSteps(const Recurrence& recurrence, int64_t rows)
      : Steps(recurrence, rows), product_(scratch_.reserve(most_tile_rows * product_stride)) {}

  void operator()(const Slice& slice) const {
    const Range turns = turns_of(slice);
    for (int64_t step = turns.first; step < turns.end(); ++step) {
      if (step > 0 || !r_.skips_first) load_state(slice, incoming(slice, step, whole()));
      for (const StepTile& tile : tiles_of(slice)) advance(slice, step, tile);
    }
  }

 private:
  using enum ForwardOperand;
  static constexpr int64_t product_stride = 4 * widest_vector;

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
      multiply(slice, tile, cells.recurrent, false, wanted);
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
      if (turn > 0) load_state(slice, recurrent_of(slice, step + 1, whole()));
      for (const StepTile& tile : tiles_of(slice)) {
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
    multiply(slice, tile, of_state(slice, hidden, tile), is_gru() || r_.lengths_operand, wanted);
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
  const auto kernel_of = [&](const auto& steps) -> Kernel {
    return {steps, steps.scratch_bytes(),
            std::string(r.is_by_units() ? "bands+" : "") +
                (r.factor == Factor::bf16_pair ? "highway:bf16" : "highway")};
  };
  return r.forward ? kernel_of(ForwardSteps(r, rows)) : kernel_of(BackwardSteps(r, rows));
}

}  // namespace dagweft::onednn

#include <dagweft/backend/onednn/ops/rnn/steps.hpp>

// An LSTM whose hidden state is a projection of what its cells show. Each of a step's two products
// reads all that the other wrote, so each has a turn of its own.

namespace dagweft::onednn {
namespace {

/// In a row of the trace, what the cells show follows the four gates and the cell state.
constexpr int64_t shown_gate = 5;

class ProjectedSteps : public Steps {
 public:
  ProjectedSteps(const Recurrence& recurrence, int64_t rows)
      : Steps(recurrence, rows),
        state_width_(r_.forward ? r_.recurrent.depth : r_.recurrent.units),
        projection_(r_.projection.value(), r_.projection_operand, rows, scratch_),
        product_(scratch_.reserve(most_tile_rows * product_stride)) {}

 protected:
  RowsAt product_of(const Slice& slice, const StepTile& tile) const {
    return {product_.in(slice), product_stride, tile.units.count};
  }

  static void clear_ended(const StepTile& tile, EndedRows ended, RowsAt rows, int64_t gates = 1) {
    for (int64_t row = 0; row < tile.rows.count; ++row) {
      for (int64_t gate = 0; gate < gates && ended.contains(row); ++gate)
        fill(rows[row] + gate * rows.gate_stride, tile.units.count, 0);
    }
  }

  int64_t state_width_;
  TiledProduct projection_;
  Scratch::Part product_;
};

class ProjectedForward : public ProjectedSteps {
 public:
  using ProjectedSteps::ProjectedSteps;

  void operator()(const Slice& slice) const {
    const Range turns = turns_of(slice);
    for (int64_t turn = turns.first; turn < turns.end(); ++turn) {
      const int64_t step = turn / 2;
      if (turn % 2 == 0) {
        recurrent_.load(slice, incoming(slice, step, whole()));
        for (const StepTile& tile : recurrent_.tiles(band_of(slice))) advance(slice, step, tile);
      } else {
        projection_.load(slice, shown(slice, step, whole()));
        for (const StepTile& tile : projection_.tiles(band_of(slice))) project(slice, step, tile);
      }
    }
  }

 private:
  using enum ForwardOperand;

  RowsAt incoming(const Slice& slice, int64_t step, const StepTile& tile) const {
    return step > 0 ? at_step(slice, output, state_width_, step - 1, tile)
                    : of_state(slice, initial, state_width_, tile);
  }

  RowsAt shown(const Slice& slice, int64_t step, const StepTile& tile) const {
    RowsAt rows = at_step(slice, trace, r_.traced, step, tile);
    rows.first += shown_gate * r_.width;
    return rows;
  }

  /// The cell would also copy the incoming state, which has another width here. So it is given its
  /// spent product to copy onto itself.
  void advance(const Slice& slice, int64_t step, const StepTile& tile) const {
    const RowsAt product = product_of(slice, tile);
    const ForwardStep cells{.rows = tile.rows.count,
                            .units = tile.units.count,
                            .projected = at_step(slice, projected, r_.gates * r_.width, step, tile),
                            .recurrent = product,
                            .hidden = product,
                            .extra = of_state(slice, last_cell, tile),
                            .output = shown(slice, step, tile),
                            .previous = product,
                            .trace = at_step(slice, trace, r_.traced, step, tile),
                            .ended = ended(slice, step, tile)};
    if (step == 0) copy_tile(tile, of_state(slice, extra, tile), cells.extra);
    WantedLines wanted(tile);
    if (prefetches()) {
      wanted.add(cells.projected, r_.gates);
      wanted.add(cells.trace, r_.traced / r_.width);
    }
    recurrent_.multiply(slice, tile, product, false, wanted.list());
    cell_.forward(cells);
    clear_ended(tile, cells.ended, cells.output);
  }

  /// A sample that has ended keeps its state.
  void project(const Slice& slice, int64_t step, const StepTile& tile) const {
    const RowsAt before = incoming(slice, step, tile);
    const RowsAt after = at_step(slice, output, state_width_, step, tile);
    projection_.multiply(slice, tile, after, false);
    copy_tile(tile, before, at_step(slice, previous, state_width_, step, tile));
    const EndedRows over = ended(slice, step, tile);
    for (int64_t row = 0; row < tile.rows.count; ++row) {
      if (over.contains(row)) std::copy_n(before[row], tile.units.count, after[row]);
    }
  }
};

class ProjectedBackward : public ProjectedSteps {
 public:
  using ProjectedSteps::ProjectedSteps;

  void operator()(const Slice& slice) const {
    const Range turns = turns_of(slice);
    for (int64_t turn = turns.first; turn < turns.end(); ++turn) {
      const int64_t step = r_.times - 1 - turn / 2;
      if (turn % 2 == 0) {
        if (turn > 0) recurrent_.load(slice, gates_of(slice, step + 1, whole()));
        for (const StepTile& tile : recurrent_.tiles(band_of(slice))) recall(slice, step, tile);
      } else {
        projection_.load(slice, at_step(slice, recurrent, state_width_, step, whole()));
        for (const StepTile& tile : projection_.tiles(band_of(slice))) retreat(slice, step, tile);
      }
    }
  }

 private:
  using enum BackwardOperand;

  bool is_last(int64_t step) const { return step + 1 == r_.times; }

  RowsAt gates_of(const Slice& slice, int64_t step, const StepTile& tile) const {
    return at_step(slice, projected, r_.gates * r_.width, step, tile);
  }

  /// Sums the gradient of a step's hidden state. It goes on to the projection, or for a sample that
  /// has ended, stays in `hidden` for the step before.
  void recall(const Slice& slice, int64_t step, const StepTile& tile) const {
    const RowsAt state = of_state(slice, hidden, state_width_, tile);
    const int64_t units = tile.units.count;
    for (int64_t row = 0; row < tile.rows.count && is_last(step); ++row) fill(state[row], units, 0);
    if (!is_last(step)) recurrent_.multiply(slice, tile, state, true);
    if (step < 0) return;
    const RowsAt given = at_step(slice, upstream, state_width_, step, tile);
    const RowsAt passed = at_step(slice, recurrent, state_width_, step, tile);
    const EndedRows over = ended(slice, step, tile);
    for (int64_t row = 0; row < tile.rows.count; ++row) {
      float* const total = over.contains(row) ? state[row] : passed[row];
      const float* const later = state[row];
      const float* const own = given[row];
#pragma omp simd
      for (int64_t unit = 0; unit < units; ++unit) total[unit] = later[unit] + own[unit];
      fill(over.contains(row) ? passed[row] : state[row], units, 0);
    }
  }

  void retreat(const Slice& slice, int64_t step, const StepTile& tile) const {
    std::array<float, product_stride> nothing_more{};
    const BackwardStep cells{.rows = tile.rows.count,
                             .units = tile.units.count,
                             .upstream = product_of(slice, tile),
                             .trace = at_step(slice, trace, r_.traced, step, tile),
                             .hidden = {nothing_more.data(), 0},
                             .cell = of_state(slice, cell, tile),
                             .projected = gates_of(slice, step, tile),
                             .ended = ended(slice, step, tile)};
    if (is_last(step)) copy_tile(tile, of_state(slice, last_cell, tile), cells.cell);
    WantedLines wanted(tile);
    if (prefetches()) {
      wanted.add(cells.trace, shown_gate);
      wanted.add(cells.projected, r_.gates);
    }
    projection_.multiply(slice, tile, cells.upstream, false, wanted.list());
    cell_.backward(cells);
    clear_ended(tile, cells.ended, cells.projected, r_.gates);
  }
};

}  // namespace

Kernel projected_lstm_kernel(const Recurrence& r, int64_t rows) {
  return r.forward ? kernel_of_steps<ProjectedForward>(r, rows)
                   : kernel_of_steps<ProjectedBackward>(r, rows);
}

}  // namespace dagweft::onednn

#pragma once

#include <algorithm>
#include <array>

#include <dagweft/backend/onednn/ops/rnn/recurrence.hpp>
#include <dagweft/backend/onednn/primitives/scratch.hpp>

// What the time steps of all recurrences share. Nothing but the operands carries over from one step
// to the next.

namespace dagweft::onednn {

/// With more, what a tile's cells read and write would no longer fit in the L1 cache.
inline constexpr int64_t most_tile_rows = 24;
/// Of the scratch memory that takes a tile's product.
inline constexpr int64_t product_stride = 4 * widest_vector;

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

/// One product of a step, tile by tile.
class TiledProduct {
 public:
  TiledProduct(const StepWeights& weights, size_t operand, int64_t rows, Scratch& scratch)
      : w_(weights),
        operand_(operand),
        rows_(rows),
        state_stride_(staggered(words_of(w_.factor, w_.depth))),
        state_(scratch.reserve(rows * state_stride_)) {
    for (const Range band : w_.bands) {
      std::vector<StepTile>& tiles = tiles_.emplace_back();
      for (const Range block : w_.blocks_of(band)) {
        for (const Range some : divide(rows, 1, (rows + most_tile_rows - 1) / most_tile_rows))
          tiles.push_back({some, block});
      }
    }
  }

  /// A product with fewer bands than another leaves some threads without tiles.
  std::span<const StepTile> tiles(size_t band) const {
    return band < tiles_.size() ? tiles_[band] : std::span<const StepTile>();
  }

  /// Copies the left operand, which also rounds it if the product is in bf16.
  void load(const Slice& slice, RowsAt state) const {
    pack_along(w_.factor, {rows_, w_.depth, state.stride, state_stride_}, state.first,
               state_.in(slice));
  }
  void multiply(const Slice& slice, const StepTile& tile, RowsAt result, bool accumulate,
                const Lines* ahead = nullptr) const {
    const float* matrix = slice.floats(operand_) + w_.matrix_start(tile.units.first);
    multiply_panels({.factor = w_.factor,
                     .rows = tile.rows.count,
                     .depth = words_of(w_.factor, w_.depth),
                     .columns = tile.units.count * w_.columns_per_unit,
                     .a = {state_.in(slice) + tile.rows.first * state_stride_, state_stride_, 1},
                     .b = {matrix, w_.matrix_stride(tile.units)},
                     .c = {result.first, result.stride},
                     .accumulate = accumulate,
                     .ahead = ahead});
  }

 private:
  StepWeights w_;
  size_t operand_;
  int64_t rows_;
  std::vector<std::vector<StepTile>> tiles_;  ///< Of each band.
  int64_t state_stride_;
  Scratch::Part state_;
};

/// The turns of a pass, and the addresses of its tiles.
class Steps {
 public:
  Steps(const Recurrence& recurrence, int64_t rows)
      : r_(recurrence),
        cell_(find_cell(r_.cell)),
        rows_(rows),
        recurrent_(r_.recurrent, 0, rows, scratch_) {}

  int64_t scratch_bytes() const { return scratch_.bytes(); }

 protected:
  Range turns_of(const Slice& slice) const {
    return r_.is_by_units() ? Range{slice.turn, 1} : Range{0, r_.turns()};
  }
  size_t band_of(const Slice& slice) const { return r_.is_by_units() ? slice.first : 0; }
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
  /// A tile of a [batch, length] one.
  static RowsAt of_state(const Slice& slice, auto operand, int64_t length, const StepTile& tile) {
    float* first = slice.floats(static_cast<size_t>(operand));
    return {first + tile.rows.first * length + tile.units.first, length};
  }
  RowsAt of_state(const Slice& slice, auto operand, const StepTile& tile) const {
    return of_state(slice, operand, r_.width, tile);
  }
  EndedRows ended(const Slice& slice, int64_t step, const StepTile& tile) const {
    if (!r_.lengths_operand) return {};
    return {slice.ints(*r_.lengths_operand) + tile.rows.first, time_of(step)};
  }

  static void copy_tile(const StepTile& tile, RowsAt source, RowsAt target) {
    copy_stretches({tile.rows.count, tile.units.count, source.stride, target.stride}, source.first,
                   target.first);
  }

  Recurrence r_;
  Cell cell_;
  int64_t rows_;
  Scratch scratch_;
  TiledProduct recurrent_;
};

template <class Pass>
Kernel kernel_of_steps(const Recurrence& r, int64_t rows) {
  const Pass steps(r, rows);
  return {steps, steps.scratch_bytes(),
          std::string(r.is_by_units() ? "bands+" : "") +
              (r.recurrent.factor == Factor::bf16_pair ? "highway:bf16" : "highway")};
}

}  // namespace dagweft::onednn

#pragma once

#include <vector>

#include <dagweft/backend/onednn/kernels/cells.hpp>
#include <dagweft/backend/onednn/kernels/panels.hpp>
#include <dagweft/backend/onednn/lowering/sharing.hpp>
#include <dagweft/backend/planner.hpp>

// Samples are independent in a recurrence, so each thread runs all time steps of its slice without
// a barrier. Where there are too few samples, each thread takes a band of hidden units instead. Its
// part of the weights then stays in its cache, and each time step is a turn of the task.
//
// A step goes through its units a block at a time: one product, and then the cell on its result,
// which is still in the L1 cache.

namespace dagweft::onednn {

/// One pass of one layer in one direction.
struct Recurrence {
  attr::Cell cell;
  bool forward;
  bool reverse;
  Factor factor;
  int64_t times;
  int64_t width;
  int64_t gates;
  int64_t traced;            ///< The length of a row of the trace.
  std::vector<Range> bands;  ///< The hidden units of each thread, or one band of them all.
  bool skips_first = false;  ///< The initial state is zeros, or in backward needs no gradient.
  std::optional<size_t> lengths_operand;

  bool is_by_units() const { return bands.size() > 1; }
  /// In backward, the last turn only passes the gradient on to the initial state.
  int64_t turns() const { return times + (!forward && !skips_first); }

  // The product of a step takes the hidden state to the gates, or in backward the gates to it.

  int64_t depth() const { return forward ? width : gates * width; }
  int64_t columns_per_unit() const { return forward ? gates : 1; }
  /// Each has up to 64 columns, which is as many as the product keeps in registers.
  std::vector<Range> blocks_of(Range band) const {
    const int64_t most = std::max<int64_t>(4 / columns_per_unit(), 1) * widest_vector;
    std::vector<Range> blocks = divide(band.count, widest_vector, (band.count + most - 1) / most);
    for (Range& block : blocks) block.first += band.first;
    return blocks;
  }

  // The packed weights hold one matrix for each block, with the block's columns gate after gate.

  int64_t matrix_stride(Range block) const {
    return columns_per_unit() * round_up(block.count, widest_vector);
  }
  int64_t matrix_start(int64_t unit) const {
    return unit * columns_per_unit() * words_of(factor, depth());
  }
};

enum class ForwardOperand : size_t {
  weights,
  projected,
  initial,
  output,
  previous,
  trace,
  extra,  ///< A GRU's bias, or an LSTM's initial cell state.
  last_cell,
};

enum class BackwardOperand : size_t {
  weights,
  upstream,
  last_cell,
  previous,
  trace,
  projected,
  hidden,
  cell,
  recurrent,  ///< Only for a GRU.
};

/// Adds the task that packs `weight`, which must be laid out as [width, gates * width].
TaskOperand add_packed_weights(PlanBuilder& plan, const Recurrence& r, const BufferView& weight);

/// For slices of that many samples.
Kernel recurrence_kernel(const Recurrence& r, int64_t rows);

}  // namespace dagweft::onednn

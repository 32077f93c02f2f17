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

/// The weights of a product that each step makes, from `depth` numbers to some units.
struct StepWeights {
  Factor factor;
  int64_t depth;
  int64_t units;
  int64_t columns_per_unit;
  /// They lie as [units, depth], as backward finds them, and not as [depth, columns].
  bool transposed;
  std::vector<Range> bands;  ///< The units of each thread, or one band of them all.

  /// Each has up to 64 columns, which is as many as the product keeps in registers.
  std::vector<Range> blocks_of(Range band) const {
    const int64_t most = std::max<int64_t>(4 / columns_per_unit, 1) * widest_vector;
    std::vector<Range> blocks = divide(band.count, widest_vector, (band.count + most - 1) / most);
    for (Range& block : blocks) block.first += band.first;
    return blocks;
  }

  // Once packed, they hold one matrix for each block, with the block's columns gate after gate.

  int64_t matrix_stride(Range block) const {
    return columns_per_unit * round_up(block.count, widest_vector);
  }
  int64_t matrix_start(int64_t unit) const {
    return unit * columns_per_unit * words_of(factor, depth);
  }
};

/// One pass of one layer in one direction.
struct Recurrence {
  attr::Cell cell;
  bool forward;
  bool reverse;
  int64_t times;
  int64_t width;  ///< The hidden units.
  int64_t gates;
  int64_t traced;  ///< The length of a row of the trace.
  /// From the hidden state to the gates, or in backward from the gates to it.
  StepWeights recurrent;
  /// Of an LSTM: from what its cells show to the hidden state, or in backward the other way.
  std::optional<StepWeights> projection;
  size_t projection_operand = 0;
  bool skips_first = false;  ///< The initial state is zeros, or in backward needs no gradient.
  std::optional<size_t> lengths_operand;

  int64_t bands() const {
    return std::max(std::ssize(recurrent.bands), projection ? std::ssize(projection->bands) : 0);
  }
  bool is_by_units() const { return bands() > 1; }
  /// One for each product. In backward, the last only passes the gradient on to the initial state.
  int64_t turns() const { return times * (projection ? 2 : 1) + (!forward && !skips_first); }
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
  recurrent,  ///< Only for a GRU, and for a projection.
};

/// Adds the task that packs `weight`.
TaskOperand add_packed_weights(PlanBuilder& plan, const StepWeights& w, const BufferView& weight);

// For slices of that many samples.
Kernel recurrence_kernel(const Recurrence& r, int64_t rows);
Kernel projected_lstm_kernel(const Recurrence& r, int64_t rows);

}  // namespace dagweft::onednn

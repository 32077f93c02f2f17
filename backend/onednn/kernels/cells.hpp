#pragma once

#include <cstdint>

#include <dagweft/ir/attributes.hpp>

// One time step of a recurrent layer, after its matmul.

namespace dagweft::onednn {

/// One time step of a [batch, time, width] tensor, or the whole of a [batch, width] one.
struct RowsAt {
  float* first;
  int64_t stride;
  int64_t gate_stride = 0;  ///< If a row holds several gates.

  float* operator[](int64_t row) const { return first + row * stride; }
};

/// The samples that have no step at the present time, which a cell leaves untouched.
struct EndedRows {
  const int32_t* lengths = nullptr;  ///< Null if every sample has all steps.
  int64_t time = 0;

  bool contains(int64_t row) const { return lengths && time >= lengths[row]; }
};

struct ForwardStep {
  int64_t rows;
  int64_t units;  ///< The hidden units to compute, counted from where each tensor is given.
  RowsAt projected;
  RowsAt recurrent;  ///< The incoming hidden state times the weights.
  RowsAt hidden;     ///< The incoming state.
  RowsAt extra;      ///< An LSTM's cell state, which is updated in place, or a GRU's bias.
  RowsAt output;
  RowsAt previous;
  RowsAt trace;
  EndedRows ended;
};

struct BackwardStep {
  int64_t rows;
  int64_t units;
  RowsAt upstream;
  RowsAt previous;
  RowsAt trace;
  /// On entry, the gradient of this step's hidden state from later steps. A GRU overwrites it with
  /// the part of the previous state's gradient that does not pass through the recurrent weights.
  RowsAt hidden;
  RowsAt cell;
  RowsAt projected;
  RowsAt recurrent;  ///< Differs from `projected` only in a GRU.
  EndedRows ended;
};

/// A step is passed by value, so that the compiler knows that no store changes it.
struct Cell {
  void (*forward)(ForwardStep step);
  void (*backward)(BackwardStep step);
};

Cell find_cell(attr::Cell kind);

}  // namespace dagweft::onednn

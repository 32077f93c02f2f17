#pragma once

#include <algorithm>

#include <dagweft/ir/types.hpp>

namespace dagweft::onednn {

/// Maps the positions of a dense loop to the offsets of a strided operand, in runs that are as long
/// as possible.
class Walk {
 public:
  Walk(const Sizes& sizes, const Sizes& strides) {
    for (size_t axis = sizes.size(); axis-- > 0;) {
      if (!axes_.empty() && strides[axis] == axes_.back().stride * axes_.back().size) {
        axes_.back().size *= sizes[axis];
      } else {
        axes_.push_back({sizes[axis], strides[axis]});
      }
    }
    if (axes_.empty()) axes_.push_back({1, 1});
  }

  /// Between the elements of a run.
  int64_t stride() const { return axes_[0].stride; }
  int64_t run_length() const { return axes_[0].size; }
  bool is_dense() const { return axes_.size() == 1 && stride() == 1; }

  /// Within each block of positions, the loop reads one stretch of the operand over and over.
  struct Repetition {
    int64_t period = 0;  ///< The stretch's length; 0 if nothing repeats.
    int64_t block = 0;
    bool whole = false;  ///< There is only one block.
  };

  Repetition repetition() const {
    if (stride() == 0) return {1, axes_[0].size, axes_.size() == 1};
    if (stride() != 1 || axes_.size() < 2 || axes_[1].stride != 0) return {};
    return {axes_[0].size, axes_[0].size * axes_[1].size, axes_.size() == 2};
  }

  /// The offset of the run that holds that position.
  int64_t run_at(int64_t position) const { return offset_of_row(position / axes_[0].size); }

  /// Runs of one length, that follow each other in the loop.
  struct Runs {
    int64_t count;
    int64_t length;
    int64_t spacing;  ///< In the operand.
  };

  /// Calls `visit(done, offset, runs)` until it has covered the positions [first, first + count).
  template <class Visit>
  void cover(int64_t first, int64_t count, Visit visit) const {
    const Axis& inner = axes_[0];
    const Axis& outer = axes_.size() > 1 ? axes_[1] : no_axis;
    int64_t column = first % inner.size;
    int64_t row = first / inner.size;
    for (int64_t done = 0; done < count; column = 0) {
      const int64_t left = count - done;
      Runs runs{1, std::min(inner.size - column, left), outer.stride};
      if (column == 0 && left >= 2 * inner.size)
        runs.count = std::min(left / inner.size, outer.size - row % outer.size);
      visit(done, offset_of_row(row) + column * inner.stride, runs);
      done += runs.count * runs.length;
      row += runs.count;
    }
  }

 private:
  struct Axis {
    int64_t size;
    int64_t stride;
  };
  static constexpr Axis no_axis{1, 0};

  int64_t offset_of_row(int64_t row) const {
    int64_t offset = 0;
    for (size_t axis = 1; axis + 1 < axes_.size(); row /= axes_[axis++].size) {
      offset += row % axes_[axis].size * axes_[axis].stride;
    }
    return offset + row * axes_.back().stride;
  }

  std::vector<Axis> axes_;  ///< Innermost first.
};

}  // namespace dagweft::onednn

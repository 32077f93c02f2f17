#include <dagweft/backend/onednn/kernels/loop.hpp>

#include <algorithm>
#include <bit>
#include <bitset>
#include <cstring>

#include <dagweft/backend/onednn/kernels/convert.hpp>
#include <dagweft/backend/onednn/kernels/copies.hpp>
#include <dagweft/backend/onednn/kernels/walk.hpp>
#include <dagweft/backend/planner.hpp>

namespace dagweft::onednn {
namespace {

constexpr int64_t floats_per_line = cache_line_bytes / float_bytes;
/// A broadcast operand longer than this is cheaper to gather than to copy into a ring for each
/// slice.
constexpr int64_t longest_period = 2048;
/// A scalar that is broadcast over fewer positions than this is gathered like any other operand,
/// since holding it would cut the tiles short.
constexpr int64_t least_held = 256;

/// Fills an array with copies of its first `period` elements.
void repeat(float* array, int64_t period, int64_t length) {
  for (int64_t done = period; done < length; done *= 2) {
    std::memcpy(array + done, array, std::min(done, length - done) * sizeof(float));
  }
}

void prefetch(const float* array, int64_t length) {
#pragma GCC unroll 4
  for (int64_t done = 0; done < length; done += floats_per_line) __builtin_prefetch(array + done);
}

/// A stream, and the way in which the loop accesses it.
struct Route : LoopCode::Stream {
  Walk walk;
  /// The length of a broadcast operand that repeats, or 0. Scratch memory then holds a ring of
  /// copies of it, one tile plus one period long, so every tile is a contiguous part of the ring. A
  /// per-channel vector thus needs no copying for each tile.
  int64_t period;
  int64_t ring = 0;
  int64_t row_elements;
  Reducer reducer{};

  float* data(const Slice& slice) const { return slice.floats(operand); }
  /// The offset of `data(slice)` within the whole operand.
  int64_t skipped(const Slice& slice) const { return sliced ? slice.first * row_elements : 0; }
  float* stretch(const Slice& slice, int64_t position) const {
    return data(slice) + (walk.run_at(position) - skipped(slice));
  }
  uint8_t* bools_at(const Slice& slice, int64_t offset) const {
    return static_cast<uint8_t*>(slice.operands[operand]) + (offset - skipped(slice));
  }
  /// Copies the period that repeats at that position.
  void load_period(const Slice& slice, int64_t position, float* target) const {
    if (is_bool) return widen_bools({1, period}, 1, bools_at(slice, walk.run_at(position)), target);
    std::memcpy(target, stretch(slice, position), period * sizeof(float));
  }
  float* in_ring(const Slice& slice, int64_t position) const {
    // Most periods are powers of two, and a division would cost as much as a short tile.
    const bool is_power = (period & (period - 1)) == 0;
    return static_cast<float*>(slice.scratch) + ring +
           (is_power ? position & (period - 1) : position % period);
  }
};

/// Longer tiles need fewer calls, but the tiles of all slots must fit in the L1 cache together.
int64_t tile_length(const LoopCode& code) {
  const uint64_t fitting = (48 << 10) / float_bytes / code.slots;
  return std::min(std::clamp<int64_t>(std::bit_floor(fitting), 128, 512),
                  round_up(product(code.sizes), floats_per_line));
}

/// Without prefetching, a loop over main memory would alternate between waiting for operands and
/// computing with the bus idle. So before each instruction it prefetches this many floats of the
/// next tile.
int64_t fetch_step(const LoopCode& code, int64_t tile) {
  if (product(code.sizes) < 1 << 20 || code.instructions.empty()) return 0;
  return round_up(tile / std::ssize(code.instructions), floats_per_line);
}

class Loop {
 public:
  explicit Loop(const LoopCode& code)
      : code_(code),
        row_elements_(product(code.sizes) / code.extent),
        tile_(tile_length(code)),
        fetch_step_(fetch_step(code, tile_)),
        block_(product(code.sizes)),
        scratch_(code.slots * tile_) {
    for (const LoopCode::Stream& stream : code.stores)
      (stream.is_bool ? narrowed_ : dense_).push_back(route(stream));
    for (const LoopCode::Stream& stream : code.loads) {
      const Route load = route(stream, true);
      loads_like(load).push_back(load);
    }
    for (const LoopCode::Reduction& reduction : code.reductions) {
      reductions_.push_back(route(reduction.target));
      reductions_.back().reducer = reduction.reducer;
      is_reduced_[reduction.target.slot] = true;
    }
  }

  int64_t scratch_bytes() const { return scratch_ * float_bytes; }

  void operator()(const Slice& slice) const {
    const int64_t first = slice.first * row_elements_;
    const int64_t end = first + slice.rows * row_elements_;
    Slots slots;
    for (int slot = 0; slot < code_.slots; ++slot)
      slots[slot] = {static_cast<float*>(slice.scratch) + slot * tile_, -1};
    for (const auto& [slot, bits] : code_.immediates) hold(slots, slot, bits);
    for (const Route& route : reductions_) {
      const int64_t length = route.sliced ? slice.rows * route.row_elements : route.elements;
      if (route.sliced || slice.opens) fill(route.data(slice), length, route.reducer.identity);
    }
    for (int64_t start = first; start < end;) {
      const int64_t stop = std::min(round_up(start + 1, block_), end);
      run_block(slice, slots, start, stop);
      start = stop;
    }
  }

 private:
  using Slots = std::array<FormulaOperand, LoopCode::max_slots>;

  Route route(const LoopCode::Stream& stream, bool is_load = false) {
    const Walk walk(code_.sizes, stream.strides);
    Route result{stream, walk, 0, scratch_, stream.elements / code_.extent};
    const auto [period, block, whole] = walk.repetition();
    const bool is_held = is_load && period == 1;
    const int64_t least_block = is_held ? least_held : 2 * (period + tile_);
    if (period == 0 || period > longest_period || (!whole && block < least_block)) {
      if (!walk.is_dense() && walk.run_length() <= tile_)
        short_run_ = std::max(short_run_, walk.run_length());
      return result;
    }
    result.period = period;
    // Blocks are products of the loop's innermost axes, so the shortest divides the others.
    block_ = std::min(block_, block);
    if (!is_held) scratch_ += round_up(period + tile_, floats_per_line);
    return result;
  }

  std::vector<Route>& loads_like(const Route& load) {
    if (load.walk.is_dense() && !load.is_bool) return dense_;
    if (load.period == 0) return walked_;
    return load.period == 1 ? held_ : repeated_;
  }

  /// Makes a slot a scalar. Instructions read only one vector of it, but a reduction reads a whole
  /// tile.
  void hold(Slots& slots, int slot, float value) const {
    fill(slots[slot].data, is_reduced_[slot] ? tile_ : floats_per_line, value);
    slots[slot].mask = 0;
  }

  void run_block(const Slice& slice, Slots& slots, int64_t start, int64_t stop) const {
    auto* scratch = static_cast<float*>(slice.scratch);
    const int64_t longest = std::min(tile_, stop - start);
    for (const Route& route : held_) {
      float value = 0;
      route.load_period(slice, start, &value);
      hold(slots, route.slot, value);
    }
    for (const Route& route : repeated_) {
      route.load_period(slice, start, scratch + route.ring);
      repeat(scratch + route.ring, route.period, route.period - 1 + longest);
    }
    for (const Route& route : reductions_) {
      if (route.period)
        fill(scratch + route.ring, route.period - 1 + longest, route.reducer.identity);
    }
    const int64_t step = tile_ / short_run_ * short_run_;
    for (int64_t position = start; position < stop; position += step) {
      run_tile(slice, slots, position, std::min(step, stop - position));
    }
    for (const Route& route : reductions_) {
      if (route.period) drain(route, scratch + route.ring, route.stretch(slice, start), longest);
    }
  }

  void run_tile(const Slice& slice, Slots& slots, int64_t position, int64_t length) const {
    for (const Route& route : dense_) {
      slots[route.slot].data = route.data(slice) + (position - route.skipped(slice));
    }
    for (const Route& route : repeated_) slots[route.slot].data = route.in_ring(slice, position);
    for (const Route& route : walked_)
      slots[route.slot].data = gather(route, slice, position, length);
    int64_t fetched = 0;
    for (const auto& [formula, in, result] : code_.instructions) {
      const int64_t stop = std::min(fetched + fetch_step_, length);
      if (fetched < stop) {
        for (const Route& route : dense_)
          prefetch(slots[route.slot].data + length + fetched, stop - fetched);
      }
      fetched = stop;
      formula(slots.data(), in, slots[result].data, length);
    }
    for (const Route& route : narrowed_)
      narrow_to_bools(slots[route.slot].data, length, route.bools_at(slice, position));
    for (const Route& route : reductions_)
      reduce(route, slice, slots[route.slot].data, position, length);
  }

  float* gather(const Route& route, const Slice& slice, int64_t position, int64_t count) const {
    float* tile = static_cast<float*>(slice.scratch) + route.slot * tile_;
    const int64_t stride = route.walk.stride();
    route.walk.cover(position, count, [&](int64_t done, int64_t offset, Walk::Runs runs) {
      const Stretches stretches{runs.count, runs.length, runs.spacing, runs.length};
      if (route.is_bool)
        return widen_bools(stretches, stride, route.bools_at(slice, offset), tile + done);
      float* source = route.data(slice) + (offset - route.skipped(slice));
      if (stride == 0) {
        spread_stretches(stretches, source, tile + done);
      } else if (stride != 1) {
        for (int64_t row = 0; row < runs.count; ++row) {
          copy_stretches({runs.length, 1, stride, 1}, source + row * runs.spacing,
                         tile + done + row * runs.length);
        }
      } else if (runs.length < count) {
        copy_stretches(stretches, source, tile + done);
      } else {
        tile = source;
      }
    });
    return tile;
  }

  static void accumulate(const Route& route, float* totals, const float* values, int64_t length) {
    route.reducer.combine(totals, values, totals, length);
  }

  /// A period longer than the tile wraps around the ring, so that all channels are summed in the
  /// same order, and equal channels get equal sums.
  static void reduce_in_ring(const Route& route, const Slice& slice, const float* tile,
                             int64_t position, int64_t count) {
    float* const ring = route.in_ring(slice, 0);
    float* const place = route.in_ring(slice, position);
    const int64_t ahead =
        count > route.period ? count : std::min(count, ring + route.period - place);
    accumulate(route, place, tile, ahead);
    if (ahead < count) accumulate(route, ring, tile + ahead, count - ahead);
  }

  static void reduce(const Route& route, const Slice& slice, const float* tile, int64_t position,
                     int64_t count) {
    if (route.period) return reduce_in_ring(route, slice, tile, position, count);
    const auto add = route.walk.stride() == 0 ? route.reducer.fold : route.reducer.pile;
    route.walk.cover(position, count, [&](int64_t done, int64_t offset, Walk::Runs runs) {
      add({runs.count, runs.length, runs.length, runs.spacing}, tile + done,
          route.data(slice) + (offset - route.skipped(slice)));
    });
  }

  /// Folds a ring in halves down to one period, and adds that to the result.
  static void drain(const Route& route, float* ring, float* target, int64_t longest) {
    if (route.period == 1) return route.reducer.fold({1, longest}, ring, target);
    for (int64_t length = route.period - 1 + longest; length > route.period;) {
      const int64_t kept = round_up((length + 1) / 2, route.period);
      accumulate(route, ring, ring + kept, length - kept);
      length = kept;
    }
    accumulate(route, target, ring, route.period);
  }

  LoopCode code_;
  int64_t row_elements_;

  int64_t tile_;
  int64_t fetch_step_;
  int64_t block_;    ///< Rings are laid out again after this many positions.
  int64_t scratch_;  ///< In floats.
  /// A tile holds a whole number of runs of this length, so that one call gathers them all.
  int64_t short_run_ = 1;
  std::vector<Route> dense_;
  std::vector<Route> held_;  ///< One value for a whole block.
  std::vector<Route> repeated_;
  std::vector<Route> walked_;
  std::vector<Route> narrowed_;  ///< The stores of bools.
  std::vector<Route> reductions_;
  std::bitset<LoopCode::max_slots> is_reduced_;
};

}  // namespace

Kernel make_loop_kernel(const LoopCode& code) {
  const Loop loop(code);
  return {loop, loop.scratch_bytes()};
}

}  // namespace dagweft::onednn

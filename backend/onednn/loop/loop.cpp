#include <dagweft/backend/onednn/loop/loop.hpp>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include <dagweft/backend/onednn/kernels/convert.hpp>
#include <dagweft/backend/onednn/kernels/interpreter.hpp>
#include <dagweft/backend/onednn/kernels/reducers.hpp>
#include <dagweft/backend/onednn/kernels/walk.hpp>
#include <dagweft/backend/onednn/loop/formulas.hpp>
#include <dagweft/backend/onednn/loop/logic.hpp>
#include <dagweft/backend/onednn/loop/machine_code.hpp>
#include <dagweft/backend/planner.hpp>

// The vector code sees only dense arrays and scalars. This file cuts a loop into tiles within which
// every operand is one or the other.

namespace dagweft::onednn {
namespace {

constexpr int64_t floats_per_line = cache_line_bytes / float_bytes;
/// A broadcast operand longer than this is cheaper to gather than to copy into a ring for each
/// slice.
constexpr int64_t longest_period = 2048;
/// A scalar that is broadcast over fewer positions than this is gathered like any other operand,
/// since holding it would cut the tiles short.
constexpr int64_t least_held = 256;
/// Filling a ring pays only if the loop then passes over about this many more positions.
constexpr int64_t least_repeated = 1024;
/// A sum is spread over at least this many floats, which keeps its rounding error small.
constexpr int64_t least_ring = 512;
/// The tiles of a loop, which take about half of the L1 cache.
constexpr int64_t tiled_floats = 6144;
/// In elements. The operands of a shorter loop are likely to be in cache.
constexpr int64_t least_prefetched = 1 << 18;

/// Fills an array with copies of its first `period` elements.
void repeat(float* array, int64_t period, int64_t length) {
  for (int64_t done = period; done < length; done *= 2) {
    std::memcpy(array + done, array, std::min(done, length - done) * sizeof(float));
  }
}

/// A stream, and the way in which the loop accesses it.
struct Route : LoopCode::Stream {
  size_t operand;
  Walk walk;
  /// The length of a broadcast or reduced operand that repeats, or 0. Its tile is then a ring of
  /// copies of it, so a per-channel vector needs no copying for each tile.
  int64_t period = 0;
  int64_t row_elements;
  int64_t element_bytes = size_of(dtype);
  int64_t tile = 0;  ///< Its offset in the scratch memory, in floats.
  Reducer reducer{};

  /// The address of an offset within the whole operand.
  std::byte* at(const Slice& slice, int64_t offset) const {
    const int64_t skipped = sliced ? slice.first * row_elements : 0;
    return slice.bytes(operand) + (offset - skipped) * element_bytes;
  }
  float* floats_at(const Slice& slice, int64_t offset) const {
    return reinterpret_cast<float*>(at(slice, offset));
  }
  float* tile_in(const Slice& slice) const { return static_cast<float*>(slice.scratch) + tile; }
};

class Loop {
 public:
  explicit Loop(const LoopCode& code)
      : row_elements_(product(code.sizes) / code.extent), block_(product(code.sizes)) {
    Tracer tracer = code.tracer;
    std::vector<Tracer::Store> stores;
    for (const LoopCode::Stream& load : code.loads) add_load(code, load);
    for (const LoopCode::Result& store : code.stores) {
      stores.push_back({next_port(), store.position});
      add_dense(code, route_of(code, store.stream));
    }
    for (const LoopCode::Result& reduction : code.reductions)
      stores.push_back(add_reduction(code, reduction, tracer));
    body_.instructions = tracer.finish(stores);
    lay_out_tiles();
    machine_code_ = compile_vector_code(body_);
  }

  int64_t scratch_bytes() const {
    return scratch_ * float_bytes + (machine_code_.run ? 0 : interpreter_scratch_bytes(body_));
  }
  const char* implementation() const { return machine_code_.run ? "jit" : "highway"; }

  void operator()(const Slice& slice) const {
    const int64_t first = slice.first * row_elements_;
    const int64_t end = first + slice.rows * row_elements_;
    for (const auto* routes : {&summed_in_ring_, &summed_}) {
      for (const Route& route : *routes) {
        const int64_t length = route.sliced ? slice.rows * route.row_elements : route.elements;
        if (route.sliced || slice.opens)
          fill(slice.floats(route.operand), length, route.reducer.identity);
      }
    }
    for (int64_t start = first; start < end;) {
      const int64_t stop = block_ >= end ? end : std::min(round_up(start + 1, block_), end);
      run_block(slice, start, stop);
      start = stop;
    }
  }

 private:
  using Kind = VectorPort::Kind;
  using Ports = std::array<void*, LoopCode::most_operands>;

  int next_port() const { return static_cast<int>(body_.ports.size()); }

  Route route_of(const LoopCode& code, const LoopCode::Stream& stream, bool is_load = false) {
    Route route{stream, body_.ports.size(), Walk(code.sizes, stream.strides), 0,
                stream.elements / code.extent};
    const auto [period, block, whole] = route.walk.repetition();
    const int64_t least_block = is_load && period == 1 ? least_held : 2 * period + least_repeated;
    if (period > 0 && period <= longest_period && (whole || block >= least_block)) {
      route.period = period;
      // Blocks are products of the loop's innermost axes, so the shortest divides the others.
      block_ = std::min(block_, block);
      unit_ = std::max(unit_, period);
    } else if (!route.walk.is_dense() && route.walk.run_length() <= least_held) {
      unit_ = std::max(unit_, route.walk.run_length());
    }
    return route;
  }

  void add(const Route& route, Kind kind, std::vector<Route>& routes) {
    body_.ports.push_back({kind});
    routes.push_back(route);
  }

  void add_dense(const LoopCode& code, const Route& route) {
    const bool is_long = product(code.sizes) >= least_prefetched;
    body_.ports.push_back({is_long ? Kind::stream : Kind::array, route.dtype});
    dense_.push_back(route);
  }

  void add_load(const LoopCode& code, const LoopCode::Stream& stream) {
    const Route route = route_of(code, stream, true);
    if (route.walk.is_dense()) return add_dense(code, route);
    if (route.period == 0) return add(route, Kind::array, gathered_);
    route.period == 1 ? add(route, Kind::scalar, held_) : add(route, Kind::ring, repeated_);
  }

  /// The vector code adds to a ring itself. Otherwise it writes a tile, which is then reduced.
  Tracer::Store add_reduction(const LoopCode& code, const LoopCode::Result& result,
                              Tracer& tracer) {
    const int port = next_port();
    Route route = route_of(code, result.stream);
    route.reducer = find_reducer(result.reduction);
    if (!route.period) {
      add(route, Kind::array, summed_);
      return {port, result.position};
    }
    add(route, Kind::ring, summed_in_ring_);
    const Formula combine = find_formula(result.reduction == OpId::sum ? OpId::add : OpId::maximum);
    return {port, combine({{tracer.load(port), {tracer, result.position}}}).position};
  }

  /// A tile is a whole number of rings. Only operands that pass through the scratch memory limit
  /// it, since they should stay in the L1 cache.
  void lay_out_tiles() {
    const int64_t groups = std::lcm(unit_, VectorCode::group_length);
    const bool wraps = groups <= longest_period;
    const bool is_limited = !wraps || !gathered_.empty() || !summed_.empty();
    const auto tiled = {&repeated_, &gathered_, &summed_in_ring_, &summed_};
    int64_t count = 1;
    for (const auto* routes : tiled) count += std::ssize(*routes);
    const int64_t wanted = is_limited ? std::max(tiled_floats / count, least_ring) : least_ring;
    const int64_t ring = round_up(std::min(wanted, block_), wraps ? groups : unit_);
    body_.ring_length = ring;
    tile_ = is_limited ? ring : round_up(block_, ring);
    for (auto* routes : tiled) {
      for (Route& route : *routes)
        route.tile = std::exchange(scratch_, scratch_ + round_up(ring, floats_per_line));
    }
    for (Route& route : held_) route.tile = scratch_++;
    scratch_ = round_up(scratch_, floats_per_line);
  }

  void run_block(const Slice& slice, int64_t start, int64_t stop) const {
    Ports ports;
    int64_t skipped = start % unit_;
    const int64_t span = std::min(body_.ring_length, round_up(skipped + stop - start, unit_));
    for (const Route& route : held_) ports[route.operand] = load_period(route, slice, start);
    for (const Route& route : repeated_)
      repeat(load_period(route, slice, start), route.period, span);
    for (const Route& route : summed_in_ring_)
      fill(route.tile_in(slice), span, route.reducer.identity);
    // A first tile that starts within the rings ends with them, so the others start at their start.
    for (int64_t position = start; position < stop; skipped = 0) {
      const int64_t length = std::min(skipped ? span - skipped : tile_, stop - position);
      for (const auto* routes : {&repeated_, &summed_in_ring_}) {
        for (const Route& route : *routes) ports[route.operand] = route.tile_in(slice) + skipped;
      }
      run_tile(slice, ports, position, length);
      position += length;
    }
    for (const Route& route : summed_in_ring_)
      drain(route, route.tile_in(slice), span, route.floats_at(slice, route.walk.run_at(start)));
  }

  void run_tile(const Slice& slice, Ports& ports, int64_t position, int64_t length) const {
    for (const Route& route : dense_) ports[route.operand] = route.at(slice, position);
    for (const Route& route : gathered_)
      ports[route.operand] = gather(route, slice, position, length);
    for (const Route& route : summed_) ports[route.operand] = route.tile_in(slice);
    if (machine_code_.run) {
      machine_code_.run(ports.data(), length);
    } else {
      interpret(body_, ports.data(), length, static_cast<float*>(slice.scratch) + scratch_);
    }
    for (const Route& route : summed_) reduce(route, slice, position, length);
  }

  /// Copies the period that repeats at that position to the start of the route's tile.
  static float* load_period(const Route& route, const Slice& slice, int64_t position) {
    const std::byte* source = route.at(slice, route.walk.run_at(position));
    widen(route.dtype, {1, route.period}, 1, source, route.tile_in(slice));
    return route.tile_in(slice);
  }

  static void* gather(const Route& route, const Slice& slice, int64_t position, int64_t count) {
    float* const tile = route.tile_in(slice);
    void* result = tile;
    const int64_t stride = route.walk.stride();
    route.walk.cover(position, count, [&](int64_t done, int64_t offset, Walk::Runs runs) {
      if (stride == 1 && runs.length == count && route.element_bytes == float_bytes) {
        result = route.at(slice, offset);
      } else {
        widen(route.dtype, {runs.count, runs.length, runs.spacing, runs.length}, stride,
              route.at(slice, offset), tile + done);
      }
    });
    return result;
  }

  static void reduce(const Route& route, const Slice& slice, int64_t position, int64_t count) {
    const auto add = route.walk.stride() == 0 ? route.reducer.fold : route.reducer.pile;
    route.walk.cover(position, count, [&](int64_t done, int64_t offset, Walk::Runs runs) {
      add({runs.count, runs.length, runs.length, runs.spacing}, route.tile_in(slice) + done,
          route.floats_at(slice, offset));
    });
  }

  /// Adds the periods of a ring to the result.
  static void drain(const Route& route, const float* ring, int64_t length, float* target) {
    if (route.period == 1) return route.reducer.fold({1, length}, ring, target);
    route.reducer.pile({length / route.period, route.period, route.period, 0}, ring, target);
  }

  VectorCode body_;
  MachineCode machine_code_;
  int64_t row_elements_;
  int64_t block_;  ///< Rings are laid out again after this many positions.
  /// The longest period or short run, which the others divide. A tile holds a whole number of them.
  int64_t unit_ = 1;
  int64_t tile_ = 0;
  int64_t scratch_ = 0;  ///< In floats.
  std::vector<Route> dense_;
  std::vector<Route> held_;  ///< One value for a whole block.
  std::vector<Route> repeated_;
  std::vector<Route> gathered_;
  std::vector<Route> summed_in_ring_;
  std::vector<Route> summed_;
};

}  // namespace

Kernel make_loop_kernel(const LoopCode& code) {
  if (is_long_logic(code)) return make_logic_kernel(code);
  const Loop loop(code);
  return {loop, loop.scratch_bytes(), loop.implementation()};
}

}  // namespace dagweft::onednn

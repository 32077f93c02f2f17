#pragma once

#include <dagweft/backend/onednn/lowering/plan_builder.hpp>

// How tasks that read or produce a weight are shared among threads.

namespace dagweft::onednn {

/// In floats. Channels, columns and hidden units are shared out in multiples of it.
inline constexpr int64_t widest_vector = 16;

struct Range {
  int64_t first;
  int64_t count;

  int64_t end() const { return first + count; }
};

/// At most that many ranges, as equal as can be, that start at multiples of `unit`.
std::vector<Range> divide(int64_t length, int64_t unit, int64_t parts);

/// What a product's FLOPs are worth in elements passed over, the unit of `split_by`.
inline double product_work(const Graph& graph, const Node& node) { return flops(graph, node) / 16; }

/// Whether a matrix so outweighs the rows that pass through it that threads should divide it, and
/// not them. Each thread then reads and updates only its own part of the weights.
bool divides_matrix(const PlanBuilder& plan, int64_t rows, int64_t k, int64_t n);

/// Whether a weight's gradient is best summed slice by slice, in a copy for each thread, while the
/// activations are in cache. If the copies would outweigh those, it is split after a barrier.
bool sums_by_slices(const PlanBuilder& plan, const Split& split, const BufferView& gradient,
                    int64_t activation_bytes);

/// Whether that split of a large task, which takes `rows` through the weight, is far from even.
bool leaves_threads_idle(const PlanBuilder& plan, const Split& split, const BufferView& weight,
                         int64_t rows);

/// Whether threads that shared out those few rows would each fetch all of a large weight for them.
bool streams_weight(const PlanBuilder& plan, const BufferView& weight, int64_t rows);

/// The slice, in rows of the split, that makes it worth reading a weight.
int64_t rows_worth_reading(const PlanBuilder& plan, const BufferView& weight,
                           int64_t matrix_rows_per_row);

}  // namespace dagweft::onednn

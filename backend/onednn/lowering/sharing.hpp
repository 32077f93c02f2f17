#pragma once

#include <dagweft/backend/onednn/lowering/plan_builder.hpp>

// How tasks that read or produce a weight are shared among threads.

namespace dagweft::onednn {

/// In floats. Channels, columns and hidden units are shared out in multiples of it.
inline constexpr int64_t widest_vector = 16;

/// From this many threads on, memory traffic and barriers weigh more in a plan than an idle thread.
inline constexpr int many_threads = 5;

struct Range {
  int64_t first;
  int64_t count;

  int64_t end() const { return first + count; }
};

/// At most that many ranges, as equal as can be, that start at multiples of `unit`.
std::vector<Range> divide(int64_t length, int64_t unit, int64_t parts);

/// At most that many threads. A network of convolutions does without some, if the rest can then
/// take whole samples: cutting those costs twice the barriers, and the fusion across them.
int threads_for_whole_samples(const Graph& graph, int threads);

/// Converts a product's FLOPs to elements of elementwise work, which is the unit of `split_by`.
inline double product_work(const Graph& graph, const Node& node) { return flops(graph, node) / 16; }

/// Whether a weight matrix is so much larger than its activations that threads should split the
/// matrix instead of the rows. Each thread then reads and updates only its own part of the weights.
bool divides_matrix(const PlanBuilder& plan, int64_t rows, int64_t k, int64_t n);

/// Whether a weight's gradient is best summed slice by slice, in a copy for each thread, while the
/// activations are in cache. If the copies would be larger than the activations, threads instead
/// split the gradient itself, after a barrier.
bool sums_by_slices(const PlanBuilder& plan, const Split& split, const BufferView& gradient,
                    int64_t activation_bytes);

/// Whether a large task that multiplies `rows` rows by the weight is badly balanced under that
/// split.
bool leaves_threads_idle(const PlanBuilder& plan, const Split& split, const BufferView& weight,
                         int64_t rows);

/// Whether that many bands would keep at most half as many threads busy as the split does.
bool has_too_few_bands(const PlanBuilder& plan, const Split& split, int64_t bands);

/// Whether the rows are so few that, if threads split them, each would read the whole of a large
/// weight for little work.
bool streams_weight(const PlanBuilder& plan, const BufferView& weight, int64_t rows);

/// The shortest slice, in rows of the split, that amortizes the cost of reading the weight.
int64_t rows_worth_reading(const PlanBuilder& plan, const BufferView& weight,
                           int64_t matrix_rows_per_row);

}  // namespace dagweft::onednn

#pragma once

#include <dagweft/runtime/batch.hpp>
#include <dagweft/runtime/loaded_model.hpp>

// Programs that look inside a step and change nothing, so the step itself pays nothing for them.

namespace dagweft {

bool has_debugged_nodes(const Network& network);
/// Computes the values of the nodes that are marked `debug`, and with `gradients` those too.
Graph debugging_graph(const LoadedModel& loaded, Network network, bool gradients);
/// After a run of that graph, a line for each: its shape, range, mean and count of NaN.
std::vector<std::string> debug_lines(const Program& program);

/// A computation gave NaN or infinity.
class NonFiniteError : public Error {
 public:
  using Error::Error;
};

/// Runs the graph again without its updates, and names the first node whose NaN or infinity
/// reached the first output or a variable. `when` is such as "at step 7". Rank 0 does it on the
/// whole batch, and tells the others.
Diagnostic trace_non_finite(LoadedModel& loaded, Ranks& ranks, const Graph& graph,
                            const Batch& batch, std::string_view when);

}  // namespace dagweft

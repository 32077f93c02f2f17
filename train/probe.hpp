#pragma once

#include <dagweft/train/batch.hpp>
#include <dagweft/train/instance.hpp>

// Programs that look inside a step and change nothing, so the step itself pays nothing for them.

namespace dagweft {

/// Hears what the user should know, a line at a time.
using Notify = std::function<void(const std::string& line)>;

bool has_debugged_nodes(const Network& network);
/// Computes the values of the nodes that are marked `debug`, and with `gradients` those too.
Graph debugging_graph(const Instance& instance, Network network, bool gradients);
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
Diagnostic trace_non_finite(Instance& instance, Ranks& ranks, const Graph& graph,
                            const Batch& batch, std::string_view when);

}  // namespace dagweft

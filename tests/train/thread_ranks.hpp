#pragma once

#include <dagweft/runtime/ranks/ranks.hpp>

namespace dagweft::fixtures {

/// Calls `work` on that many ranks, which are threads, within `Ranks::together`. Throws what rank 0
/// does.
///
/// Their collectives are stricter than MPI's. They fail the test if ranks disagree on what comes
/// next, or if what was sent changes while it is under way, and they deliver only when awaited.
void on_ranks(int count, const std::function<void(Ranks& ranks)>& work);

/// The calls of `progress` that found a collective under way, on this thread so far.
int64_t overlapped_calls();

}  // namespace dagweft::fixtures

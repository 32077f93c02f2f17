#pragma once

#include <functional>

#include <dagweft/backend/onednn/executor/dispatcher.hpp>

// Ways to go through all calls of some sections. Each gives the same bits.

namespace dagweft::onednn {

/// It must not throw.
using RunCall = std::function<void(const KernelCall& call, int thread, int64_t turn)>;

/// On the calling thread, and on the dispatcher's other threads whenever they have cores.
void run_on_threads(Dispatcher& dispatcher, const RunCall& run);

/// On the calling thread alone, which plays all of the dispatcher's threads at uneven speeds that
/// follow from the seed. Tests reach with it the orders that timing rarely gives.
void run_interleaved(Dispatcher& dispatcher, uint64_t seed, const RunCall& run);

}  // namespace dagweft::onednn

#pragma once

#include <pthread.h>
#include <sys/types.h>

#include <bitset>
#include <cstdint>

// The processor cores that this process may use.

namespace dagweft {

/// Hardware threads, by the system's numbers. Empty if the system does not tell.
using CoreSet = std::bitset<1024>;

/// Those on which a thread may run, or could before OpenMP bound it to one of its places. Under
/// `OMP_PROC_BIND` or `OMP_PLACES`, loading oneDNN is enough to bind the main thread.
CoreSet allowed_cores(pthread_t thread = pthread_self());
CoreSet cores_of_process(pid_t process);

/// Lets the calling thread run on just those cores, if the system agrees.
void run_on_cores(const CoreSet& cores);

/// The whole cores that the control groups' quota pays for; at least 1.
int quota_cores();

/// Leaves one hardware thread of each core.
CoreSet without_siblings(const CoreSet& cores);

/// `OMP_NUM_THREADS` if it is set, else one for each allowed core. Never more than the quota pays
/// for, or than `OMP_THREAD_LIMIT`. A core counts once however many hardware threads it has, since
/// kernels on siblings would share its multipliers and its cache.
int default_threads();
/// The same for parsing and decoding, which gain from siblings and so count them.
int default_job_threads();

/// The size of a core's private cache, within the range that the kernels are tuned for.
int64_t core_cache_bytes();

}  // namespace dagweft

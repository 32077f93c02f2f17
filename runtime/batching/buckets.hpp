#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace dagweft {

/// The length rounded up to one of `steps` sizes in each doubling, which is a power of two. Nearby
/// lengths then share a program, even from one dataset to the next.
int64_t rounded_length(int64_t length, int64_t steps);

/// At most `most` of the sizes, ascending and with the largest among them, such that padding each
/// batch to the next of them wastes least. `batches` counts the batches that need each size. A
/// bucket is left out if it would save less work than compiling its program is worth.
std::vector<int64_t> choose_buckets(const std::map<int64_t, int64_t>& batches, int64_t most);

}  // namespace dagweft

#include <dagweft/runtime/batching/buckets.hpp>

#include <algorithm>
#include <bit>

namespace dagweft {
namespace {

/// The buckets for the sizes up to one of them, and the padded steps of those batches.
struct Bucketing {
  int64_t cost = 0;
  std::vector<int64_t> buckets;
};

}  // namespace

int64_t rounded_length(int64_t length, int64_t steps) {
  const auto doubling = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(length)));
  const int64_t step = std::max<int64_t>(doubling / steps, 1);
  return (length + step - 1) / step * step;
}

std::vector<int64_t> choose_buckets(const std::map<int64_t, int64_t>& batches, int64_t most) {
  std::vector<int64_t> sizes;
  std::vector<int64_t> covered;  // The batches that fit in each size.
  std::vector<Bucketing> best;
  for (const auto& [size, count] : batches) {
    sizes.push_back(size);
    covered.push_back(count + (covered.empty() ? 0 : covered.back()));
    best.push_back({size * covered.back(), {size}});
  }
  // Dynamic programming: each round allows one bucket more.
  for (int64_t allowed = 2; allowed <= most; ++allowed) {
    std::vector<Bucketing> next = best;
    for (size_t last = 1; last < sizes.size(); ++last) {
      for (size_t before = 0; before < last; ++before) {
        const int64_t cost = best[before].cost + sizes[last] * (covered[last] - covered[before]);
        if (cost >= next[last].cost) continue;
        next[last] = {cost, best[before].buckets};
        next[last].buckets.push_back(sizes[last]);
      }
    }
    // It must save half of an average batch, and a two-hundredth of all.
    const int64_t saved = best.back().cost - next.back().cost;
    if (saved * std::min<int64_t>(2 * covered.back(), 200) < best.back().cost) break;
    best = std::move(next);
  }
  return best.back().buckets;
}

}  // namespace dagweft

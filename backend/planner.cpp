#include <dagweft/backend/planner.hpp>

#include <algorithm>
#include <map>
#include <numeric>
#include <span>

namespace dagweft {
namespace {

int64_t padded_bytes(const Lifetime& lifetime) {
  return round_up(lifetime.bytes, cache_line_bytes);
}

int64_t peak_demand(const std::vector<Lifetime>& lifetimes) {
  std::map<int64_t, int64_t> changes;
  for (const Lifetime& lifetime : lifetimes) {
    changes[lifetime.first] += padded_bytes(lifetime);
    changes[lifetime.last + 1] -= padded_bytes(lifetime);
  }
  int64_t demand = 0;
  int64_t peak = 0;
  for (const auto& [time, change] : changes) peak = std::max(peak, demand += change);
  return peak;
}

struct Block {
  int64_t offset;
  int64_t end;
  int64_t first;
  int64_t last;
};

/// `placed` is sorted by offset.
int64_t lowest_gap(const std::vector<Block>& placed, const Lifetime& lifetime) {
  int64_t offset = 0;
  for (const Block& block : placed) {
    if (block.offset >= offset + padded_bytes(lifetime)) break;
    const bool coexists = block.first <= lifetime.last && lifetime.first <= block.last;
    if (coexists) offset = std::max(offset, block.end);
  }
  return offset;
}

/// Largest first, each at the lowest offset that is free: small blocks fill the gaps of large ones.
void fill_gaps(const std::vector<Lifetime>& lifetimes, std::span<const size_t> order,
               Placement& placement) {
  std::vector<Block> placed;
  for (const size_t index : order) {
    const Lifetime& lifetime = lifetimes[index];
    const int64_t offset = lowest_gap(placed, lifetime);
    const Block block{offset, offset + padded_bytes(lifetime), lifetime.first, lifetime.last};
    placed.insert(std::ranges::upper_bound(placed, offset, {}, &Block::offset), block);
    placement.offsets[index] = offset;
    placement.bytes = std::max(placement.bytes, block.end);
  }
}

/// In order of time, each buffer reuses a dead one of the same size, or else goes at the end of the
/// arena.
void recycle(const std::vector<Lifetime>& lifetimes, std::span<size_t> order,
             Placement& placement) {
  std::ranges::stable_sort(order, {}, [&](size_t index) { return lifetimes[index].first; });
  std::map<int64_t, std::multimap<int64_t, int64_t>> offsets_by_size_and_end;
  for (const size_t index : order) {
    const Lifetime& lifetime = lifetimes[index];
    auto& offsets = offsets_by_size_and_end[padded_bytes(lifetime)];
    if (!offsets.empty() && offsets.begin()->first < lifetime.first) {
      placement.offsets[index] = offsets.extract(offsets.begin()).mapped();
    } else {
      placement.offsets[index] = placement.bytes;
      placement.bytes += padded_bytes(lifetime);
    }
    offsets.emplace(lifetime.last, placement.offsets[index]);
  }
}

}  // namespace

Placement place(const std::vector<Lifetime>& lifetimes) {
  std::vector<size_t> order(lifetimes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t index) {
    const Lifetime& lifetime = lifetimes[index];
    return std::pair(lifetime.bytes, lifetime.last - lifetime.first);
  });

  // Searching for gaps takes quadratic time, so in a huge graph it is done only for the largest
  // buffers.
  const size_t largest = std::min<size_t>(order.size(), 8192);
  Placement placement{.offsets = std::vector<int64_t>(lifetimes.size()),
                      .lower_bound = peak_demand(lifetimes)};
  fill_gaps(lifetimes, std::span(order).first(largest), placement);
  recycle(lifetimes, std::span(order).subspan(largest), placement);
  return placement;
}

}  // namespace dagweft

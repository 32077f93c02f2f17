#include <dagweft/data/shuffle.hpp>

#include <numeric>

#include <dagweft/support/random.hpp>

namespace dagweft {

// std::shuffle would do, but its order differs between standard libraries.
std::vector<int64_t> shuffled(int64_t count, uint64_t key) {
  std::vector<int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (uint64_t left = count; left > 1; --left) {
    std::swap(order[left - 1], order[derive_key(key, left) % left]);
  }
  return order;
}

}  // namespace dagweft

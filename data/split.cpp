#include <dagweft/data/split.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include <dagweft/data/shuffle.hpp>
#include <dagweft/support/random.hpp>

namespace dagweft {
namespace {

/// Reorders `order` so that its last `test` rows, and the `validation` before those, each hold
/// every class in proportion.
void stratify(std::vector<int64_t>& order, const std::vector<double>& classes, int64_t validation,
              int64_t test) {
  struct Tally {
    double size = 0;
    double seen = 0;
  };
  std::unordered_map<double, Tally> tallies;
  for (const double label : classes) tallies[label].size += 1;
  // How far through its class each row comes, and its place in the order to break ties.
  std::vector<std::pair<double, int64_t>> ranks;
  ranks.reserve(order.size());
  for (const int64_t row : order) {
    Tally& tally = tallies[classes[row]];
    ranks.emplace_back(tally.seen == 0 ? 0 : (tally.seen + 0.5) / tally.size, ranks.size());
    tally.seen += 1;
  }
  std::nth_element(ranks.begin(), ranks.end() - test, ranks.end());
  std::nth_element(ranks.begin(), ranks.end() - test - validation, ranks.end() - test);
  const std::vector<int64_t> before = order;
  for (size_t at = 0; at < order.size(); ++at) order[at] = before[ranks[at].second];
}

}  // namespace

int64_t held_out_count(int64_t count, double share) {
  if (share == 0) return 0;
  return std::max<int64_t>(1, std::llround(static_cast<double>(count) * share));
}

bool are_binary(const std::vector<double>& labels) {
  return std::ranges::all_of(labels, [](double label) { return label == 0 || label == 1; });
}

Partition split_at_random(int64_t count, const std::vector<double>& classes, HeldOutShares shares,
                          uint64_t seed) {
  const int64_t test = held_out_count(count, shares.test);
  const int64_t validation = held_out_count(count, shares.validation);
  if (test + validation >= count) return {};
  Partition partition;
  if (test + validation == 0) {
    partition.train.resize(count);
    std::iota(partition.train.begin(), partition.train.end(), 0);
    return partition;
  }
  std::vector<int64_t> order = shuffled(count, derive_key(seed, "split"));
  if (!classes.empty()) stratify(order, classes, validation, test);
  std::vector<std::vector<int64_t>*> homes(count, &partition.train);
  for (int64_t at = count - test - validation; at < count; ++at) {
    homes[order[at]] = at < count - test ? &partition.validation : &partition.test;
  }
  for (int64_t row = 0; row < count; ++row) homes[row]->push_back(row);
  return partition;
}

}  // namespace dagweft

#include <dagweft/data/split.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include <dagweft/data/shuffle.hpp>
#include <dagweft/data/split_groups.hpp>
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

/// The distinct times of some rows, oldest first. A cut is the index of the first time after it.
class Timeline {
 public:
  explicit Timeline(std::vector<double> times) {
    std::erase_if(times, [](double time) { return std::isnan(time); });
    std::ranges::sort(times);
    for (size_t row = 0; row < times.size(); ++row) {
      if (row > 0 && times[row] == times[row - 1]) continue;
      times_.push_back(times[row]);
      rows_before_.push_back(static_cast<int64_t>(row));
    }
    times_.push_back(INFINITY);
    rows_before_.push_back(std::ssize(times));
  }

  int64_t end() const { return std::ssize(times_) - 1; }
  double time_at(int64_t cut) const { return times_[cut]; }
  int64_t rows_before(int64_t cut) const { return rows_before_[cut]; }

  /// The cut that has most nearly `rows` between it and `end`, but at least one time. It leaves
  /// `earlier` times before it, or else is `end` itself.
  int64_t cut_before(int64_t end, int64_t rows, int64_t earlier) const {
    if (rows == 0 || end <= earlier) return end;
    const int64_t wanted = rows_before_[end] - rows;
    int64_t cut = std::ranges::lower_bound(rows_before_, wanted) - rows_before_.begin();
    if (cut > 0 && wanted - rows_before_[cut - 1] < rows_before_[cut] - wanted) --cut;
    return std::clamp(cut, earlier, end - 1);
  }

 private:
  std::vector<double> times_;
  std::vector<int64_t> rows_before_;
};

/// Folds are chained forward, as by scikit-learn's `TimeSeriesSplit`: each is a block of time, and
/// trains on all that came before it.
Partition split_by_time(const std::vector<double>& times, HeldOutShares shares) {
  const Timeline line(times);
  const int64_t count = line.rows_before(line.end());
  const int64_t test = line.cut_before(line.end(), held_out_count(count, shares.test), 1);
  int64_t end = test;
  int64_t first = line.cut_before(end, held_out_count(count, shares.validation), 1);
  const int64_t folds = shares.fold.count;
  const int64_t block = line.rows_before(test) / (folds + 1);
  for (int64_t fold = folds; fold >= std::max<int64_t>(shares.fold.number, 1); --fold) {
    end = fold == folds ? test : first;
    const int64_t earlier_rows = line.rows_before(test) - (folds - fold + 1) * block;
    first = line.cut_before(end, std::max<int64_t>(line.rows_before(end) - earlier_rows, 1), fold);
  }
  Partition partition;
  for (int64_t row = 0; row < std::ssize(times); ++row) {
    if (std::isnan(times[row]) || times[row] < line.time_at(first)) {
      partition.train.push_back(row);
    } else if (times[row] < line.time_at(end)) {
      partition.validation.push_back(row);
    } else if (times[row] >= line.time_at(test)) {
      partition.test.push_back(row);
    }
  }
  return partition;
}

}  // namespace

SplitKeys SplitKeys::of(const std::vector<int64_t>& rows) const {
  const auto picked = [&](const std::vector<double>& all) {
    std::vector<double> some(all.empty() ? 0 : rows.size());
    for (size_t at = 0; at < some.size(); ++at) some[at] = all[rows[at]];
    return some;
  };
  return {picked(classes), picked(groups), picked(times), seed};
}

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

Partition split_rows(int64_t count, const SplitKeys& keys, HeldOutShares shares) {
  if (shares.fold.count > 0) shares.validation = 0;
  if (!keys.times.empty()) return split_by_time(keys.times, shares);
  Partition partition = split_at_random(count, keys.classes,
                                        keys.groups.empty() ? shares : HeldOutShares(), keys.seed);
  if (!keys.groups.empty()) partition = split_by_group(partition.train, keys, shares);
  if (shares.fold.count == 0) return partition;
  Partition folded = deal_into_folds(partition.train, keys, shares.fold);
  folded.test = std::move(partition.test);
  return folded;
}

std::vector<double> with_half_dissolved(std::vector<double> groups, uint64_t seed) {
  const uint64_t key = derive_key(seed, "dissolved");
  for (double& group : groups) {
    if (!std::isnan(group) && random_uniform(key, static_cast<uint32_t>(group)) < 0.5) group = NAN;
  }
  return groups;
}

}  // namespace dagweft

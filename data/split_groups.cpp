#include <dagweft/data/split_groups.hpp>

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

#include <dagweft/data/shuffle.hpp>
#include <dagweft/support/random.hpp>

namespace dagweft {
namespace {

enum class SplitName { train, validation, test };

struct RowGroup {
  int64_t size = 0;
  double label = 0;  ///< The rarest class among its rows.
  SplitName split = SplitName::train;
};

/// Some rows of a source, by group.
class RowGroups {
 public:
  RowGroups(const std::vector<int64_t>& rows, const SplitKeys& keys) : rows_(rows) {
    const auto label_of = [&](int64_t row) { return keys.classes.empty() ? 0 : keys.classes[row]; };
    std::unordered_map<double, int64_t> class_sizes;
    for (const int64_t row : rows) ++class_sizes[label_of(row)];
    std::unordered_map<double, size_t> places;
    for (const int64_t row : rows) {
      const bool is_alone = keys.groups.empty() || std::isnan(keys.groups[row]);
      const size_t place = is_alone
                               ? groups_.size()
                               : places.try_emplace(keys.groups[row], groups_.size()).first->second;
      if (place == groups_.size()) groups_.push_back({.label = label_of(row)});
      RowGroup& group = groups_[place];
      ++group.size;
      if (class_sizes[label_of(row)] < class_sizes[group.label]) group.label = label_of(row);
      group_of_row_.push_back(place);
    }
  }

  std::vector<RowGroup*> in_random_order(uint64_t key) {
    std::vector<RowGroup*> order;
    for (const int64_t place : shuffled(std::ssize(groups_), key)) order.push_back(&groups_[place]);
    return order;
  }

  Partition partition() const {
    Partition parts;
    for (size_t at = 0; at < rows_.size(); ++at) {
      switch (groups_[group_of_row_[at]].split) {
        case SplitName::train: parts.train.push_back(rows_[at]); break;
        case SplitName::validation: parts.validation.push_back(rows_[at]); break;
        case SplitName::test: parts.test.push_back(rows_[at]); break;
      }
    }
    return parts;
  }

 private:
  const std::vector<int64_t>& rows_;
  std::vector<RowGroup> groups_;
  std::vector<size_t> group_of_row_;
};

/// Reorders the groups so that any first few of them hold each class in proportion. One group of
/// each class comes last, which keeps it for training.
void interleave_classes(std::vector<RowGroup*>& order) {
  std::unordered_map<double, double> sizes;
  for (const RowGroup* group : order) sizes[group->label] += 1;
  std::unordered_map<double, double> seen;
  std::vector<std::pair<double, RowGroup*>> ranked;
  ranked.reserve(order.size());
  for (RowGroup* group : order) {
    const double place = ++seen[group->label];
    const double size = sizes[group->label];
    ranked.emplace_back(place == size ? 1 : (place - 0.5) / size, group);
  }
  std::ranges::stable_sort(ranked, {}, &std::pair<double, RowGroup*>::first);
  for (size_t at = 0; at < order.size(); ++at) order[at] = ranked[at].second;
}

/// Takes each group that brings the split nearer to `wanted` rows, or failing that the smallest.
void hold_out_groups(std::vector<RowGroup*>& order, int64_t wanted, SplitName split) {
  if (wanted == 0 || order.empty()) return;
  int64_t taken = 0;
  for (RowGroup* group : order) {
    if (2 * taken + group->size >= 2 * wanted) continue;
    group->split = split;
    taken += group->size;
  }
  if (taken == 0) (*std::ranges::min_element(order, {}, &RowGroup::size))->split = split;
  std::erase_if(order, [&](const RowGroup* group) { return group->split == split; });
}

}  // namespace

Partition split_by_group(const std::vector<int64_t>& rows, const SplitKeys& keys,
                         HeldOutShares shares) {
  RowGroups groups(rows, keys);
  std::vector<RowGroup*> order = groups.in_random_order(derive_key(keys.seed, "split"));
  interleave_classes(order);
  const int64_t count = std::ssize(rows);
  hold_out_groups(order, held_out_count(count, shares.test), SplitName::test);
  hold_out_groups(order, held_out_count(count, shares.validation), SplitName::validation);
  return groups.partition();
}

Partition deal_into_folds(const std::vector<int64_t>& rows, const SplitKeys& keys, Fold fold) {
  RowGroups groups(rows, keys);
  std::vector<RowGroup*> order = groups.in_random_order(derive_key(keys.seed, "folds"));
  // The large ones go first, so that the small ones can even out the folds.
  std::ranges::stable_sort(order, std::greater(), &RowGroup::size);
  std::vector<int64_t> sizes(fold.count);
  std::map<double, std::vector<int64_t>> sizes_by_class;
  for (RowGroup* group : order) {
    std::vector<int64_t>& of_class =
        sizes_by_class.try_emplace(group->label, fold.count).first->second;
    int64_t least = 0;
    for (int64_t other = 1; other < fold.count; ++other) {
      if (std::pair(of_class[other], sizes[other]) < std::pair(of_class[least], sizes[least]))
        least = other;
    }
    of_class[least] += group->size;
    sizes[least] += group->size;
    if (least + 1 == fold.number) group->split = SplitName::validation;
  }
  return groups.partition();
}

}  // namespace dagweft

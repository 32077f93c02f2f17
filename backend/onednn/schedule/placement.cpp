#include <dagweft/backend/onednn/schedule/placement.hpp>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <span>

namespace dagweft::onednn {
namespace {

/// For each thread, in FLOPs of a matmul or their equal in time.
using Loads = std::vector<double>;

double cost_of(const Plan& plan, const Task& task) {
  constexpr double call_cost = 25'000;
  constexpr double byte_cost = 6;
  double cost = call_cost + task.flops;
  for (const TaskOperand& operand : task.operands) {
    const Buffer& buffer = plan.buffers[operand.buffer];
    const int copies = operand.access == Access::whole ? buffer.copies : 1;
    cost += byte_cost * static_cast<double>(buffer.bytes * copies);
  }
  return cost;
}

/// A group with what placing it depends on.
struct Weighed {
  Weighed(const Plan& plan, Group& weighed) : group(&weighed) {
    double heaviest = 0;
    for (const size_t index : group->tasks) {
      const Task& task = plan.tasks[index];
      const double task_cost = cost_of(plan, task);
      cost += task_cost;
      if (task_cost > heaviest) kind = task.name;
      heaviest = std::max(heaviest, task_cost);
      min_rows = std::max(min_rows, task.min_rows);
      is_fixed |= task.exchanges || task.turns > 1 || task.split.kind == Split::Kind::batch;
      for (const TaskOperand& operand : task.operands)
        is_fixed |= operand.access == Access::partial && task.split.extent > plan.threads;
    }
  }

  int64_t extent() const { return group->split.extent; }

  /// Whether an even share is too few rows or too little work to run at full speed.
  bool is_thin(int threads) const {
    constexpr int64_t enough_rows = 64;
    constexpr double enough_cost = 1e6;
    return extent() < std::min(min_rows, enough_rows) * threads || cost < enough_cost * threads;
  }

  void add_to(Loads& loads) const {
    const int threads = static_cast<int>(loads.size());
    for (int thread = 0; thread < threads; ++thread) {
      const auto rows = static_cast<double>(share_of(*group, thread, threads).count);
      loads[thread] += cost * rows / static_cast<double>(extent());
    }
  }

  Group* group;
  double cost = 0;
  std::string_view kind;  ///< The name of its costliest task.
  int64_t min_rows = 1;
  bool is_fixed = false;
};

/// The first of that many neighbouring threads, where the busiest of them is the least busy.
int least_busy_run(std::span<const double> loads, size_t count) {
  const auto busiest = [&](size_t first) { return std::ranges::max(loads.subspan(first, count)); };
  size_t best = 0;
  for (size_t first = 1; first + count <= loads.size(); ++first) {
    if (busiest(first) < busiest(best)) best = first;
  }
  return static_cast<int>(best);
}

/// Each thread's part of that much more work, such that the least busy all end level.
Loads level_parts(const Loads& loads, double cost) {
  Loads sorted = loads;
  std::ranges::sort(sorted);
  double sum = cost;
  double level = 0;
  for (size_t count = 1; count <= sorted.size(); ++count) {
    sum += sorted[count - 1];
    level = sum / static_cast<double>(count);
    if (count < sorted.size() && level <= sorted[count]) break;
  }
  Loads parts;
  for (const double load : loads) parts.push_back(std::max(level - load, 0.0));
  return parts;
}

/// Lays the groups end to end, and cuts that line into those parts. This is McNaughton's
/// wrap-around rule. Cuts fall on round numbers of rows, where that costs little balance.
void wrap_around(std::span<const Weighed> pool, const Loads& parts) {
  constexpr int64_t roundest = 16;
  const double tolerance = std::ranges::max(parts) / 12;
  double start = 0;
  for (const Weighed& each : pool) {
    const double row_cost = each.cost / static_cast<double>(each.extent());
    int64_t unit = roundest;
    while (unit > 1 && static_cast<double>(unit) * row_cost > tolerance) unit /= 2;
    std::vector<int64_t>& bounds = each.group->bounds = {0};
    double end = -start;
    for (const double part : parts) {
      end += part;
      const int64_t row = std::llround(end / row_cost / static_cast<double>(unit)) * unit;
      const bool covers_it = end + row_cost / 2 >= each.cost;
      bounds.push_back(covers_it ? each.extent() : std::clamp<int64_t>(row, 0, each.extent()));
    }
    bounds.back() = each.extent();
    start += each.cost;
  }
}

/// Even shares are kept where they serve, since a thread then has the same rows in every stage, and
/// may find them in its cache.
void share_out(const std::vector<Weighed>& pool, Loads& loads) {
  const int threads = static_cast<int>(loads.size());
  const auto sum_of = [](const std::vector<Weighed>& groups) {
    double sum = 0;
    for (const Weighed& each : groups) sum += each.cost;
    return sum;
  };
  const double mean = std::reduce(loads.begin(), loads.end()) / threads;
  const double lag = std::ranges::max(loads) - mean;
  const bool is_level = lag <= (mean + sum_of(pool) / threads) / 8;
  std::vector<Weighed> uneven;
  for (const Weighed& each : pool) {
    if (!is_level || each.is_thin(threads)) uneven.push_back(each);
  }
  if (uneven.size() > 1 || !is_level) {
    const double cost = sum_of(uneven);
    wrap_around(uneven, is_level ? Loads(threads, cost / threads) : level_parts(loads, cost));
  }
  for (const Weighed& each : pool) each.add_to(loads);
}

}  // namespace

void place_groups(const Plan& plan, std::vector<Group>& groups) {
  if (plan.threads == 1) return;
  Loads loads(plan.threads);
  std::vector<Weighed> narrow;
  // Costs are comparable only between like tasks, so each kind is shared out by itself.
  std::map<std::string_view, std::vector<Weighed>> pools;
  for (Group& group : groups) {
    const Weighed each(plan, group);
    if (each.is_fixed) {
      each.add_to(loads);
    } else {
      (each.extent() <= plan.threads ? narrow : pools[each.kind]).push_back(each);
    }
  }
  std::ranges::stable_sort(narrow, std::greater(), [](const Weighed& each) {
    return each.cost / static_cast<double>(each.extent());
  });
  for (const Weighed& each : narrow) {
    each.group->thread = least_busy_run(loads, each.extent());
    each.add_to(loads);
  }
  for (const auto& [kind, pool] : pools) share_out(pool, loads);
}

}  // namespace dagweft::onednn

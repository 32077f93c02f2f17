#include <dagweft/backend/onednn/schedule/schedule.hpp>

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>

#include <dagweft/backend/onednn/schedule/placement.hpp>
#include <dagweft/backend/onednn/schedule/stages.hpp>
#include <dagweft/support/cores.hpp>

namespace dagweft::onednn {
namespace {

using Kind = Split::Kind;
using Chain = std::vector<size_t>;

/// Tasks of one stage that depend on each other, in order. Each thread must get the same rows in
/// all of them. If they are not split, one thread must run them all.
std::vector<std::vector<Chain>> chains_by_stage(const Plan& plan, const Stages& stages) {
  std::vector<size_t> leader(plan.tasks.size());
  std::iota(leader.begin(), leader.end(), 0);
  const auto find = [&](size_t task) {
    while (leader[task] != task) task = leader[task] = leader[leader[task]];
    return task;
  };
  for (const Edge& edge : stages.edges) {
    const bool together = stages.of[edge.from] == stages.of[edge.to] &&
                          plan.tasks[edge.from].split == plan.tasks[edge.to].split;
    if (together) leader[find(edge.to)] = find(edge.from);
  }
  std::vector<std::vector<Chain>> chains(stages.count);
  std::map<size_t, size_t> place;
  for (size_t task = 0; task < plan.tasks.size(); ++task) {
    std::vector<Chain>& stage = chains[stages.of[task]];
    const auto [entry, is_new] = place.emplace(find(task), stage.size());
    if (is_new) stage.emplace_back();
    stage[entry->second].push_back(task);
  }
  return chains;
}

int64_t sliced_bytes(const Plan& plan, const Task& task) {
  int64_t bytes = 0;
  for (const TaskOperand& operand : task.operands) {
    if (operand.access == Access::sliced) bytes += plan.buffers[operand.buffer].bytes;
  }
  return bytes;
}

/// The longest slice whose operands leave half of the cache to weights and to the next task.
int64_t max_rows(const Plan& plan, const Task& task) {
  const int64_t row_bytes = std::max<int64_t>(sliced_bytes(plan, task) / task.split.extent, 1);
  return std::max(core_cache_bytes() * plan.tuning.slice_percent / 100 / row_bytes, task.min_rows);
}

/// Cuts a chain over the batch wherever no one length of slice suits the tasks on both sides. A
/// chain over a weight is a gradient and its update. Keep those in one group, so that only a tile
/// of the gradient exists at a time.
void add_groups(const Plan& plan, const Chain& chain, std::vector<Group>& groups) {
  const Split split = plan.tasks[chain[0]].split;
  // The shares of other groups are not known until they are placed.
  const int sharers = split.kind == Kind::batch ? plan.threads : 1;
  const int64_t share = (split.extent + sharers - 1) / sharers;
  int64_t least = 1;
  for (const size_t index : chain) {
    const int64_t task_least = std::min(plan.tasks[index].min_rows, share);
    const int64_t task_most = std::min(max_rows(plan, plan.tasks[index]), share);
    const bool starts = index == chain[0];
    if (starts || (split.kind == Kind::batch &&
                   (least > task_most || task_least > groups.back().slice_rows))) {
      groups.push_back({.split = split, .slice_rows = share});
      least = 1;
    }
    least = std::max(least, task_least);
    groups.back().slice_rows = std::max(least, std::min(groups.back().slice_rows, task_most));
    groups.back().tasks.push_back(index);
  }
}

int64_t longest_share(const Group& group, int threads) {
  int64_t rows = 1;
  for (int thread = 0; thread < threads; ++thread)
    rows = std::max(rows, share_of(group, thread, threads).count);
  return rows;
}

/// Half the rows that repay reading a weight cost only a few percent. A light task, such as a
/// classifier after pooling, costs nothing however few it gets.
int64_t least_round_rows(const Plan& plan, const Stage& stage) {
  constexpr double light_share = 1.0 / 64;
  std::vector<const Task*> tasks;
  double heaviest = 0;
  for (const Group& group : stage.groups) {
    if (group.split.kind != Kind::batch) continue;
    for (const size_t index : group.tasks) {
      heaviest = std::max(heaviest, tasks.emplace_back(&plan.tasks[index])->flops);
    }
  }
  int64_t rows = 1;
  for (const Task* task : tasks) {
    if (task->flops >= light_share * heaviest) rows = std::max(rows, (task->min_rows + 1) / 2);
  }
  return rows;
}

/// One of that many parts, which are as equal as can be.
Rows part_of(Rows whole, int64_t index, int64_t parts) {
  const int64_t start = whole.count * index / parts;
  return {whole.first + start, whole.count * (index + 1) / parts - start};
}

}  // namespace

Schedule schedule(const Plan& plan) {
  const Stages stages = assign_stages(plan);
  Schedule result{.setup_stages = stages.setup_count};
  for (const std::vector<Chain>& chains : chains_by_stage(plan, stages)) {
    Stage& stage = result.stages.emplace_back();
    for (const Chain& chain : chains) add_groups(plan, chain, stage.groups);
    place_groups(plan, stage.groups);
    for (Group& group : stage.groups)
      group.slice_rows = std::min(group.slice_rows, longest_share(group, plan.threads));
  }
  return result;
}

void cut_into_rounds(const Plan& plan, int64_t rounds, Schedule& schedule) {
  const auto is_on_batch = [](const Group& group) { return group.split.kind == Kind::batch; };
  for (Stage& stage : std::span(schedule.stages).subspan(schedule.setup_stages)) {
    auto groups = stage.groups | std::views::filter(is_on_batch);
    if (groups.empty()) continue;
    const int64_t least_rows = plan.tuning.round_mb == 0 ? 1 : least_round_rows(plan, stage);
    const int64_t share = (groups.front().split.extent + plan.threads - 1) / plan.threads;
    for (Group& group : groups) {
      group.rounds = std::clamp<int64_t>(share / least_rows, 1, rounds);
      group.slice_rows = std::min(group.slice_rows, (share + group.rounds - 1) / group.rounds);
    }
  }
}

Rows share_of(const Group& group, int thread, int threads) {
  if (!group.bounds.empty())
    return {group.bounds[thread], group.bounds[thread + 1] - group.bounds[thread]};
  const int64_t extent = group.split.extent;
  const int64_t sharers = workers(group.split, threads);
  const int64_t rank = thread - group.thread;
  if (rank < 0 || rank >= sharers) return {0, 0};
  return part_of({0, extent}, rank, sharers);
}

Rows round_of(const Group& group, Rows share, int64_t round) {
  return round < group.rounds ? part_of(share, round, group.rounds) : Rows{0, 0};
}

std::vector<Rows> slices_of(const Group& group, Rows rows) {
  const int64_t count = (rows.count + group.slice_rows - 1) / group.slice_rows;
  std::vector<Rows> slices;
  slices.reserve(count);
  for (int64_t index = 0; index < count; ++index) slices.push_back(part_of(rows, index, count));
  return slices;
}

}  // namespace dagweft::onednn

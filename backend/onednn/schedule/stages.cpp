#include <dagweft/backend/onednn/schedule/stages.hpp>

#include <algorithm>
#include <optional>
#include <ranges>
#include <set>
#include <utility>

namespace dagweft::onednn {
namespace {

using Kind = Split::Kind;

struct Touch {
  size_t task;
  TaskOperand operand;
};

bool needs_barrier(const Plan& plan, const Touch& earlier, const Touch& later) {
  const Split& split = plan.tasks[earlier.task].split;
  if (split != plan.tasks[later.task].split) return true;
  if (plan.tasks[earlier.task].by_slots && plan.tasks[later.task].by_slots) return false;
  return split.kind != Kind::single && (earlier.operand.access == Access::whole ||
                                        earlier.operand.access != later.operand.access);
}

/// Sorted by `to`.
std::vector<Edge> find_edges(const Plan& plan) {
  std::vector<Edge> edges;
  std::vector<std::optional<Touch>> writer(plan.buffers.size());
  std::vector<std::vector<Touch>> readers(plan.buffers.size());
  for (size_t index = 0; index < plan.tasks.size(); ++index) {
    const Task& task = plan.tasks[index];
    for (const TaskOperand& operand : task.operands) {
      const Touch touch{index, operand};
      const auto follow = [&](const Touch& earlier) {
        if (earlier.task == index) return;
        edges.push_back({earlier.task, index, needs_barrier(plan, earlier, touch)});
      };
      if (writer[operand.buffer]) follow(*writer[operand.buffer]);
      if (operand.written) {
        std::ranges::for_each(readers[operand.buffer], follow);
        writer[operand.buffer] = touch;
      } else {
        readers[operand.buffer].push_back(touch);
      }
    }
  }
  return edges;
}

bool is_on_batch(const Task& task) { return task.split.kind == Kind::batch && !task.setup; }

std::vector<bool> following_the_batch(const Plan& plan, const std::vector<Edge>& edges) {
  std::vector<bool> follows(plan.tasks.size());
  for (const Edge& edge : edges) {
    if (is_on_batch(plan.tasks[edge.from]) || follows[edge.from]) follows[edge.to] = true;
  }
  return follows;
}

/// Tasks over the batch keep the graph's order, and wait for any reduction that a later one needs.
/// If they ran sooner, their results would leave the cache before they were read.
void keep_batch_order(const Plan& plan, std::vector<Edge>& edges) {
  const std::vector<bool> follows = following_the_batch(plan, edges);
  std::vector<bool> awaited(plan.tasks.size());
  for (const Edge& edge : edges | std::views::reverse) {
    if (is_on_batch(plan.tasks[edge.to]) || awaited[edge.to]) awaited[edge.from] = true;
  }
  std::vector<size_t> earlier;
  for (size_t index = 0; index < plan.tasks.size(); ++index) {
    const bool on_batch = is_on_batch(plan.tasks[index]);
    if (on_batch) {
      for (const size_t task : std::exchange(earlier, {})) {
        edges.push_back({task, index, !is_on_batch(plan.tasks[task])});
      }
    }
    const bool is_small = plan.tasks[index].split.kind == Kind::single;
    if (on_batch || (is_small && follows[index] && awaited[index])) earlier.push_back(index);
  }
  std::ranges::stable_sort(edges, {}, &Edge::to);
}

/// Every rank must start its collectives in one order, so each gets a stage of its own. They also
/// keep their places within the work on the batch, which is what a collective overlaps with.
void keep_exchange_order(const Plan& plan, std::vector<Edge>& edges) {
  std::optional<size_t> on_batch;
  std::optional<size_t> exchange;
  for (size_t index = 0; index < plan.tasks.size(); ++index) {
    if (plan.tasks[index].exchanges) {
      for (const std::optional<size_t>& earlier : {on_batch, exchange}) {
        if (earlier) edges.push_back({*earlier, index, true});
      }
      exchange = index;
    } else if (is_on_batch(plan.tasks[index])) {
      if (exchange > on_batch) edges.push_back({*exchange, index, false});
      on_batch = index;
    }
  }
  std::ranges::stable_sort(edges, {}, &Edge::to);
}

/// Places either the setup tasks or the others, each in the earliest possible stage after the
/// existing ones.
void place_early(const Plan& plan, bool setup, Stages& stages) {
  size_t first = stages.count;
  auto edge = stages.edges.begin();
  for (size_t task = 0; task < plan.tasks.size(); ++task) {
    size_t stage = first;
    for (; edge != stages.edges.end() && edge->to == task; ++edge) {
      stage = std::max(stage, stages.of[edge->from] + edge->needs_barrier);
    }
    if (plan.tasks[task].setup != setup) continue;
    stages.of[task] = stage;
    // Setup tasks keep their order. Otherwise the temporaries of all weights would be alive at
    // once.
    if (setup) first = stage;
    stages.count = std::max(stages.count, stage + 1);
  }
}

/// Whether one thread runs it, and holding its operands for longer costs next to no memory.
bool is_tiny(const Plan& plan, const Task& task) {
  constexpr int64_t tiny_bytes = 64 << 10;
  const auto is_small = [&](const TaskOperand& operand) {
    const Buffer& buffer = plan.buffers[operand.buffer];
    return buffer.bytes * buffer.copies <= tiny_bytes;
  };
  return task.split.kind == Kind::single && !task.exchanges &&
         std::ranges::all_of(task.operands, is_small);
}

bool has_many_readers(const std::vector<Edge>& leaving) {
  std::set<size_t> readers;
  for (const Edge& edge : leaving) readers.insert(edge.to);
  return readers.size() > 2;
}

/// Delays three kinds of task: one that only prepares weights, so that its result is not held for
/// long; one that can join its readers, so that its result never leaves the cache; and a tiny one,
/// such as a bias's update. Those meet in the last stage, where there are enough for all threads,
/// and do not hold up the short stages that batch norm waits for.
void place_late(const Plan& plan, Stages& stages) {
  const std::vector<bool> follows_batch = following_the_batch(plan, stages.edges);
  std::vector<std::vector<Edge>> leaving(plan.tasks.size());
  for (const Edge& edge : stages.edges) leaving[edge.from].push_back(edge);
  for (size_t index = plan.tasks.size(); index-- > 0;) {
    const Task& task = plan.tasks[index];
    if (task.setup || task.split.kind == Kind::batch) continue;
    const bool gains_nothing =
        leaving[index].empty() ||
        (follows_batch[index] && std::ranges::all_of(leaving[index], &Edge::needs_barrier));
    if (gains_nothing && (plan.threads == 1 || !is_tiny(plan, task))) continue;
    // A task that many read, such as Adam's bias correction, would tie them all to its thread.
    const bool stays_apart =
        plan.threads > 1 && task.split.kind == Kind::single && has_many_readers(leaving[index]);
    size_t latest = stages.count - 1;
    for (const Edge& edge : leaving[index]) {
      const bool can_part = stays_apart && stages.of[edge.to] > stages.of[index];
      latest = std::min(latest, stages.of[edge.to] - (edge.needs_barrier || can_part));
    }
    stages.of[index] = latest;
  }
}

/// While one thread packs a weight, half of the threads pack those that will be needed next, in
/// place of waiting for each in a later stage.
void pack_ahead(const Plan& plan, Stages& stages) {
  std::vector<bool> has_predecessor(plan.tasks.size());
  for (const Edge& edge : stages.edges) {
    if (!plan.tasks[edge.from].setup) has_predecessor[edge.to] = true;
  }
  std::vector<size_t> packs;
  for (size_t index = 0; index < plan.tasks.size(); ++index) {
    const Task& task = plan.tasks[index];
    const bool is_single_pack = task.split.kind == Kind::single && !task.recipe.empty();
    if (is_single_pack && !task.setup && !has_predecessor[index]) packs.push_back(index);
  }
  std::ranges::stable_sort(packs, {}, [&](size_t task) { return stages.of[task]; });
  const size_t at_once = std::max(plan.threads / 2, 1);
  for (size_t place = 0; place < packs.size(); ++place)
    stages.of[packs[place]] = stages.of[packs[place - place % at_once]];
}

}  // namespace

Stages assign_stages(const Plan& plan) {
  Stages stages{.edges = find_edges(plan), .of = std::vector<size_t>(plan.tasks.size())};
  keep_batch_order(plan, stages.edges);
  keep_exchange_order(plan, stages.edges);
  place_early(plan, true, stages);
  stages.setup_count = stages.count;
  place_early(plan, false, stages);
  place_late(plan, stages);
  pack_ahead(plan, stages);
  return stages;
}

}  // namespace dagweft::onednn

#include <dagweft/ir/model/requirements.hpp>

#include <algorithm>

#include <dagweft/ir/model/condition.hpp>

namespace dagweft {
namespace {

using Effect = Requirement::Effect;

constexpr int64_t few_sizes = 4;

/// The tightest bounds on one name, and where each comes from.
struct Bounds {
  SizeRange range;
  std::shared_ptr<const Origin> lower;
  std::shared_ptr<const Origin> upper;
  std::shared_ptr<const Origin> latest;
  bool is_pinned = false;  ///< By an equality, such as `time / 32 == 2`.

  void tighten(const SizeRange& other, bool is_equality, const std::shared_ptr<const Origin>& by) {
    if (other.least > range.least) latest = lower = by;
    if (other.most < range.most) latest = upper = by;
    range = {std::max(range.least, other.least), std::min(range.most, other.most)};
    is_pinned = is_pinned || (is_equality && other.most < SizeRange::unbounded);
  }
};

void add_bounds(const std::string& name, const Bounds& bounds, std::vector<Requirement>& all) {
  const auto [least, most] = bounds.range;
  if (bounds.is_pinned || most - least < few_sizes) {
    all.push_back({to_string(bounds.range, name),
                   {name},
                   bounds.latest,
                   least == most ? Effect::leaves_one_size : Effect::leaves_few_sizes});
    return;
  }
  if (bounds.lower)
    all.push_back({to_string(SizeRange{.least = least}, name), {name}, bounds.lower});
  if (bounds.upper) all.push_back({to_string(SizeRange{.most = most}, name), {name}, bounds.upper});
}

/// Whether the name can grow by itself, as under `time % 4 == 0`, while the condition holds.
bool leaves_free(const Condition& condition, const std::string& name, DimensionSizes sizes) {
  sizes[name] += 1024 * condition.period();
  return condition.holds_at(sizes);
}

int64_t solutions_nearby(const Condition& condition, DimensionSizes sizes) {
  constexpr int64_t reach = 64;
  int64_t& size = sizes[*condition.names.begin()];
  const int64_t last = size + reach;
  int64_t count = 0;
  for (size = std::max<int64_t>(size - reach, 1); size <= last; ++size) {
    count += int64_t{condition.holds_at(sizes)};
  }
  return count;
}

Effect effect_of(const Condition& condition, const DimensionSizes& sizes) {
  const auto is_free = [&](const std::string& name) { return leaves_free(condition, name, sizes); };
  if (!condition.is_equality || std::ranges::all_of(condition.names, is_free)) {
    return Effect::restricts;
  }
  if (condition.names.size() > 1) return Effect::ties_names;
  const int64_t solutions = solutions_nearby(condition, sizes);
  if (solutions == 1) return Effect::leaves_one_size;
  return solutions <= few_sizes ? Effect::leaves_few_sizes : Effect::restricts;
}

}  // namespace

std::vector<Requirement> requirements_of(const Network& network) {
  std::set<std::pair<std::string, bool>> seen;
  std::set<std::string> stated;
  std::map<std::string, Bounds> bounds;
  std::vector<Requirement> others;
  for (const Constraint& constraint : network.graph.constraints.met) {
    const Condition condition(constraint);
    if (condition.names.empty()) continue;
    if (!seen.emplace(to_string(condition.slack), condition.is_equality).second) continue;
    if (const std::optional<SizeRange> range = condition.range()) {
      bounds[*condition.names.begin()].tighten(*range, condition.is_equality, constraint.origin);
    } else if (std::string text = to_string(condition); stated.insert(text).second) {
      others.push_back({std::move(text),
                        {condition.names.begin(), condition.names.end()},
                        constraint.origin,
                        effect_of(condition, network.sizes)});
    }
  }
  std::vector<Requirement> all;
  for (const auto& [name, tightest] : bounds) add_bounds(name, tightest, all);
  std::ranges::move(others, std::back_inserter(all));
  return all;
}

}  // namespace dagweft

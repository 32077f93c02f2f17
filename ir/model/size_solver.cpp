#include <dagweft/ir/model/size_solver.hpp>

#include <algorithm>
#include <ranges>

namespace dagweft {
namespace {

/// Below this, a stride may leave a length as it is, which would hide a real fault.
constexpr int64_t least_usual_size = 4;
constexpr int64_t most_size = INT32_MAX;
/// How far to each side of a promising size the others are tried.
constexpr int64_t reach = 1024;

void add_neighbours(int64_t centre, Sizes& sizes) {
  for (int64_t distance = 0; distance <= reach; ++distance) {
    for (const int64_t size : {centre + distance, centre - distance - 1}) {
      if (size >= least_usual_size) sizes.push_back(size);
    }
  }
}

}  // namespace

void SizeSolver::keep(const Constraint& constraint) {
  Condition condition(constraint);
  if (known_.emplace(to_string(condition.slack), condition.is_equality).second) {
    kept_.push_back(std::move(condition));
  }
}

bool SizeSolver::meet(const Constraint& constraint) {
  const Condition wanted(constraint);
  const std::vector<Choice> choices = choices_for(wanted);
  if (choices.empty() || !choose(choices)) return false;
  keep(constraint);
  return true;
}

/// The free names that a chain of conditions links to the wanted one.
std::vector<SizeSolver::Choice> SizeSolver::choices_for(const Condition& wanted) const {
  std::vector<Choice> choices;
  const auto add_names = [&](const Condition& condition) {
    for (const std::string& name : condition.names) {
      const bool is_new = std::ranges::count(choices, name, &Choice::name) == 0;
      if (is_new && free_.contains(name)) choices.push_back({name});
    }
  };
  add_names(wanted);
  size_t visited = 0;
  while (visited < choices.size()) {
    const std::string name = choices[visited++].name;
    for (const Condition& condition : kept_) {
      if (condition.names.contains(name)) add_names(condition);
    }
  }
  const auto assign = [&](const Condition& condition) {
    for (Choice& choice : choices | std::views::reverse) {
      if (condition.names.contains(choice.name)) return choice.conditions.push_back(&condition);
    }
  };
  assign(wanted);
  for (const Condition& condition : kept_) assign(condition);
  return choices;
}

/// Round and generous sizes come first, since later nodes are likely to accept them too.
Sizes SizeSolver::candidates(const Choice& choice) const {
  const int64_t present = sizes_.at(choice.name);
  int64_t period = 1;
  Sizes centres = {present};
  Sizes edges;
  for (const Condition* condition : choice.conditions) {
    period = common_period(period, condition->period());
    if (condition->holds_at(sizes_)) continue;
    const std::optional<int64_t> point = condition->turning_point(choice.name, sizes_);
    if (point) centres.push_back(*point);
    if (point && condition->is_monotonic()) edges.insert(edges.end(), {*point, *point - 1});
  }
  Sizes sizes = {present};
  const auto rounded_up = [&](int64_t size) { return (size + period - 1) / period * period; };
  for (int64_t size = present; size <= most_size; size *= 2) sizes.push_back(rounded_up(size));
  for (const int64_t centre : centres) sizes.push_back(rounded_up(centre));
  sizes.insert(sizes.end(), edges.begin(), edges.end());
  for (const int64_t centre : centres) add_neighbours(centre, sizes);
  std::erase_if(sizes, [&](int64_t size) {
    return size > most_size ||
           (size < least_usual_size && std::ranges::count(edges, size) == 0 && size != present);
  });
  return sizes;
}

bool SizeSolver::choose(std::span<const Choice> choices) {
  if (choices.empty()) return true;
  if (evaluations_left_ < 0) return false;
  const auto holds = [&](const Condition* condition) {
    return --evaluations_left_ >= 0 && condition->holds_at(sizes_);
  };
  int64_t& size = sizes_.at(choices[0].name);
  const int64_t before = size;
  for (const int64_t candidate : candidates(choices[0])) {
    size = candidate;
    if (std::ranges::all_of(choices[0].conditions, holds) && choose(choices.subspan(1)))
      return true;
  }
  size = before;
  return false;
}

}  // namespace dagweft

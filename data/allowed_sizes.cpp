#include <dagweft/data/allowed_sizes.hpp>

#include <algorithm>

namespace dagweft {

AllowedSizes::AllowedSizes(const Network& network, std::string dimension)
    : dimension_(std::move(dimension)) {
  std::set<std::pair<std::string, bool>> seen;
  for (const Constraint& constraint : network.graph.constraints.met) {
    Condition condition(constraint);
    if (condition.names != std::set{dimension_}) continue;
    if (!seen.emplace(to_string(condition.slack), condition.is_equality).second) continue;
    if (const std::optional<SizeRange> range = condition.range()) {
      range_ = {std::max(range_.least, range->least), std::min(range_.most, range->most)};
    } else {
      others_.push_back(std::move(condition));
    }
  }
}

bool AllowedSizes::contains(int64_t size) const {
  return size >= range_.least && size <= range_.most &&
         std::ranges::all_of(others_, [&](const Condition& condition) {
           return condition.holds_at({{dimension_, size}});
         });
}

int64_t AllowedSizes::at_least(int64_t length, int64_t wish) const {
  constexpr int64_t longest_search = 1 << 16;
  const int64_t start = std::max({length, range_.least, std::min(wish, range_.most)});
  for (int64_t size = start; size <= std::min(range_.most, start + longest_search); ++size) {
    if (contains(size)) return size;
  }
  for (int64_t size = start; size > std::max(length, start - longest_search); --size) {
    if (contains(size)) return size;
  }
  return length;
}

}  // namespace dagweft

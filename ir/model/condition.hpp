#pragma once

#include <dagweft/ir/constraints.hpp>
#include <dagweft/ir/sym_int.hpp>

namespace dagweft {

/// The sizes from `least` to `most` of one named dimension.
struct SizeRange {
  static constexpr int64_t unbounded = int64_t{1} << 40;

  int64_t least = 1;
  int64_t most = unbounded;
};

/// Such as `time >= 3`, `time == 64` or `64 <= time <= 65`.
std::string to_string(const SizeRange& range, std::string_view name);

/// A constraint in the form that is quick to try at many sizes: `slack == 0` or `slack >= 0`.
struct Condition {
  explicit Condition(const Constraint& constraint);

  bool holds_at(const DimensionSizes& sizes) const;
  /// Whether the slack only rises, or only falls, as the names grow.
  bool is_monotonic() const;
  /// With the other names at `sizes`, the first size of `name` at which the slack's sign is not
  /// what it is at 1, found by bisection.
  std::optional<int64_t> turning_point(const std::string& name, DimensionSizes sizes) const;
  /// The sizes that meet it, if it is a monotonic condition on one name.
  std::optional<SizeRange> range() const;
  /// A step in size after which all of its quotients leave the same remainders again.
  int64_t period() const;

  SymInt slack;
  bool is_equality;
  std::set<std::string> names;
};

/// As a user would write it, such as `time >= 3` or `time % 4 == 0`.
std::string to_string(const Condition& condition);

/// The least common multiple of two periods, or the first if that would be beyond any size.
int64_t common_period(int64_t a, int64_t b);

}  // namespace dagweft

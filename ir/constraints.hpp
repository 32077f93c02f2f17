#pragma once

#include <memory>
#include <vector>

#include <dagweft/ir/types.hpp>

namespace dagweft {

struct Origin;

/// In one tensor.
inline constexpr int64_t max_elements = INT32_MAX;

/// A relation between two lengths that holds at some sizes of the named dimensions only.
struct Constraint {
  enum class Relation { at_least, equal };

  Dim left;
  Relation relation;
  Dim right;
  std::shared_ptr<const Origin> origin;

  /// At the present sizes.
  bool holds() const;
  /// A formula that is 0, or at least 0, just where the constraint holds.
  SymInt slack() const;
};

/// What a graph needs of its named dimensions. Each test below proves its relation for all sizes,
/// refutes it for all sizes, or else records it and answers for the present sizes.
class Constraints {
 public:
  bool at_least(const Dim& a, const Dim& b);
  bool equal(const Dim& a, const Dim& b);
  /// Whether two axes fit each other. That is `equal`, except that dimensions match by name: `time`
  /// never fits another name or a number, nor does a multiple of `batch`.
  bool match(const Dim& a, const Dim& b);
  bool match(const Shape& a, const Shape& b);
  /// For the library's own limits. One that is kept becomes a guard, and `check` does not state it.
  bool within_limit(const Dim& length, int64_t limit);

  /// Whether `a >= b` now, for a layer that expands differently if it is not. The answer becomes a
  /// guard.
  bool branch_on_at_least(const Dim& a, const Dim& b);
  /// The present size, for a layer that builds it into its nodes as a plain number. The model may
  /// take other sizes, but this graph then does not.
  int64_t assume_size(const Dim& length);

  /// Those that hold at the present sizes, in the order in which they were recorded.
  std::vector<Constraint> met;
  /// What the latest test that failed would need. Empty if no sizes could pass it.
  std::vector<Constraint> unmet;
  /// What this graph needs besides, though the model may not.
  std::vector<Constraint> guards;
  /// What `assume_size` was given, each equal to its size.
  std::vector<Constraint> assumed;
  /// What the next constraints will be stamped with.
  std::shared_ptr<const Origin> origin;

 private:
  bool refute();
  bool record(std::vector<Constraint> needed);
};

}  // namespace dagweft

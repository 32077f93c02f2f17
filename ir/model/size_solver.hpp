#pragma once

#include <dagweft/ir/model/condition.hpp>

namespace dagweft {

/// Finds sizes for named dimensions that no data has fixed, by backtracking over the sizes that
/// the constraints point to. It evaluates formulas and builds nothing, and its work is bounded.
class SizeSolver {
 public:
  /// Only the `free` names move.
  SizeSolver(DimensionSizes sizes, std::set<std::string> free)
      : sizes_(std::move(sizes)), free_(std::move(free)) {}

  /// Adds a constraint that must go on holding.
  void keep(const Constraint& constraint);
  /// Moves the sizes so that this constraint holds too, and keeps it. False if that fails.
  bool meet(const Constraint& constraint);

  const DimensionSizes& sizes() const { return sizes_; }

 private:
  /// A name to choose a size for, with the conditions whose other names are chosen before it.
  struct Choice {
    std::string name;
    std::vector<const Condition*> conditions;
  };

  std::vector<Choice> choices_for(const Condition& wanted) const;
  Sizes candidates(const Choice& choice) const;
  bool choose(std::span<const Choice> choices);

  DimensionSizes sizes_;
  std::set<std::string> free_;
  std::vector<Condition> kept_;
  std::set<std::pair<std::string, bool>> known_;
  int64_t evaluations_left_ = 2'000'000;
};

}  // namespace dagweft

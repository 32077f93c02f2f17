#pragma once

#include <dagweft/ir/model/condition.hpp>
#include <dagweft/ir/model/network.hpp>

namespace dagweft {

/// The sizes of one named dimension that meet a model's constraints on it, such as `time % 4 == 0`.
class AllowedSizes {
 public:
  AllowedSizes(const Network& network, std::string dimension);

  bool contains(int64_t size) const;
  /// The smallest that is at least `wish`; failing that, the largest that is at least `length`. If
  /// there is none it gives `length`, at which the model then refuses to be built.
  int64_t at_least(int64_t length, int64_t wish = 0) const;

 private:
  std::string dimension_;
  SizeRange range_;
  std::vector<Condition> others_;  ///< Those that are no range.
};

}  // namespace dagweft

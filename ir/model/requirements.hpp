#pragma once

#include <string>
#include <vector>

#include <dagweft/ir/model/network.hpp>

namespace dagweft {

/// What a model needs of its named dimensions, and the node that needs it.
struct Requirement {
  enum class Effect { restricts, leaves_few_sizes, leaves_one_size, ties_names };

  std::string text;  ///< Such as `time >= 3` or `time % 4 == 0`.
  std::vector<std::string> names;
  std::shared_ptr<const Origin> origin;
  Effect effect = Effect::restricts;
};

/// The network's constraints, each stated once. Of the bounds on a name, only the tightest stay.
std::vector<Requirement> requirements_of(const Network& network);

}  // namespace dagweft

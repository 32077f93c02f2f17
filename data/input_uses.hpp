#pragma once

#include <map>

#include <dagweft/data/input_spec.hpp>

namespace dagweft {

/// Fills in what the graph does with each input: the limits on its indices, and its loss.
/// `specs` are by the position of the input's node, and `running` tells which nodes count.
void study_uses(const Network& network, const std::vector<bool>& running,
                std::map<size_t, InputSpec>& specs);

/// The weight of a `linear` layer, whose columns from `first` on meet an input's numbers.
struct LinearReader {
  std::string weight;
  int64_t first;
  std::string gate;  ///< The weight of a `gate` that the input passes first, if any.
};

/// Empty unless such layers are all that reads the input.
std::vector<LinearReader> linear_readers(const Network& network, const InputSpec& input);

}  // namespace dagweft

#pragma once

#include <optional>

#include <dagweft/ir/graph.hpp>

namespace dagweft {

inline constexpr std::string_view baseline_prefix = ":baseline.";
inline constexpr std::string_view progress_prefix = ":progress.";

/// The input that holds the baseline's values of another.
inline std::string baseline_input(const std::string& name) {
  return std::string(baseline_prefix) + name;
}
/// The float input that says how far each element is on its way from the baseline, from 0 to 1.
inline std::string progress_input(const std::string& name) {
  return std::string(progress_prefix) + name;
}

/// The graph's outputs at a point between a baseline and its inputs. No index lies between two
/// others, so what integers become, such as the rows of an embedding, is blended in their place.
/// The gradient of an element's progress is then the integrand of its integrated gradient.
/// Empty if an op mixes integers so that they cannot be told apart.
std::optional<Graph> blended(const Graph& forward);

}  // namespace dagweft

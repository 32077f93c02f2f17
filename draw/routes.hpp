#pragma once

#include <dagweft/draw/diagram.hpp>

namespace dagweft {

/// A diagram's arrows as the edges that Graphviz gets. A tensor enters a frame once, through a gate
/// at its top, and branches from there, so a skip connection stays within its block.
struct Routes {
  struct Gate {
    size_t group;
    std::string id;
    int branches = 0;
  };

  struct Stop {
    size_t index;  ///< Of a box or of a gate.
    bool is_gate = false;
    auto operator<=>(const Stop& other) const = default;
  };

  struct Leg {
    Stop from;
    Stop to;
    Diagram::Arrow::Kind kind;
    std::string label;  ///< Only on one of a tensor's legs, and on each faulty one.
    bool faulty = false;
    int weight = 1;  ///< How much it matters that it is short and straight.
  };

  std::vector<Gate> gates;
  std::vector<Leg> legs;
  /// Whether so many arrows pass so many boxes that Graphviz would take minutes to route them.
  bool is_tangled = false;
};

Routes route(const Diagram& diagram);

}  // namespace dagweft

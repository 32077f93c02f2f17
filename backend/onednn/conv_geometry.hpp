#pragma once

#include <optional>

#include <dagweft/ir/graph.hpp>

namespace dagweft::onednn {

/// A place of the input, the place of the output that a tap joins it to, and that tap.
struct Link {
  int64_t input = 0;
  int64_t output = 0;
  int64_t tap = 0;
};

/// What the three ops of a convolution have in common. They differ in which tensor is the result.
struct Geometry {
  Shape input;
  Shape weight;
  Shape output;
  Sizes stride;
  Sizes padding;
  Sizes padding_end;
  Sizes dilation;
  int64_t groups;

  int64_t rank() const { return std::ssize(input); }
  int64_t taps() const { return product(std::span(weight).subspan(2)).size; }
  int64_t output_places() const { return product(std::span(output).subspan(2)).size; }
  Geometry with_images(int64_t images) const;
  /// Those of one spatial axis, in the order of their outputs and then of their taps.
  std::vector<Link> links_along(int64_t axis) const;
  /// All of them over that many of the first spatial axes, whose places they count row-major.
  std::vector<Link> links(int64_t axes) const;
};

/// Empty if the node is none of the three.
std::optional<Geometry> geometry_of(const Graph& graph, const Node& node);

}  // namespace dagweft::onednn

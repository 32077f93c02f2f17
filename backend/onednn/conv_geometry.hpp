#pragma once

#include <optional>

#include <dagweft/ir/graph.hpp>

namespace dagweft::onednn {

/// One product of a convolution: an input position, an output position and the kernel tap between
/// them.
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
  /// The links of one spatial axis, in the order of their outputs and then of their taps.
  std::vector<Link> links_along(int64_t axis) const;
  /// The links over the first `axes` spatial axes together, with positions counted row-major.
  std::vector<Link> links(int64_t axes) const;
};

/// Empty unless the node is a convolution or one of its two gradients.
std::optional<Geometry> geometry_of(const Graph& graph, const Node& node);

}  // namespace dagweft::onednn

#include <dagweft/backend/onednn/conv_geometry.hpp>

#include <dagweft/ir/attributes.hpp>

namespace dagweft::onednn {

Geometry Geometry::with_images(int64_t images) const {
  Geometry geometry = *this;
  geometry.input[0] = geometry.output[0] = images;
  return geometry;
}

std::vector<Link> Geometry::links_along(int64_t axis) const {
  std::vector<Link> all;
  for (int64_t place = 0; place < output[axis + 2].size; ++place) {
    for (int64_t tap = 0; tap < weight[axis + 2].size; ++tap) {
      const int64_t read = place * stride[axis] + tap * dilation[axis] - padding[axis];
      if (read >= 0 && read < input[axis + 2].size) all.push_back({read, place, tap});
    }
  }
  return all;
}

std::vector<Link> Geometry::links(int64_t axes) const {
  if (axes == 0) return {Link()};
  const int64_t axis = axes - 1;
  const std::vector<Link> along = links_along(axis);
  std::vector<Link> all;
  for (const Link& outer : links(axis)) {
    for (const Link& inner : along) {
      all.push_back({outer.input * input[axis + 2].size + inner.input,
                     outer.output * output[axis + 2].size + inner.output,
                     outer.tap * weight[axis + 2].size + inner.tap});
    }
  }
  return all;
}

std::optional<Geometry> geometry_of(const Graph& graph, const Node& node) {
  const attr::Convolution conv(node);
  const auto with = [&](Value input, Value weight, Value output) {
    return Geometry{
        graph.type(input).shape, graph.type(weight).shape, graph.type(output).shape, conv.stride(),
        conv.padding(),          conv.padding_end(),       conv.dilation(),          conv.groups()};
  };
  if (node.is(OpId::convolution)) return with(node.inputs[0], node.inputs[1], node.outputs[0]);
  if (node.is(OpId::convolution_input_grad))
    return with(node.outputs[0], node.inputs[1], node.inputs[0]);
  if (node.is(OpId::convolution_weight_grad))
    return with(node.inputs[1], node.outputs[0], node.inputs[0]);
  return std::nullopt;
}

}  // namespace dagweft::onednn

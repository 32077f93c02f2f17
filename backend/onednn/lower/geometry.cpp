#include <dagweft/backend/onednn/lower/geometry.hpp>

namespace dagweft::onednn {

std::vector<Link> Geometry::links(int64_t axes) const {
  if (axes == 0) return {Link()};
  const int64_t axis = axes - 1;
  const int64_t inputs = input[axis + 2].size;
  const int64_t outputs = output[axis + 2].size;
  const int64_t width = weight[axis + 2].size;
  std::vector<Link> all;
  for (const Link& outer : links(axis)) {
    for (int64_t place = 0; place < outputs; ++place) {
      for (int64_t tap = 0; tap < width; ++tap) {
        const int64_t read = place * stride[axis] + tap * dilation[axis] - padding[axis];
        if (read < 0 || read >= inputs) continue;
        all.push_back(
            {outer.input * inputs + read, outer.output * outputs + place, outer.tap * width + tap});
      }
    }
  }
  return all;
}

std::optional<Geometry> geometry_of(const Graph& graph, const Node& node) {
  const auto with = [&](Value input, Value weight, Value output) {
    return Geometry{graph.type(input).shape,     graph.type(weight).shape,
                    graph.type(output).shape,    node["stride"].integers(),
                    node["padding"].integers(),  node["padding_end"].integers(),
                    node["dilation"].integers(), node["groups"].integer()};
  };
  if (node.is("convolution")) return with(node.inputs[0], node.inputs[1], node.outputs[0]);
  if (node.is("convolution_input_grad"))
    return with(node.outputs[0], node.inputs[1], node.inputs[0]);
  if (node.is("convolution_weight_grad"))
    return with(node.inputs[1], node.outputs[0], node.inputs[0]);
  return std::nullopt;
}

}  // namespace dagweft::onednn

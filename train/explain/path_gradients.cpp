#include <dagweft/train/explain/path_gradients.hpp>

#include <algorithm>
#include <bit>

#include <dagweft/ir/ops/draws.hpp>
#include <dagweft/ir/passes/step.hpp>
#include <dagweft/runtime/input_rows.hpp>
#include <dagweft/train/explain/blend.hpp>

namespace dagweft {
namespace {

constexpr std::string_view selector_prefix = ":selector.";

/// The input that is 1 at the element of that output which a point differentiates.
std::string selector_name(size_t output) {
  return std::string(selector_prefix) + std::to_string(output);
}

/// Computes the gradient of the selected elements by each progress.
Graph gradient_graph(Graph graph, const Subject& subject) {
  std::vector<Output> watched;
  Expr total;
  for (const PredictedQuantity& quantity : subject.quantities()) {
    if (quantity.first > 0) continue;
    const Expr values = quantity.in_graph({&graph, graph.outputs[quantity.output].value});
    const std::string name = selector_name(quantity.output);
    const Expr selected = sum(values * input(graph, name, values.type()), {0, 1});
    total = total ? total + selected : selected;
  }
  for (const Node* node : graph.nodes_of(OpId::input)) {
    if (node->name().starts_with(progress_prefix))
      watched.push_back({node->name(), node->outputs[0]});
  }
  Graph step = watching_step(std::move(graph), {":total", total.value}, std::move(watched),
                             subject.loaded().keeps());
  std::vector<Output> wanted = step.outputs;
  std::erase_if(wanted, [](const Output& one) { return one.name.starts_with(progress_prefix); });
  return forward_step(std::move(step), std::move(wanted));
}

/// The last point fills up a short batch.
class PathFeed final : public Feed {
 public:
  PathFeed(const std::vector<Port>& ports, const Features& features, const HeldRows& rows,
           std::span<const PathPoint> points)
      : ports_(ports), features_(features), rows_(rows), points_(points) {}

  void fill(size_t input, int64_t first, int64_t count, void* destination) const override {
    const Port& port = ports_[input];
    if (port.name == row_keys_input) {
      // All points on one row's path get the same draws.
      for (int64_t row = 0; row < count; ++row)
        StepScalars().fill(port.name, static_cast<uint64_t*>(destination) + row,
                           point_at(first + row).row);
      return;
    }
    if (StepScalars().fill(port.name, destination)) return;
    const int64_t width = product(std::span(port.type.shape).subspan(1)).size;
    fill_rows(port.type, count, destination, [&](void* values) {
      for (int64_t row = 0; row < count; ++row) {
        fill_row(port.name, point_at(first + row), width,
                 static_cast<int32_t*>(values) + row * width);
      }
    });
  }

 private:
  const PathPoint& point_at(int64_t row) const {
    return points_[std::min(row, std::ssize(points_) - 1)];
  }

  void fill_row(std::string_view name, const PathPoint& point, int64_t width, int32_t* bits) const {
    if (name.starts_with(progress_prefix)) {
      std::fill_n(bits, width, std::bit_cast<int32_t>(point.progress));
    } else if (name.starts_with(selector_prefix)) {
      std::fill_n(bits, width, 0);
      if (name == selector_name(point.quantity->output))
        bits[point.quantity->element_of(point.explained)] = std::bit_cast<int32_t>(1.0F);
    } else {
      const bool is_baseline = name.starts_with(':');
      if (is_baseline) name.remove_prefix(baseline_prefix.size());
      const auto& inputs = features_.inputs;
      const size_t index = std::ranges::find(inputs, name, &FeatureInput::name) - inputs.begin();
      std::ranges::copy(rows_.bits(index, is_baseline ? rows_.size() - 1 : point.row), bits);
    }
  }

  const std::vector<Port>& ports_;
  const Features& features_;
  const HeldRows& rows_;
  std::span<const PathPoint> points_;
};

}  // namespace

PathGradients::PathGradients(const Subject& subject)
    : features_(subject.features()),
      batch_size_(std::clamp<int64_t>((1 << 18) / features_.width(), 4, 128)) {
  LoadedModel& loaded = subject.loaded();
  Network network = loaded.build(Mode::inference, batch_size_, features_.sizes);
  calibrate_outputs(network, loaded.calibration());
  if (std::optional<Graph> graph = blended(forward_step(network.graph, network.graph.outputs)))
    program_ = loaded.compile(gradient_graph(std::move(*graph), subject));
}

void PathGradients::add(const HeldRows& rows, std::span<const PathPoint> points) {
  while (!points.empty()) {
    const std::span batch = points.first(std::min(batch_size_, std::ssize(points)));
    program_->run(PathFeed(program_->inputs(), features_, rows, batch));
    collect(batch);
    points = points.subspan(batch.size());
  }
}

void PathGradients::collect(std::span<const PathPoint> points) const {
  const std::vector<Port>& ports = program_->outputs();
  for (const FeatureInput& input : features_.inputs) {
    const auto port = std::ranges::find(ports, "grad." + progress_input(input.name), &Port::name);
    if (port == ports.end()) continue;
    const float* gradient = output_as<float>(*program_, port - ports.begin()).data();
    for (const PathPoint& point : points) {
      const double slope = point.quantity->slope(point.explained);
      input.for_each_element([&](size_t owner) { point.sums[owner] += slope * *gradient++; });
    }
  }
}

}  // namespace dagweft

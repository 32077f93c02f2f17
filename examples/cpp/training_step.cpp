// Builds the graph of a whole training step, stores it as JSON, and runs the graph that it reads
// back.

#include <cmath>
#include <iostream>

#include <dagweft/dagweft.hpp>
#include <dagweft/ir/passes/step.hpp>

using namespace dagweft;

int main() {
  Model model;
  const Tensor guess = model.parameter("w", {1}) * model.input("x", {"batch", 1});
  model.add_loss(mse_loss(guess, model.input("y", {"batch", 1})));
  model.configure({.optimizer = Object{{"type", "sgd"}}, .batch_size = 2});

  const std::unique_ptr<Backend> backend = make_onednn_backend();
  const auto keeps = [&](const Graph& graph, const Node& node) {
    return backend->keeps(graph, node);
  };
  const Network network = build_network(model.document(), {.mode = Mode::training});
  const Json stored =
      to_json(training_step(network.graph, *network.loss, {}, network.train, keeps));

  const std::unique_ptr<Program> step = backend->compile(graph_from_json(stored));
  const Arrays feed = {{"x", Array({2, 1}, std::vector{1.0F, 2.0F})},
                       {"y", Array({2, 1}, std::vector{3.0F, 6.0F})},
                       {std::string(learning_rate_input), Array({}, std::vector{0.1F})}};
  for (int count = 0; count < 50; ++count) step->run(feed);

  const double slope = backend->read("w").at(0);
  std::cout << "y = " << slope << " x\n";
  return std::abs(slope - 3) < 0.01 ? 0 : 1;
}

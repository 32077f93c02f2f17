// Learns exclusive or with a loss and an optimizer that the program computes itself.

#include <iostream>

#include <dagweft/dagweft.hpp>

using namespace dagweft;

int main(int count, char** words) try {
  Model model;
  const Tensor x = model.input("x", {"batch", 2});
  linear(tanh(linear(x, {.out_features = 8})), {.out_features = 1}).named("y");
  model.set_mode(Mode::training);

  const Arrays feed = {{"x", Array({4, 2}, std::vector<float>{0, 0, 0, 1, 1, 0, 1, 1})}};
  const std::vector<float> wanted = {0, 1, 1, 0};
  std::vector<float> parameters = model.flat_parameters();
  float loss = 0;
  for (int step = 0; step < 1000; ++step) {
    // The residuals are the gradient of half the sum of their squares.
    Array residuals = model.forward(feed).at("y");
    loss = 0;
    for (size_t row = 0; row < wanted.size(); ++row) {
      const float residual = residuals.floats()[row] -= wanted[row];
      loss += residual * residual / 2;
    }
    model.backward({{"y", residuals}});

    const std::vector<float> gradients = model.flat_gradients();
    for (size_t at = 0; at < parameters.size(); ++at) parameters[at] -= 0.05F * gradients[at];
    model.set_flat_parameters(parameters);
  }
  std::cout << "loss: " << loss << "\n";
  if (count > 1) model.save(words[1]);
  return loss < 0.001 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what();
  return 1;
}

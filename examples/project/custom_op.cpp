// An op and a data source of this program's own. The network learns a wave with the activation
// Snake, x + sin(a x)^2 / a, whose frequencies a are learnt too. It fails unless it does.

#include <cmath>
#include <iostream>

#include <dagweft/dagweft.hpp>

using namespace dagweft;

namespace {

std::vector<TensorType> snake_shapes(const std::vector<TensorType>& inputs,
                                     const Object& /*attributes*/) {
  const TensorType& x = inputs[0];
  if (x.rank() != 2 || inputs[1].shape != Shape{x.shape[1]})
    throw std::invalid_argument("it needs a matrix, and a frequency for each column");
  return {x};
}

void snake_forward(const ForwardCall& call) {
  const std::span x = call.inputs[0].floats();
  const std::span frequencies = call.inputs[1].floats();
  const std::span y = call.outputs[0].floats();
  for (size_t at = 0; at < x.size(); ++at) {
    const float a = frequencies[at % frequencies.size()];
    const float wave = std::sin(a * x[at]);
    y[at] = x[at] + wave * wave / a;
  }
}

void snake_backward(const BackwardCall& call) {
  const std::span x = call.inputs[0].floats();
  const std::span frequencies = call.inputs[1].floats();
  const std::span y = call.outputs[0].floats();
  const std::span gradient = call.grad_outputs[0].floats();
  for (size_t at = 0; at < x.size(); ++at) {
    const size_t column = at % frequencies.size();
    const float a = frequencies[column];
    const float slope = std::sin(2 * a * x[at]);
    call.grad_inputs[0].floats()[at] = gradient[at] * (1 + slope);
    call.grad_inputs[1].floats()[column] += gradient[at] * (x[at] * slope - (y[at] - x[at])) / a;
  }
}

/// Points of a wave, which are worked out when they are asked for.
class Wave : public CustomSource {
 public:
  int64_t size() const override { return 1000; }

  Array read(const Request& request) const override {
    const float x = static_cast<float>(request.index) / 250 - 2;
    return Array({1}, {request.input == "x" ? x : std::sin(4 * x)});
  }
};

}  // namespace

int main() try {
  register_op({.name = "my::snake",
               .inputs = {"input", "frequencies"},
               .per_sample = true,
               .shapes = snake_shapes,
               .forward = snake_forward,
               .backward = snake_backward});

  Model model;
  const Tensor hidden = linear(model.input("x", {"batch", 1}), {.out_features = 32});
  const Tensor frequencies = model.parameter("frequencies", {32}, "ones");
  const Tensor guess = linear(call({"my::snake"}, {hidden, frequencies})[0], {.out_features = 1});
  model.add_loss(mse_loss(guess, model.input("y", {"batch", 1})));
  model.configure({.optimizer = Object{{"lr", 0.03}}, .epochs = 30, .schedule = "linear"});
  model.set("data.validation", 0.2);

  const double r2 = model.fit(Wave()).back()["val_r2"].number();
  std::cout << "R2 on held-out points: " << r2 << '\n';
  return r2 > 0.99 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

// Prints what the process holds, over a million steps through the C++ API.

#include <fmt/format.h>

#include <dagweft/dagweft.hpp>
#include <dagweft/support/memory.hpp>
#include <dagweft/support/random.hpp>

namespace dagweft {
namespace {

constexpr int64_t steps = 1'000'000;

Model small_model() {
  Model model;
  const Tensor hidden = batch_norm(linear(model.input("x", {"batch", 4}), {.out_features = 16}));
  const Tensor guess = linear(dropout(relu(hidden)), {.out_features = 4});
  model.add_loss(mse_loss(guess, model.input("y", {"batch", 4})));
  model.configure({.max_steps = steps, .batch_size = 16});
  return model;
}

Arrays random_rows(int64_t count) {
  Array x({count, 4});
  for (uint32_t at = 0; at < x.size(); ++at) x.set(at, random_uniform(1, at));
  return {{"x", x}, {"y", x}};
}

void show(std::string_view job, int64_t step) {
  if (step != steps / 100 && step != steps / 10 && step != steps) return;
  fmt::println("{}, step {}: {} KiB", job, step, resident_bytes() >> 10);
}

void endure_own_loop() {
  Model model = small_model();
  model.set_mode(Mode::training);
  const Arrays batch = random_rows(16);
  std::vector<float> parameters = model.flat_parameters();
  for (int64_t step = 1; step <= steps; ++step) {
    model.forward(batch);
    model.backward();
    const std::vector<float> gradients = model.flat_gradients();
    for (size_t at = 0; at < parameters.size(); ++at) parameters[at] -= 0.01F * gradients[at];
    model.set_flat_parameters(parameters);
    show("forward and backward", step);
  }
}

void endure_fit() {
  const auto on_epoch = [](const Object& record) { show("fit", record["step"].integer()); };
  small_model().fit(random_rows(1600), {.on_epoch = on_epoch});
}

}  // namespace
}  // namespace dagweft

int main() try {
  dagweft::endure_own_loop();
  dagweft::endure_fit();
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}

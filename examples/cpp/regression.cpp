// Declares a network as a formula, fits it to arrays in memory, and predicts.

#include <cmath>
#include <iostream>
#include <random>

#include <dagweft/dagweft.hpp>

using namespace dagweft;

namespace {

/// y = sin(3a) + b * b
Arrays samples(int64_t rows, unsigned seed) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<float> uniform(-1, 1);
  std::vector<float> x;
  std::vector<float> y;
  for (int64_t row = 0; row < rows; ++row) {
    const float a = x.emplace_back(uniform(random));
    const float b = x.emplace_back(uniform(random));
    y.push_back(std::sin(3 * a) + b * b);
  }
  return {{"x", Array({rows, 2}, x)}, {"y", Array({rows, 1}, y)}};
}

}  // namespace

int main(int count, char** words) try {
  Model model("regression");
  const Tensor x = model.input("x", {"batch", 2});
  const Tensor y = model.input("y", {"batch", 1});
  const Tensor h = relu(linear(x, {.out_features = 64}));
  const Tensor guess = linear(h + 0.5 * tanh(h), {.out_features = 1}).named("guess");
  model.output(guess);
  model.add_loss(mse_loss(guess, y));
  std::cout << to_string(model);

  model.configure(
      {.optimizer = Object{{"type", "adam"}, {"lr", 0.01}}, .epochs = 20, .schedule = "cosine"});
  model.fit(samples(2000, 1), {.on_epoch = [](const Object& record) {
              std::cout << "epoch " << record["epoch"].integer() << ": " << record["loss"].number()
                        << "\n";
            }});

  const Arrays guesses = model.predict({{"x", Array({1, 2}, std::vector{0.5F, 0.5F})}});
  const double loss = model.evaluate(samples(500, 2))["loss"].number();
  std::cout << "f(0.5, 0.5) = " << guesses.at("guess").at(0) << "; loss on new rows: " << loss
            << "\n";
  if (count > 1) model.save(words[1]);
  return loss < 0.01 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what();
  return 1;
}

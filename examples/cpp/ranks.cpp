// One program for one process or many: `mpirun -n 4 example_ranks FOLDER`.

#include <iostream>
#include <random>

#include <dagweft/dagweft.hpp>

using namespace dagweft;

namespace {

/// Points, and whether each lies in the unit circle. Every rank holds all of the data.
Arrays points(int64_t rows) {
  std::mt19937 random(1);
  std::uniform_real_distribution<float> uniform(-1.3F, 1.3F);
  std::vector<float> places;
  std::vector<int32_t> inside;
  for (int64_t row = 0; row < rows; ++row) {
    const float a = places.emplace_back(uniform(random));
    const float b = places.emplace_back(uniform(random));
    inside.push_back(a * a + b * b < 1 ? 1 : 0);
  }
  return {{"place", Array({rows, 2}, places)}, {"inside", Array({rows}, inside)}};
}

}  // namespace

int main(int count, char** words) try {
  const std::string folder = count > 1 ? words[1] : "runs/circle";
  Model model("circle");
  const Tensor place = model.input("place", {"batch", 2});
  const Tensor inside = model.input("inside", {"batch"}, DType::int32);
  const Tensor hidden = gelu(batch_norm(linear(place, {.out_features = 32, .bias = false})));
  const Tensor logits = linear(hidden, {.out_features = 2}).named("logits");
  model.output(logits);
  model.add_loss(cross_entropy(logits, inside));
  model.configure({.optimizer = Object{{"type", "sgd"}, {"lr", 0.1}, {"momentum", 0.9}},
                   .epochs = 6,
                   .schedule = "cosine"});

  // Every rank makes these two calls. Once `save` returns, any of them can read the run.
  const Arrays data = points(500);
  model.fit(data);
  model.save(folder, Overwrite::yes);

  const double accuracy = Model::load(folder).evaluate(data)["accuracy"].number();
  if (this_rank() == 0) std::cout << "accuracy: " << accuracy << "\n";
  return accuracy > 0.9 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what();
  return 1;
}

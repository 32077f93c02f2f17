#include <doctest/doctest.h>

#include <dagweft/dagweft.hpp>

namespace dagweft {
namespace {

TEST_CASE("api: ragged samples go in and come out one by one") {
  Model model;
  const Tensor x = model.input("x", {"batch", "time", 1});
  const Tensor length = model.input("length", {"batch"}, DType::int32);
  const Tensor out =
      linear(gru(x, length, {.hidden_size = 8, .bidirectional = true})[0], {.out_features = 1})
          .named("out");
  model.add_loss(mse_loss(out, model.input("y", {"batch", "time", 1})));
  model.set("data.inputs.length.length_of", "x");
  model.configure(
      {.optimizer = Object{{"type", "adam"}, {"lr", 0.05}}, .epochs = 60, .batch_size = 4});

  // Only the last step has the target 1, which takes a backward sweep that starts at the right
  // place.
  std::vector<Array> inputs;
  std::vector<Array> targets;
  for (const int64_t steps : {3, 9, 1, 6, 4, 12}) {
    inputs.emplace_back(Sizes{steps, 1});
    targets.emplace_back(Sizes{steps, 1}).set(steps - 1, 1);
  }
  Arrays data;
  add_ragged(data, "x", inputs);
  add_ragged(data, "y", targets);
  model.fit(data);

  const std::vector<Array> predicted = ragged_samples(model.predict(data), "out");
  REQUIRE(predicted.size() == targets.size());
  for (size_t sample = 0; sample < targets.size(); ++sample) {
    REQUIRE(predicted[sample].shape() == targets[sample].shape());
    for (int64_t step = 0; step < targets[sample].size(); ++step) {
      CHECK(std::abs(predicted[sample].at(step) - targets[sample].at(step)) < 0.2);
    }
  }
  CHECK_THROWS_WITH(add_ragged(data, "x", {Array({2, 1}), Array({2, 3})}),
                    doctest::Contains("sample 1 of `x`"));
  CHECK_THROWS_WITH(ragged_samples(data, "z"), doctest::Contains("no array `z`"));
}

}  // namespace
}  // namespace dagweft

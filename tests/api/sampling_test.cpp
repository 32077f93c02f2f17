#include <algorithm>
#include <cmath>

#include <dagweft/dagweft.hpp>
#include <dagweft/runtime/array_source.hpp>
#include <dagweft/tests/cli/workspace.hpp>

namespace dagweft::fixtures {
namespace {

/// Its outputs are `normal` and `uniform` [batch, 2], and `noisy`, which needs data.
Model drawing_model() {
  Model model;
  const Tensor x = model.input("x", {"batch", 2});
  model.output(model.append({"randn", {{"size", Json::List{"batch", 2}}}}).named("normal"));
  model.output(rand_like(x).named("uniform"));
  model.output((x + randn_like(x)).named("noisy"));
  return model;
}

/// Kolmogorov and Smirnov's statistic, which chance takes past 2 once in 1,500 times.
double distance_from(const Array& draws, double (*share_below)(double)) {
  std::vector<float> sorted(draws.floats().begin(), draws.floats().end());
  std::ranges::sort(sorted);
  const auto count = static_cast<double>(sorted.size());
  double gap = 0;
  for (size_t at = 0; at < sorted.size(); ++at)
    gap =
        std::max(gap, std::abs(share_below(sorted[at]) - (static_cast<double>(at) + 0.5) / count));
  return gap * std::sqrt(count);
}

TEST_CASE("sampling: draws have their distribution, and none follows from another") {
  constexpr int64_t count = 10'000;
  const Arrays samples = drawing_model().sample(count);
  CHECK_FALSE(samples.contains("noisy"));
  const Array& normal = samples.at("normal");
  const Array& uniform = samples.at("uniform");
  CHECK(distance_from(normal, [](double x) { return std::erfc(-x / std::sqrt(2)) / 2; }) < 2);
  CHECK(distance_from(uniform, [](double x) { return x; }) < 2);
  // With the next column, the next sample and the other node.
  std::vector<double> products(3);
  for (int64_t at = 0; at + 2 < normal.size(); ++at) {
    products[0] += normal.at(at) * normal.at(at + 1);
    products[1] += normal.at(at) * normal.at(at + 2);
    products[2] += normal.at(at) * (uniform.at(at) - 0.5) * std::sqrt(12);
  }
  for (const double sum : products) CHECK(std::abs(sum) < 4 * std::sqrt(2 * count));
}

TEST_CASE("sampling: a seed gives the same samples at any batch size and count of threads") {
  Model model = drawing_model();
  const Arrays first = model.sample(50, 7);
  CHECK(model.sample(50, 8) != first);
  model.configure({.batch_size = 3});
  model.set_threads(1);
  CHECK(model.sample(50, 7) == first);
  const Array more = model.sample(60, 7).at("normal");
  CHECK(std::ranges::equal(more.floats().first(100), first.at("normal").floats()));
  CHECK(model.predict({{"x", Array({50, 2})}}, {.seed = 7}).at("normal") == first.at("normal"));
  CHECK_MENTIONS(error_of([&] { model.sample(0); }), "the count of samples");
}

TEST_CASE("sampling: each `forward` and each epoch has new draws") {
  Model model = drawing_model();
  const Arrays feed = {{"x", Array({4, 2})}};
  CHECK(model.forward(feed) != model.forward(feed));
  model.add_loss(mean(model.tensor("noisy") * model.parameter("w", {1}, "ones")));
  model.configure({.optimizer = Object{{"lr", 0}}, .epochs = 2, .shuffle = false});
  const std::vector<Object> records = model.fit(feed, {.validation = feed});
  CHECK(records[0]["loss"] != records[1]["loss"]);
  CHECK(records[0]["val_loss"] == records[1]["val_loss"]);
}

TEST_CASE("sampling: a VAE's samples are in the units of its data") {
  Block decoder("decoder");
  linear(decoder.input("code"), {.out_features = 1});
  decoder.seal();
  Model model;
  const Tensor x = model.input("x", {"batch", 1});
  const Tensor centre = linear(x, {.out_features = 1});
  const Tensor redrawn = decoder(centre + 0.1 * randn_like(centre)).named("redrawn");
  model.add_loss(mse_loss(redrawn, x));
  model.output(decoder(randn_like(centre)).share(redrawn).named("dream"));
  model.set("data.inputs.x.standardize", true);
  model.fit({{"x", Array({2, 1}, {999, 1001})}});
  CHECK(model.sample(1).at("dream").at(0) == doctest::Approx(1000).epsilon(0.01));
}

TEST_CASE("sampling: the command line gives the samples of C++, and no part repeats another") {
  const Workspace here;
  Model model = drawing_model();
  model.configure({.batch_size = 4096});
  model.save(here / "run");
  CHECK(lines_of(here.ok({"sample", "run"}).out).size() == 11);
  here.ok({"sample", "run", "--count", "70000", "--seed", "3", "-o", "a.safetensors"});
  CHECK((read_all(source_of(here / "a.safetensors")) == model.sample(70'000, 3)));

  here.write("rows.csv", "a,b\n0,0\n0,0\n");
  const Words predicting = {"predict", "run", "--data", "rows.csv", "--seed", "3"};
  const std::string samples = lines_of(here.ok({"sample", "run", "--seed", "3"}).out)[2];
  CHECK(lines_of(here.ok(predicting).out)[2].starts_with(samples));

  CHECK_MENTIONS(here.refusal({"sample", "run", "--count", "2", "--prompt", "a"}, 2), "--prompt");
  here.ok(training("classifier"));
  CHECK_MENTIONS(here.refusal({"sample", "classifier", "--count", "2"}), "no output is drawn");
}

}  // namespace
}  // namespace dagweft::fixtures

// The C++ API's rows of the table that bench/commands.py prints, and one-row prediction.

#include <fmt/format.h>

#include <dagweft/dagweft.hpp>
#include <dagweft/support/random.hpp>

#include "median.hpp"

using namespace dagweft;

namespace {

constexpr int64_t feature_count = 20;
constexpr int runs = 3;

Model residual_model(int64_t blocks) {
  Model model;
  Tensor h = linear(model.input("x", {"batch", feature_count}), {.out_features = 64});
  for (int64_t block = 0; block < blocks; ++block) {
    h = h + gelu(linear(layer_norm(h), {.out_features = 64}));
  }
  const Tensor guess = linear(h, {.out_features = 1});
  model.output(guess);
  model.add_loss(mse_loss(guess, model.input("y", {"batch", 1})));
  model.configure({.epochs = 2});
  return model;
}

Arrays random_rows(int64_t rows) {
  Arrays arrays = {{"x", Array({rows, feature_count})}, {"y", Array({rows, 1})}};
  for (auto& [name, array] : arrays) {
    for (int64_t at = 0; at < array.size(); ++at) array.set(at, random_uniform(1, at));
  }
  return arrays;
}

void print_growth(std::string_view job, int64_t size, std::string_view unit,
                  const std::function<double(int64_t)>& seconds) {
  const double usual = seconds(size);
  const double larger = seconds(10 * size);
  fmt::println("| C++: {} | {} {} | {:.3f} | {:.3f} | {:.1f} |", job, size, unit, usual, larger,
               larger / usual);
}

void time_one_row() {
  constexpr int calls = 10'000;
  Model model = residual_model(1);
  const Arrays row = {{"x", random_rows(1).at("x")}};
  const double seconds = median_seconds(runs, [&] {
    for (int call = 0; call < calls; ++call) model.predict(row);
  });
  fmt::println("\n`predict` of one row: {:.1f} us", seconds / calls * 1e6);
}

}  // namespace

int main() try {
  print_growth("build and `check`", 200, "nodes", [](int64_t nodes) {
    return median_seconds(runs, [&] { residual_model(nodes / 4).check(); });
  });
  Model model = residual_model(1);
  print_growth("`fit`", 20'000, "rows", [&](int64_t rows) {
    return median_seconds(runs, [&, arrays = random_rows(rows)] { model.fit(arrays); });
  });
  print_growth("`predict`", 20'000, "rows", [&](int64_t rows) {
    return median_seconds(runs, [&, arrays = random_rows(rows)] { model.predict(arrays); });
  });
  time_one_row();
} catch (const std::exception& fault) {
  std::fputs(fault.what(), stderr);
  return 1;
}

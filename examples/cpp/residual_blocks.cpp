// Builds a block, uses it as an op, and wires a skip connection by hand.

#include <cmath>
#include <iostream>
#include <numbers>

#include <dagweft/dagweft.hpp>

using namespace dagweft;

namespace {

/// Points on three interlocking spirals, labelled by their spiral.
Arrays spirals(int64_t rows) {
  std::vector<float> points;
  std::vector<int32_t> labels;
  for (int64_t row = 0; row < rows; ++row) {
    const int32_t arm = labels.emplace_back(row % 3);
    const float radius = 0.1F + static_cast<float>(row) / static_cast<float>(rows);
    const float angle = 6 * radius + 2 * std::numbers::pi_v<float> * static_cast<float>(arm) / 3;
    points.insert(points.end(), {radius * std::cos(angle), radius * std::sin(angle)});
  }
  return {{"point", Array({rows, 2}, points)}, {"label", Array({rows}, labels)}};
}

Block residual_block() {
  Block block("residual");
  const Expression width = block.var("width", 16);
  const Tensor x = block.input("x");
  const Tensor wide = gelu(linear(layer_norm(x), {.out_features = Expression{"2 * $width"}}));
  block.output(x + linear(wide, {.out_features = width}));
  return block.seal();
}

}  // namespace

int main(int count, char** words) try {
  Model model("spirals");
  const Tensor point = model.input("point", {"batch", 2});
  const Tensor label = model.input("label", {"batch"}, DType::int32);
  const Tensor stem = model.add(op::Linear{.out_features = 32}).named("stem");
  const Tensor body = model.add(residual_block().with({{"width", 32}})).named("body").repeat(2);
  const Tensor logits = model.add(op::Linear{.out_features = 3}).named("logits");
  model.connect(body, logits);
  model.connect(point, logits);
  model.join(logits, Join::concat(1));
  model.connect(stem, body);
  model.connect(point, stem);
  model.add_loss(cross_entropy(logits, label));
  std::cout << to_string(model) << model.parameter_count() << " parameters\n";

  model.configure(
      {.optimizer = Object{{"type", "adamw"}, {"lr", 0.005}}, .epochs = 30, .schedule = "cosine"});
  model.fit(spirals(900));
  const double accuracy = model.evaluate(spirals(301))["accuracy"].number();
  std::cout << "accuracy: " << accuracy << "\n";
  if (count > 1) model.save(words[1]);
  return accuracy > 0.97 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what();
  return 1;
}

#include <dagweft/tests/train/ragged_fixtures.hpp>

#include <fmt/format.h>

#include <dagweft/support/random.hpp>

namespace dagweft::fixtures {
namespace {

constexpr std::string_view masked_attention = R"(
    {"name": "wide", "op": "linear", "inputs": ["x"], "out_features": 8},
    {"name": "hidden", "op": "logical_not", "inputs": ["mask"]},
    {"name": "mixed", "op": "multihead_attention", "num_heads": 2,
     "inputs": ["wide", "wide", "wide", "hidden"]},)";

}  // namespace

std::string sequence_model(std::string_view nodes) {
  return fmt::format(R"({{
    "inputs": {{"x": {{"shape": ["batch", "time", 2]}},
               "mask": {{"shape": ["batch", "time"], "dtype": "bool"}},
               "length": {{"shape": ["batch"], "dtype": "int32"}},
               "label": {{"shape": ["batch"], "dtype": "int32"}},
               "tags": {{"shape": ["batch", "time"], "dtype": "int32"}},
               "y": {{"shape": ["batch", "time", 2]}}}},
    "nodes": [{}],
    "outputs": ["out"],
    "data": {{"inputs": {{"mask": {{"mask_of": "x"}}, "length": {{"length_of": "x"}}}}}},
    "train": {{"loss": "loss", "optimizer": {{"type": "sgd", "lr": 0.1}}, "batch_size": 4,
              "epochs": 2}}}})",
                     nodes);
}

std::string tagger() {
  return sequence_model(std::string(masked_attention) + R"(
    {"name": "out", "op": "linear", "out_features": 2},
    {"name": "loss", "op": "cross_entropy", "inputs": ["out", "tags"], "dim": -1})");
}

std::string step_regressor() {
  return sequence_model(std::string(masked_attention) + R"(
    {"name": "out", "op": "linear", "out_features": 2},
    {"name": "loss", "op": "mse_loss", "inputs": ["out", "y"]})");
}

Arrays sequences(const std::vector<int64_t>& lengths, uint64_t first_key) {
  std::vector<float> x;
  std::vector<float> y;
  std::vector<int32_t> tags;
  std::vector<int32_t> labels;
  for (uint64_t key = first_key; const int64_t length : lengths) {
    const uint64_t sample = derive_key(7, key++);
    for (int64_t step = 0; step < length; ++step) {
      const float a = 2 * random_uniform(sample, 2 * step) - 1;
      const float b = 2 * random_uniform(sample, 2 * step + 1) - 1;
      x.insert(x.end(), {a, b});
      y.insert(y.end(), {3 + a, 10 * b});
      tags.push_back(a > b ? 1 : 0);
    }
    labels.push_back(tags.back());
  }
  const int64_t steps = std::ssize(tags);
  const int64_t count = std::ssize(lengths);
  return {{"x", Array({steps, 2}, x)},
          {"x.lengths", Array({count}, lengths)},
          {"y", Array({steps, 2}, y)},
          {"tags", Array({steps}, tags)},
          {"label", Array({count}, labels)}};
}

std::vector<int64_t> random_lengths(int64_t count, int64_t longest) {
  std::vector<int64_t> lengths(count);
  for (int64_t at = 0; at < count; ++at) lengths[at] = 1 + derive_key(3, at) % longest;
  return lengths;
}

}  // namespace dagweft::fixtures

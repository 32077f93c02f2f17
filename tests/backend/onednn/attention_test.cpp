#include <doctest/doctest.h>
#include <fmt/format.h>

#include <random>

#include <dagweft/tests/backend/onednn/schedules.hpp>

namespace dagweft::test {
namespace {

struct AttentionCase {
  int64_t batch;
  int heads;
  int queries;
  int keys;
  int width;
  int value_width;
  bool causal = false;
  double dropout = 0;
  std::string mask;  ///< Its declaration, or empty for none.

  std::string text() const {
    const auto input = [&](int times, int length) {
      return fmt::format(R"({{"shape": ["batch", {}, {}, {}]}})", heads, times, length);
    };
    return fmt::format(
        R"({{"inputs": {{"q": {}, "k": {}, "v": {}{}}}, "outputs": ["y"], "nodes": [
          {{"name": "y", "op": "scaled_dot_product_attention", "inputs": ["q", "k", "v"{}],
           "is_causal": {}, "dropout_p": {}}}]}})",
        input(queries, width), input(keys, width), input(keys, value_width),
        mask.empty() ? "" : R"(, "mask": )" + mask, mask.empty() ? "" : R"(, "mask")", causal,
        dropout);
  }
  Trial trial() const { return {parse_json({"model.json", text()}), Mode::training, batch}; }
};

AttentionCase random_attention(std::mt19937& random) {
  const auto among = [&](std::initializer_list<int> values) {
    return values.begin()[random() % values.size()];
  };
  const bool is_long = random() % 3 == 0;
  const auto length = [&] { return is_long ? among({33, 64, 71, 130}) : among({1, 5, 13, 20}); };
  AttentionCase drawn{.batch = is_long ? among({1, 2}) : among({1, 3, 9}),
                      .heads = is_long ? among({1, 2}) : among({1, 4, 7}),
                      .queries = length(),
                      .width = among({1, 3, 4, 6, 8, 16, 17, 40}),
                      .causal = random() % 2 == 0,
                      .dropout = among({0, 0, 1, 6}) / 10.0};
  drawn.keys = random() % 2 == 0 ? drawn.queries : length();
  drawn.value_width = random() % 2 == 0 ? drawn.width : among({2, 8, 21, 70});
  if (random() % 3 != 0) {
    drawn.mask = fmt::format(R"({{"shape": [{}, {}, {}, {}], "dtype": "{}"}})",
                             random() % 2 == 0 ? R"("batch")" : "1", among({1, drawn.heads}),
                             among({1, drawn.queries}), among({1, drawn.keys, drawn.keys}),
                             random() % 2 == 0 ? "bool" : "float32");
  }
  return drawn;
}

TEST_CASE("attention: both kernels equal the reference on any shape, mask and dropout") {
  std::mt19937 random(17);
  int across_heads = 0;
  int across_queries = 0;
  for (int round = 0; round < 60; ++round) {
    const AttentionCase drawn = random_attention(random);
    CAPTURE(drawn.text());
    const Trial trial = drawn.trial();
    const Arrays expected = trial.run(*make_reference_backend());
    for (const int threads : {1, std::array{2, 3, 16}[round % 3]}) {
      CAPTURE(threads);
      BackendOptions options = strict_options(threads);
      options.reuse_buffers = round % 2 == 0;
      CHECK(mismatch(trial.run(*make_onednn_backend(options)), expected, rounding) == "");
    }
    across_heads += uses(trial, strict_options(1), "heads") > 0;
    across_queries += uses(trial, strict_options(1), "queries") > 0;
  }
  CHECK(across_heads >= 10);
  CHECK(across_queries >= 10);
}

TEST_CASE("attention: narrow heads over a long sequence, in short slices and in rounds") {
  const Trial trial = AttentionCase{9, 8, 45, 45, 4, 4, true, 0.2}.trial();
  CHECK(uses(trial, strict_options(1), "heads") == 2);
  check_every_schedule(trial);
}

TEST_CASE("attention: dropout stores neither its draws nor the weights") {
  const auto arena = [](double dropout) {
    const Trial trial = AttentionCase{2, 2, 200, 200, 16, 16, false, dropout}.trial();
    const auto backend = make_onednn_backend({.threads = 1});
    return backend->compile(trial.graph([](const Graph&, const Node&) { return true; }))
        ->report()
        .arena_bytes;
  };
  CHECK(arena(0.1) < arena(0) + 1024);
}

TEST_CASE("attention: a dropout of 1 gives zeros") {
  check_every_schedule(AttentionCase{2, 2, 5, 5, 4, 4, false, 1}.trial(), {1});
}

TEST_CASE("attention: bf16 is within 2^-6 of each tensor's range") {
  for (const AttentionCase& each : std::vector<AttentionCase>{
           {2, 2, 64, 64, 64, 64, true},
           {1, 3, 71, 49, 33, 45, true, 0.1},
           {3, 1, 49, 131, 128, 32, false, 0,
            R"({"shape": ["batch", 1, 1, 131], "dtype": "bool"})"},
       }) {
    CAPTURE(each.text());
    const Trial trial = each.trial();
    const Arrays expected = trial.run(*make_reference_backend());
    for (const int threads : {1, 3}) {
      const Arrays rounded =
          trial.run(*make_onednn_backend(strict_options(threads, Precision::bf16)));
      CHECK(mismatch(rounded, expected, 0x1p-6) == "");
      CHECK(mismatch(rounded, expected, rounding).empty() != has_native_bf16());
    }
  }
}

}  // namespace
}  // namespace dagweft::test

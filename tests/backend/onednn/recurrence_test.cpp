#include <doctest/doctest.h>
#include <fmt/format.h>

#include <dagweft/tests/backend/onednn/schedules.hpp>

namespace dagweft::test {
namespace {

/// Both ways over sequences that end early, from a state that needs its gradient.
Trial ragged_recurrence(const std::string& op, int width, int times, int64_t batch) {
  const std::string text = fmt::format(
      R"({{"inputs": {{"x": {{"shape": ["batch", {2}, 3]}}, "start": {{"shape": ["batch", 2, {1}]}},
                      "n": {{"shape": ["batch"], "dtype": "int32"}}}},
          "nodes": [{{"name": "h", "op": "permute", "inputs": ["start"], "dims": [1, 0, 2]}},
                    {{"op": "{0}", "inputs": ["x", "h", "n"], "hidden_size": {1},
                     "bidirectional": true}}]}})",
      op, width, times);
  return {parse_json({"model.json", text}), Mode::training, batch,
          Object{{"n", Object{{"range", Sizes{1, times}}}}}};
}

Trial plain_recurrence(const std::string& op, int width, int times, int64_t batch) {
  return {model_of(fmt::format(R"(["batch", {}, 3])", times),
                   fmt::format(R"({{"op": "{}", "hidden_size": {}}})", op, width)),
          Mode::training, batch};
}

TEST_CASE("recurrence: several blocks of units and tiles of samples equal the reference") {
  for (const std::string op : {"rnn", "gru", "lstm"}) {
    CAPTURE(op);
    check_every_schedule(plain_recurrence(op, 72, 3, 27), {1, 3});
    check_every_schedule(ragged_recurrence(op, 67, 3, 26), {1, 2});
    check_every_schedule(ragged_recurrence(op, 83, 4, 2), {5, 16});
  }
}

TEST_CASE("recurrence: bf16 is within 2^-6 of each tensor's range, however long the sequence") {
  for (const std::string op : {"rnn", "gru", "lstm"}) {
    CAPTURE(op);
    for (const Trial& trial : {plain_recurrence(op, 32, 100, 2), ragged_recurrence(op, 75, 5, 7),
                               ragged_recurrence(op, 49, 9, 1)}) {
      const Arrays expected = trial.run(*make_reference_backend());
      for (const int threads : {1, 3}) {
        const BackendOptions options = strict_options(threads, Precision::bf16);
        const Arrays rounded = trial.run(*make_onednn_backend(options));
        CHECK(mismatch(rounded, expected, 0x1p-6) == "");
        CHECK((uses(trial, options, "highway:bf16") >= 2) == has_native_bf16());
      }
    }
  }
}

}  // namespace
}  // namespace dagweft::test

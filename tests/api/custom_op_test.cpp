#include <algorithm>

#include <dagweft/dagweft.hpp>
#include <dagweft/ir/passes/coupling.hpp>
#include <dagweft/tests/ops/trial.hpp>
#include <dagweft/tests/scratch.hpp>
#include <dagweft/tests/train/fixtures.hpp>

namespace dagweft::fixtures {
namespace {

/// `gain * x * weight`, for a weight of one row, and whether each element is positive.
CustomOp scaling_op(std::string name, bool per_sample) {
  return {.name = std::move(name),
          .inputs = {"input", "weight"},
          .outputs = {"output", "is_positive"},
          .attributes = {Field::number("gain", "").defaults_to(1)},
          .per_sample = per_sample,
          .shapes = [](const std::vector<TensorType>& inputs,
                       const Object&) -> std::vector<TensorType> {
            if (inputs[1].rank() != 1) throw std::invalid_argument("the weight must be a vector");
            return {inputs[0], {inputs[0].shape, DType::boolean}};
          },
          .forward =
              [](const ForwardCall& call) {
                const auto x = call.inputs[0].floats();
                const auto weight = call.inputs[1].floats();
                const auto gain = static_cast<float>(call.attributes["gain"].number());
                for (size_t at = 0; at < x.size(); ++at) {
                  if (x[at] > 1e6) throw std::range_error("too large");
                  call.outputs[0].floats()[at] = gain * x[at] * weight[at % weight.size()];
                  call.outputs[1].bools()[at] = x[at] > 0;
                }
              },
          .backward =
              [](const BackwardCall& call) {
                const auto x = call.inputs[0].floats();
                const auto weight = call.inputs[1].floats();
                for (size_t at = 0; at < x.size(); ++at) {
                  const float g = static_cast<float>(call.attributes["gain"].number()) *
                                  call.grad_outputs[0].floats()[at];
                  call.grad_inputs[0].floats()[at] = g * weight[at % weight.size()];
                  call.grad_inputs[1].floats()[at % weight.size()] += g * x[at];
                }
              }};
}

void register_test_ops() {
  [[maybe_unused]] static const bool once = [] {
    register_op(scaling_op("test::sliced", true));
    register_op(scaling_op("test::whole", false));
    // Its shape rule turns `batch` into a plain number.
    register_op(
        {.name = "test::ones",
         .shapes =
             [](const std::vector<TensorType>& inputs, const Object&) {
               return std::vector<TensorType>{{{Dim(inputs[0].shape[0].size)}}};
             },
         .forward =
             [](const ForwardCall& call) { std::ranges::fill(call.outputs[0].floats(), 1); }});
    return true;
  }();
}

/// With the op of that name, or else with what it computes.
Model scaled_by(const std::string& op) {
  register_test_ops();
  Model model;
  const Tensor x = tanh(linear(model.input("x", {"batch", 4}), {.out_features = 40}).named("fc"));
  const Tensor weight = model.parameter("w", {40});
  const Op custom{op, {{"gain", 2}}};
  Tensors results;
  if (op.empty()) results = {2 * x * weight, x > 0};
  if (!op.empty()) results = call(custom, {x, weight});
  model.output(where(results[1], results[0], sin(results[0])).named("y"));
  return model;
}

TEST_CASE("custom op: values and gradients are those of the same formula, however it is sliced") {
  const auto trial_with = [](const std::string& op) {
    return test::Trial(scaled_by(op).document().root, Mode::training, 700);
  };
  const Arrays expected = trial_with("").run(*make_reference_backend());
  for (const std::string op : {"test::sliced", "test::whole"}) {
    const test::Trial trial = trial_with(op);
    CHECK(test::mismatch(trial.run(*make_reference_backend()), expected, 2e-5) == "");
    for (const int threads : {1, 3}) {
      for (const int64_t memory_limit : {0, 1}) {
        const BackendOptions options{.threads = threads,
                                     .memory_limit = memory_limit,
                                     .poison_dead_buffers = true,
                                     .split_small_work = true};
        CHECK(test::mismatch(trial.run(*make_onednn_backend(options)), expected, 2e-5) == "");
      }
    }
  }
}

TEST_CASE("custom op: only one that is `per_sample` may be shared among ranks") {
  for (const std::string op : {"test::sliced", "test::whole"}) {
    const Graph graph = build_network(scaled_by(op).document()).graph;
    CHECK(coupling_of(graph, *graph.nodes_of(OpId::custom_call)[0], 32) ==
          (op == "test::sliced" ? Coupling::none : Coupling::other));
  }
}

TEST_CASE("custom op: a size that its shape rule has fixed is not kept for a short batch") {
  register_test_ops();
  Model model;
  model.add_loss(mean(call({"test::ones"}, {model.input("x", {"batch", 4})})[0]));
  model.configure({.batch_size = 8});
  CHECK(model.evaluate(classifier_rows(11))["loss"].number() == 1);
}

TEST_CASE("custom op: a run opens again where the op is registered, and is not exported") {
  const testing::Scratch folder;
  Model model = scaled_by("test::sliced");
  model.save(folder / "run");
  CHECK(Model::load(folder / "run").predict(classifier_rows(3)) ==
        model.predict(classifier_rows(3)));
  CHECK_MENTIONS(error_of([&] { model.export_onnx(folder / "model.onnx"); }),
                 "`test::sliced` cannot be exported: it is a kernel of this program");
}

TEST_CASE("custom op: faults are named") {
  register_test_ops();
  CHECK_MENTIONS(error_of([] { register_op(scaling_op("test::whole", false)); }),
                 "registered already");
  CHECK_MENTIONS(error_of([] { register_op(scaling_op("relu", false)); }),
                 "must be a namespace and a word");
  CHECK_MENTIONS(error_of([] { register_op({.name = "test::idle"}); }), "it has no `forward`");
  CHECK_MENTIONS(error_of([] { scaled_by("test::absent"); }), "`register_op`");

  Model model;
  const Tensor x = model.input("x", {"batch", 4});
  const Tensor weight = model.parameter("w", {4});
  CHECK_MENTIONS(error_of([&] { call({"test::whole"}, {x, x}); }), "the weight must be a vector");
  CHECK_MENTIONS(error_of([&] { call({"test::whole", {{"gian", 2}}}, {x, weight}); }),
                 "did you mean `gain`");
  model.output(call({"test::sliced"}, {x, weight})[0]);
  CHECK_THROWS_AS(model.predict({{"x", Array({1, 4}, {0, 0, 0, 1e7})}}), std::range_error);
  model.add_loss(sum(call({"test::ones"}, {x * weight})[0]));
  CHECK_MENTIONS(error_of([&] { model.fit(classifier_rows(8)); }),
                 "`test::ones` has no `backward`");
}

}  // namespace
}  // namespace dagweft::fixtures

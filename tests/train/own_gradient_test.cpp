#include <fmt/format.h>

#include <dagweft/dagweft.hpp>
#include <dagweft/tests/train/fixtures.hpp>
#include <dagweft/train/settings_check.hpp>
#include <dagweft/train/single_pass.hpp>

namespace dagweft::fixtures {
namespace {

/// The loss is the sum of `3 * own(w * x, s)`, where the use may have fewer inputs.
std::string around_own(std::string_view blocks, std::string_view use = R"("inputs": ["scaled"])") {
  return fmt::format(R"({{
    "inputs": {{"x": {{"shape": ["batch", 2]}}}},
    "parameters": {{"w": {{"shape": [2], "init": "ones"}}, "s": {{"shape": [1], "init": "ones"}}}},
    "blocks": {{{}}},
    "nodes": [
      {{"name": "scaled", "op": "mul", "inputs": ["x", "w"]}},
      {{"name": "y", "op": "own", {}}},
      {{"op": "mul", "inputs": ["y", 3]}},
      {{"name": "loss", "op": "sum"}}
    ],
    "outputs": ["y"],
    "train": {{"loss": "loss"}}
  }})",
                     blocks, use);
}

/// On x = [[0.25, 2]], and on both backends.
void check_own_gradient(const std::string& model, const Arrays& expected) {
  for (const bool is_reference : {false, true}) {
    LoadedModel loaded(document_of(model),
                       is_reference ? make_reference_backend() : make_onednn_backend());
    Arrays results = run_once(loaded, {{"x", Array({1, 2}, {0.25, 2})}}, true, {});
    for (const auto& [name, values] : expected)
      CHECK(to_string(results[name]) == to_string(values));
  }
}

std::string faults_of_own(std::string_view blocks) {
  return render(check_model(document_of(around_own(blocks))));
}

TEST_CASE("own gradient: an op passes the gradient straight through, reverses it or clips it") {
  check_own_gradient(around_own(R"("own": {"nodes": [{"op": "round"}], "backward": "identity"})"),
                     {{"y", Array({1, 2}, {0, 2})}, {"grad.w", Array({2}, {0.75, 6})}});
  check_own_gradient(around_own(R"("own": {"nodes": [{"op": "identity"}], "backward": "neg"})"),
                     {{"y", Array({1, 2}, {0.25, 2})}, {"grad.w", Array({2}, {-0.75, -6})}});
  check_own_gradient(around_own(R"("own": {"vars": {"most": 1}, "nodes": [{"op": "identity"}],
                                           "backward": {"op": "clamp", "max": "$most"}})",
                                R"("inputs": ["scaled"], "most": 2, "repeat": 2)"),
                     {{"grad.w", Array({2}, {0.5, 4})}});
}

TEST_CASE("own gradient: a block reads gradients, inputs and outputs, and broadcasts are undone") {
  const std::string blocks = R"(
    "own": {"inputs": ["a", "b"], "nodes": [{"op": "add", "inputs": ["a", "b"]}], "backward": "back"},
    "back": {"inputs": ["g", "a", "b", "y"], "outputs": ["of_a", "of_b"], "nodes": [
      {"name": "of_a", "op": "mul", "inputs": ["g", "a"]},
      {"name": "of_b", "op": "mul", "inputs": ["g", "y"]}]})";
  const Array of_w({2}, {3 * 0.25 * 0.25, 3 * 2 * 2});
  check_own_gradient(around_own(blocks, R"("inputs": ["scaled", "s"], "recompute": true)"),
                     {{"grad.w", of_w}, {"grad.s", Array({1}, {3 * (1.25F + 3)})}});
  check_own_gradient(around_own(blocks, R"("inputs": ["scaled", 5])"), {{"grad.w", of_w}});
}

TEST_CASE("own gradient: an output that the loss does not read has a gradient of zeros") {
  check_own_gradient(around_own(R"(
    "own": {"nodes": [{"name": "p", "op": "neg"}, {"name": "q", "op": "abs"}], "outputs": ["p", "q"],
            "backward": "back"},
    "back": {"inputs": ["of_p", "of_q"], "nodes": [{"op": "sub", "inputs": ["of_p", "of_q"]}]})"),
                     {{"grad.w", Array({2}, {0.75, 6})}});
}

TEST_CASE("own gradient: in inference, the weights before such a block still count as learning") {
  const std::string model = around_own(R"("own": {"nodes": [{"op": "sign"}], "backward": "neg"})");
  const Overrides losses = {R"(train={"losses": {"w": {"loss": "loss"}}})"};
  for (const Overrides& overrides : {Overrides(), losses}) {
    CHECK(render(validate(document_of(model, overrides)).diagnostics).find("`w`") ==
          std::string::npos);
  }
}

TEST_CASE("own gradient: faults are named") {
  const auto with_backward = [](std::string_view backward, std::string_view back = "") {
    return faults_of_own(fmt::format(R"("own": {{"nodes": [{{"op": "round"}}], "backward": {}}}{})",
                                     backward, back));
  };
  CHECK_MENTIONS(with_backward(R"("idenity")"), "there is no op or block `idenity`");
  CHECK_MENTIONS(with_backward("3"), "a node must be an object");
  CHECK_MENTIONS(with_backward(R"("own")"), "uses itself");
  CHECK_MENTIONS(with_backward(R"({"op": "neg", "repeat": 2})"), "`backward` cannot have `repeat`");
  CHECK_MENTIONS(with_backward(R"("sum")"), "`backward` gives [] as the gradient of input 1");
  CHECK_MENTIONS(with_backward(R"({"op": "linear", "out_features": 2})"),
                 "a `backward` cannot have");
  CHECK_MENTIONS(
      with_backward(R"("back")",
                    R"(, "back": {"inputs": ["a", "b", "c", "d"], "nodes": [{"op": "neg"}]})"),
      "it can have only 3");
  CHECK_MENTIONS(
      with_backward(R"("back")",
                    R"(, "back": {"nodes": [{"op": "neg"}], "outputs": ["input", "neg_0"]})"),
      "gives 2 gradients, but the block has 1 input");
  CHECK_MENTIONS(
      faults_of_own(
          R"("own": {"nodes": [{"op": "linear", "out_features": 2}], "backward": "neg"})"),
      "`y.linear_0.weight` would get no gradient");
}

TEST_CASE("own gradient: from C++, in either mode") {
  Block inside("inside");
  const Tensor gradient = inside.input("gradient");
  gradient*(abs(inside.input("x")) < 1);
  Block binarize("binarize");
  sign(binarize.input("x"));
  binarize.backward(inside.seal()).seal();

  Model model;
  binarize(model.input("x", {"batch", 2}).set_requires_grad(true)).named("y");
  for (const Mode mode : {Mode::inference, Mode::training}) {
    model.set_mode(mode);
    CHECK(model.forward({{"x", Array({1, 2}, {-0.5, 3})}}).at("y") == Array({1, 2}, {-1, 1}));
    CHECK(model.backward({{"y", Array({1, 2}, {7, 7})}}).at("x") == Array({1, 2}, {7, 0}));
  }
}

}  // namespace
}  // namespace dagweft::fixtures

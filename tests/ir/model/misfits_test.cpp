#include <doctest/doctest.h>
#include <fmt/format.h>

#include "models.hpp"

namespace dagweft::testing {
namespace {

/// Of a linear layer, then `between`, and then the loss.
std::string misfit_warnings(std::string_view between, std::string_view loss) {
  const bool takes_labels = loss == "nll_loss" || loss == "cross_entropy";
  return render(build_network(document_from(fmt::format(
                                  R"({{"inputs": {{"x": {{"shape": ["batch", 3]}}, "y": {}}},
          "nodes": [{{"name": "fc", "op": "linear", "out_features": 3}}, {}
                    {{"name": "last", "op": "identity"}},
                    {{"name": "loss", "op": "{}", "inputs": ["last", "y"]}}],
          "train": {{"loss": "loss"}}}})",
                                  takes_labels ? R"({"shape": ["batch"], "dtype": "int32"})"
                                               : R"({"shape": ["batch", 3]})",
                                  between, loss)))
                    .diagnostics);
}

TEST_CASE("warnings: a loss that would misread its operand") {
  const auto check = [](std::string_view between, std::string_view loss, std::string_view source) {
    const std::string message = fmt::format("`{}` is given the result of a `{}`", loss, source);
    CHECK(misfit_warnings(between, loss).c_str() == doctest::Contains(message.c_str()));
  };
  for (const char* loss : {"nll_loss", "kl_div", "binary_cross_entropy"}) {
    check("", loss, "linear");
    check(R"({"op": "dropout"}, {"op": "mul", "inputs": ["dropout_0", 2]},)", loss, "linear");
    check(R"({"op": "tanh"},)", loss, "tanh");
  }
  for (const char* loss :
       {"nll_loss", "kl_div", "cross_entropy", "binary_cross_entropy_with_logits"}) {
    check(R"({"op": "sigmoid"}, {"op": "flatten", "start_dim": 1},)", loss, "sigmoid");
    check(R"({"op": "softmax", "dim": 1},)", loss, "softmax");
  }
  check(R"({"op": "log_softmax", "dim": 1},)", "binary_cross_entropy", "log_softmax");
}

TEST_CASE("warnings: raw scores as the log-probabilities of CTC, or as a variance") {
  const auto warnings = [](std::string_view nodes) {
    return render(build_network(document_from(fmt::format(R"({{
          "inputs": {{"x": {{"shape": ["batch", 4, 3]}}}},
          "nodes": [{{"name": "fc", "op": "linear", "out_features": 3}}, {}],
          "train": {{"loss": "loss"}}}})",
                                                          nodes)))
                      .diagnostics);
  };
  const auto is_warned = [&](const std::string& nodes) {
    return warnings(nodes).find("is given the result of a `linear`") != std::string::npos;
  };
  const std::string gaussian =
      R"({"name": "loss", "op": "gaussian_nll_loss", "inputs": ["fc", "x", "v"]})";
  CHECK(is_warned(R"({"name": "v", "op": "identity"},)" + gaussian));
  CHECK_FALSE(is_warned(R"({"name": "v", "op": "softplus"},)" + gaussian));
  CHECK_FALSE(is_warned(R"({"name": "v", "op": "mul", "inputs": ["fc", "fc"]},)" + gaussian));
  CHECK(is_warned(R"({"name": "labels", "op": "argmax", "inputs": ["x"], "dim": 2},
                     {"name": "loss", "op": "ctc_loss", "inputs": ["fc", "labels"]})"));
}

TEST_CASE("warnings: none for a loss that gets what it expects") {
  for (const char* loss : {"nll_loss", "kl_div", "cross_entropy"}) {
    CHECK(misfit_warnings(R"({"op": "log_softmax", "dim": 1},)", loss).empty());
    CHECK(misfit_warnings(R"({"op": "softmax", "dim": 1}, {"op": "log"},)", loss).empty());
    CHECK(misfit_warnings(R"({"name": "total", "op": "logsumexp", "dim": 1, "keepdim": true},
                             {"op": "sub", "inputs": ["fc", "total"]},)",
                          loss)
              .empty());
  }
  CHECK(misfit_warnings("", "binary_cross_entropy_with_logits").empty());
  CHECK(misfit_warnings(R"({"op": "sigmoid"},)", "binary_cross_entropy").empty());
  CHECK(misfit_warnings(R"({"op": "tanh"}, {"op": "add", "inputs": ["tanh_0", 1]},
                           {"op": "div", "inputs": ["add_0", 2]},)",
                        "binary_cross_entropy")
            .empty());
}

}  // namespace
}  // namespace dagweft::testing

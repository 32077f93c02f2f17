#include <doctest/doctest.h>

#include "models.hpp"

namespace dagweft::testing {
namespace {

Document overridden(std::string_view assignment) {
  Document document = model_of_everything();
  apply_override(document, assignment);
  return document;
}

TEST_CASE("document: --set reaches settings, vars and nodes") {
  const Object train = build_network(overridden("train.optimizer.lr=0.25")).train;
  CHECK(train["optimizer"]["type"].text() == "sgd");
  CHECK(train["optimizer"]["lr"].number() == 0.25);
  CHECK(build_network(overridden("train.early_stopping.patience=3"))
            .train["early_stopping"]
            .is_object());
  CHECK(part_at(build_network(overridden("vars.activation=gelu")), "pair.left").origin->op ==
        "gelu");
  CHECK(type_at(build_network(overridden("nodes.logits.out_features=7")), "logits") ==
        "[batch, 7]");
  CHECK(overridden("nodes.5.p=0").root["nodes"].list()[5]["p"].number() == 0);
  CHECK(overridden("data.train=a=b.csv").root["data"]["train"].text() ==
        std::filesystem::current_path() / "a=b.csv");
}

TEST_CASE("document: --set reaches what the model leaves to its defaults") {
  const auto built_with = [](std::string_view assignment) {
    Document document = document_from(R"({"inputs": {"x": {"shape": ["batch", 2]}},
        "nodes": [{"op": "linear", "out_features": 3}]})");
    apply_override(document, assignment);
    return build_network(document);
  };
  const Json optimizer = built_with("train.optimizer.lr=0.1").train["optimizer"];
  CHECK(optimizer["type"].text() == "adam");
  CHECK(optimizer["lr"].number() == 0.1);
  CHECK(built_with("train.optimizer.betas.0=0.5").train["optimizer"]["betas"].numbers() ==
        std::vector{0.5, 0.999});
  CHECK(type_at(built_with("nodes.linear_0.out_features=7"), "linear_0") == "[batch, 7]");
  CHECK_THROWS_WITH(built_with("train.schedule.gamma=0.5"),
                    doctest::Contains("`constant` has no key `gamma`"));
}

TEST_CASE("document: a wrong --set is blamed, and not the file") {
  CHECK_THROWS_WITH(overridden("vars.widht=3"), doctest::Contains("did you mean `width`?"));
  CHECK_THROWS_WITH(overridden("nodes.logit.bias=false"),
                    doctest::Contains("did you mean `logits`?"));
  CHECK_THROWS_WITH(overridden("train.epochs"), doctest::Contains("needs PATH=VALUE"));
  CHECK_THROWS_WITH(overridden("version.x=1"), doctest::Contains("1 has no key `x`"));
  CHECK_THROWS_WITH(overridden("outputs=[logits]"), doctest::Contains("invalid JSON"));
  CHECK_THROWS_WITH(build_network(overridden("train.epoch=3")), doctest::Contains("--set:1:7"));
  CHECK_THROWS_WITH(build_network(overridden("train.epochs=many")),
                    doctest::Contains("--set:1:14"));
}

TEST_CASE("document: a self-contained model needs no other file") {
  const Document original = model_of_everything();
  const Document alone = document_from(to_pretty_string(self_contained(original).root));
  CHECK(variable_names(build_network(alone)) == variable_names(build_network(original)));
  CHECK(type_at(build_network(alone), "neck.up") == "[batch, 6]");
}

TEST_CASE("document: a whole model serves as a block") {
  Document document = document_from(R"({
      "inputs": {"x": {"shape": ["batch", 3, 4]}, "y": {"shape": ["batch"], "dtype": "int32"}},
      "blocks": {"inner": "sound/everything.json"},
      "nodes": [{"name": "net", "op": "inner", "inputs": ["x", "y"], "half": 8}]})");
  document.directory = model_folder();
  CHECK(type_at(build_network(document), "net") == "[batch, 9]");
}

}  // namespace
}  // namespace dagweft::testing

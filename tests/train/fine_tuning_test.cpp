// `train.freeze` and `train.lora`.

#include <dagweft/runtime/adapter.hpp>
#include <dagweft/runtime/predict/predictor.hpp>
#include <dagweft/tests/train/fixtures.hpp>

namespace dagweft::fixtures {
namespace {

using Names = std::set<std::string>;

Names changed_by_training(const Overrides& overrides) {
  const Arrays before = read_all(loaded_model_of(classifier, overrides).weights());
  Names changed;
  for (const auto& [name, values] : trained_weights(classifier, overrides, classifier_rows(32))) {
    if (values != before.at(name)) changed.insert(name);
  }
  return changed;
}

Arrays predictions_by(LoadedModel& loaded) {
  return Predictor(loaded).predict(dataset_of(loaded, classifier_rows(20, 7)));
}

TEST_CASE("freeze: a pattern stops nodes with their running statistics, or single weights") {
  CHECK(changed_by_training({R"(train.freeze=["hid*", "norm"])"}) ==
        Names{"logits.bias", "logits.weight"});
  CHECK(changed_by_training({R"(train.freeze="*.weight")"}) ==
        Names{"logits.bias", "norm.bias", "norm.num_batches_tracked", "norm.running_mean",
              "norm.running_var"});
  const LoadedModel loaded = loaded_model_of(classifier, {"train.freeze=hidden"});
  for (const LayerInstance& part : loaded.network().parts) {
    CHECK(part.frozen == (part.origin->path == "hidden"));
  }
}

TEST_CASE("freeze, lora: a pattern that names nothing is an error") {
  const auto error_for = [](const std::string& setting) {
    return error_of([&] { loaded_model_of(classifier, {setting}); });
  };
  CHECK_MENTIONS(error_for("train.freeze=hiden"), "`hiden` matches no weight");
  CHECK_MENTIONS(error_for("train.freeze=bias"), "write `*.bias`");
  CHECK_MENTIONS(error_for("train.lora.nodes=norm"), "`norm` matches no `linear` layer");
  CHECK_MENTIONS(error_of([] {
                   loaded_model_of(R"({"inputs": {"x": {"shape": ["batch", 4]}},
      "nodes": [{"name": "a", "op": "linear", "out_features": 4},
                {"name": "b", "op": "linear", "out_features": 4, "share": "a"}],
      "train": {"lora": {"nodes": "a"}}})");
                 }),
                 "`a` shares its weight");
}

TEST_CASE("freeze, lora: an unused block with a required var hides neither them nor warnings") {
  const std::string spare = R"(blocks={"spare": {"vars": {"width": null},
      "nodes": [{"op": "linear", "out_features": "2 * $width"}]}})";
  CHECK_MENTIONS(error_of([&] { loaded_model_of(classifier, {spare, "train.freeze=hiden"}); }),
                 "matches no weight");
  const LoadedModel loaded = loaded_model_of(
      classifier, {spare, "train.lora.nodes=hidden", R"(inputs.unread={"shape": ["batch"]})",
                   "nodes.hidden.inputs=x"});
  CHECK(loaded.weight_entry("hidden.lora_A.weight").shape == Sizes{8, 4});
  CHECK(loaded.network().diagnostics.at(0).message == "`unread` is never read");
}

TEST_CASE("lora: only the adapters and the modules to save learn") {
  CHECK(changed_by_training({R"(train.lora={"nodes": "hidden", "modules_to_save": "logits"})"}) ==
        Names{"hidden.lora_A.weight", "hidden.lora_B.weight", "logits.bias", "logits.weight"});
}

TEST_CASE("lora: it trains as the same layers written out do") {
  const auto model = [](const std::string& nodes) {
    return R"({"inputs": {"x": {"shape": ["batch", 4]}, "label": {"shape": ["batch"], "dtype": "int32"}},
               "nodes": [)" +
           nodes + R"(, {"name": "loss", "op": "cross_entropy", "inputs": ["y", "label"]}],
               "train": {"loss": "loss", "batch_size": 8, "epochs": 2, "optimizer": {"lr": 0.05}}})";
  };
  LoadedModel adapted =
      loaded_model_of(model(R"({"name": "y", "op": "linear", "out_features": 3})"),
                      {R"(train.lora={"nodes": "y", "r": 2, "alpha": 6})"});
  LoadedModel written = loaded_model_of(model(R"(
      {"name": "base", "op": "linear", "out_features": 3, "trainable": false},
      {"name": "a", "op": "linear", "inputs": "x", "out_features": 2, "bias": false},
      {"name": "b", "op": "linear", "out_features": 3, "bias": false},
      {"name": "scaled", "op": "mul", "inputs": ["b", 3]},
      {"name": "y", "op": "add", "inputs": ["base", "scaled"]})"));
  const auto renamed = [&] {
    return Arrays{{"base.weight", adapted.read("y.weight")},
                  {"base.bias", adapted.read("y.bias")},
                  {"a.weight", adapted.read("y.lora_A.weight")},
                  {"b.weight", adapted.read("y.lora_B.weight")}};
  };
  CHECK(adapted.read("y.lora_B.weight") == Array({3, 2}));
  written.adopt(renamed());
  for (LoadedModel* loaded : {&adapted, &written})
    fit(*loaded, dataset_of(*loaded, classifier_rows(32)));
  check_close(renamed(), read_all(written.weights()));
}

TEST_CASE("lora: it starts as the weights that it is given, and merges into them") {
  for (const std::string layout : {"false", "true"}) {
    const std::string stored = "nodes.hidden.fan_in_fan_out=" + layout;
    LoadedModel base = loaded_model_of(classifier, {stored, "train.seed=3"});
    LoadedModel adapted =
        loaded_model_of(classifier, {stored, R"(train.lora={"nodes": "*", "dropout": 0.2})"});
    CHECK(adapted.load(base.weights(), {}).empty());
    check_close(predictions_by(adapted), predictions_by(base));

    fit(adapted, dataset_of(adapted, classifier_rows(32)));
    CHECK(predictions_by(adapted) != predictions_by(base));
    LoadedModel merged = with_merged_adapters(adapted);
    CHECK(merged.weight_entries().size() == base.weight_entries().size());
    check_close(predictions_by(merged), predictions_by(adapted));
    CHECK_MENTIONS(error_of([&] { base.load(adapted.weights(), {}); }), "has the LoRA adapter");
  }
}

}  // namespace
}  // namespace dagweft::fixtures

#include <dagweft/ir/passes/optimizer_choice.hpp>
#include <dagweft/tests/train/fixtures.hpp>
#include <dagweft/train/settings_check.hpp>

namespace dagweft::fixtures {
namespace {

double slope_after(const Overrides& overrides, const Arrays& rows) {
  return trained_weights(line, overrides, rows).at("w").at(0);
}

TEST_CASE("training: five steps of each optimizer end where PyTorch's do") {
  const std::vector<std::pair<std::string, double>> cases = {
      {R"({"type": "sgd", "lr": 0.1})", -0.10098},
      {R"({"type": "sgd", "lr": 0.1, "momentum": 0.9, "dampening": 0.2, "weight_decay": 0.1})",
       -1.3288411},
      {R"({"type": "sgd", "lr": 0.1, "momentum": 0.9, "nesterov": true})", -1.1806451},
      {R"({"type": "adam", "lr": 0.1, "weight_decay": 0.3, "betas": [0.8, 0.9]})", 0.8171773},
      {R"({"type": "adamw", "lr": 0.1})", 0.8401419},
      {R"({"type": "rmsprop", "lr": 0.1})", 0.2594833},
      {R"({"type": "rmsprop", "lr": 0.1, "alpha": 0.9, "momentum": 0.5, "centered": true,
           "weight_decay": 0.1})",
       0.4113099},
      {R"({"type": "adagrad", "lr": 0.1})", 0.8697134},
      {R"({"type": "adagrad", "lr": 0.1, "lr_decay": 0.1, "initial_accumulator_value": 0.5,
           "weight_decay": 0.1})",
       0.8991201}};
  const Arrays rows = line_rows({1, 2, -1, 0.5, 1.5}, {2, 1, 3, -1, 0});
  for (const auto& [optimizer, slope] : cases) {
    INFO(optimizer);
    CHECK(slope_after({"train.optimizer=" + optimizer}, rows) ==
          doctest::Approx(slope).epsilon(2e-6));
  }
}

TEST_CASE("training: one_cycle moves the momentum against the rate, as PyTorch's does") {
  const auto check = [](const std::string& optimizer, const std::string& setting, double slope) {
    INFO(optimizer, ", ", setting);
    CHECK(slope_after({"train.optimizer=" + optimizer, "train.optimizer.lr=0.1",
                       "train.schedule=one_cycle", "train.schedule." + setting},
                      line_rows({1, 2, -1, 0.5, 1.5}, {2, 1, 3, -1, 0})) ==
          doctest::Approx(slope).epsilon(2e-6));
  };
  check("sgd", "pct_start=0.3", 0.0036957);
  check("adam", "pct_start=0.3", 0.8749741);
  check("rmsprop", "pct_start=0.3", 0.2509151);
  check("adagrad", "pct_start=0.3", 0.8628954);
  check("adam", "cycle_momentum=false", 0.9140132);
  CHECK(slope_after(
            {R"(train.optimizer={"lr": 0.1})",
             R"(train.schedule={"type": "one_cycle", "base_momentum": 0, "max_momentum": 0.5})"},
            line_rows({1, 2, -1, 0.5, 1.5}, {2, 1, 3, -1, 0})) ==
        doctest::Approx(0.7882195).epsilon(2e-6));
}

TEST_CASE("training: gradients are clipped by value and by their joint norm, and take a lasso") {
  // Under SGD at a rate of 1, the gradients are 3 for `a` and -4 for `b`.
  constexpr std::string_view model = R"({
    "inputs": {"x": {"shape": ["batch", 1]}, "y": {"shape": ["batch", 1]}},
    "parameters": {"a": {"shape": [1], "init": "zeros"}, "b": {"shape": [1], "init": "zeros"}},
    "nodes": [{"name": "p", "op": "mul", "inputs": ["x", "a"]},
              {"name": "q", "op": "mul", "inputs": ["y", "b"]},
              {"op": "add", "inputs": ["p", "q"]}, {"name": "loss", "op": "mean"}],
    "train": {"loss": "loss", "optimizer": {"type": "sgd", "lr": 1}, "epochs": 1}})";
  const auto check = [&](const Overrides& overrides, float a, float b) {
    check_close(trained_weights(model, overrides, line_rows({3}, {-4})),
                {{"a", Array({1}, std::vector{a})}, {"b", Array({1}, std::vector{b})}});
  };
  check({"train.clip_grad_norm=10"}, -3, 4);
  check({"train.clip_grad_norm=1"}, -0.6F, 0.8F);
  check({"train.clip_grad_value=3.5"}, -3, 3.5F);
  check({R"(train.groups={"*": {"lr": 0.5}, "b": {"lr": 2}})"}, -1.5F, 8);
  // After one step the loss is -25, so the second pulls `a` back by 2.5.
  check({"train.epochs=2", R"(train.groups={"a": {"lasso": 0.1}})"}, -3.5F, 8);
}

TEST_CASE("training: a group changes only the parameters that it matches") {
  const Arrays rows = classifier_rows(16);
  const Arrays initial = read_all(loaded_model_of(classifier).weights());
  const Arrays trained = trained_weights(
      classifier, {R"(train.groups={"hidden": {"lr": 0}, "*.bias": {"lr": 0}})"}, rows);
  for (const char* name : {"hidden.weight", "norm.bias", "logits.bias"}) {
    CHECK(trained.at(name) == initial.at(name));
  }
  for (const char* name : {"norm.weight", "logits.weight"})
    CHECK(trained.at(name) != initial.at(name));
}

TEST_CASE("training: muon takes the hidden matrices, and groups can choose otherwise") {
  constexpr std::string_view model = R"({
    "inputs": {"ids": {"shape": ["batch", 4], "dtype": "int32"}, "y": {"shape": ["batch", 4, 9]}},
    "parameters": {"places": {"shape": [4, 6]}, "mixer": {"shape": [6, 6]}},
    "nodes": [{"name": "table", "op": "embedding", "inputs": ["ids"], "num_embeddings": 9,
               "embedding_dim": 6},
              {"name": "placed", "op": "add", "inputs": ["table", "places"]},
              {"op": "matmul", "inputs": ["placed", "mixer"]},
              {"name": "norm", "op": "layer_norm", "normalized_shape": [4, 6]},
              {"name": "conv", "op": "conv1d", "out_channels": 4, "kernel_size": 1},
              {"name": "look", "op": "multihead_attention", "num_heads": 2},
              {"name": "rnn", "op": "gru", "hidden_size": 6},
              {"name": "head", "op": "linear", "out_features": 9},
              {"name": "loss", "op": "mse_loss", "inputs": ["head", "y"]}],
    "train": {"loss": "loss", "optimizer": {"type": "muon", "lr": 0.02}}})";
  const auto chosen = [&](const Overrides& overrides) {
    const Network network = build_network(document_of(model, overrides));
    CHECK(render(check_training(network)) == "");
    const OptimizerChoice choice(network.graph, network.loss->value, network.train);
    std::map<std::string, std::string> names;
    for (const Node* weight : network.graph.nodes_of(OpId::variable)) {
      const Object settings = choice.settings_for(*weight);
      names[settings["type"].text() + " " + to_string(settings["lr"])] += weight->name() + " ";
    }
    return names;
  };
  auto plain = chosen({});
  CHECK(plain["muon 0.02"] ==
        "mixer conv.weight look.in_proj_weight look.out_proj.weight rnn.weight_ih_l0 "
        "rnn.weight_hh_l0 ");
  CHECK(plain.size() == 2);
  CHECK_MENTIONS(plain["adamw 0.001"], "head.weight");
  CHECK(chosen({"train.optimizer.lr=0.0005"}).contains("adamw 0.0005"));
  CHECK(chosen({"train.optimizer.adjust_lr_fn=match_rms_adamw"}).contains("adamw 0.02"));
  CHECK(chosen({"train.optimizer.adamw_lr=0.004"}).contains("adamw 0.004"));

  auto grouped = chosen({R"(train.groups={"head": {"type": "muon", "lr": 0.5},
                                          "conv": {"type": "adagrad"},
                                          "table": {"lr": 0.25, "betas": [0.5, 0.5]}})"});
  CHECK(grouped["muon 0.5"] == "head.weight ");
  CHECK(grouped["adagrad 0.01"] == "conv.weight conv.bias ");
  CHECK(grouped["adamw 0.25"] == "table.weight ");
  CHECK_MENTIONS(grouped["adamw 0.001"], "head.bias");
}

TEST_CASE("training: accumulated batches give the steps of one large batch") {
  Overrides settings = {R"(nodes.norm={"op": "tanh"})", "nodes.drop.p=0",
                        "train.clip_grad_norm=0.3"};
  SUBCASE("with rows that count alike") {}
  SUBCASE("with a loss that is a plain mean") {
    settings.emplace_back(R"(nodes.loss={"name": "loss", "op": "mean", "inputs": ["logits"]})");
  }
  SUBCASE("with class weights and an ignored label") {
    settings.insert(settings.end(), {"nodes.loss.weight=[1, 5, 1]", "nodes.loss.ignore_index=2"});
  }
  // Two whole steps of 12 rows, then one of 4 + 1.
  const Arrays rows = classifier_rows(29);
  settings.emplace_back("train.batch_size=12");
  const Arrays whole = trained_weights(classifier, settings, rows);
  settings.insert(settings.end(), {"train.batch_size=4", "train.accumulate=3"});
  check_close(trained_weights(classifier, settings, rows), whole, 1e-4);
}

TEST_CASE("training: averaged weights are validated and kept") {
  // Each step takes `w` a fifth of the way to 0: 0.8, 0.64, 0.512.
  const Arrays rows = line_rows({1}, {0});
  const auto check = [&](const std::string& averaging, double expected) {
    LoadedModel loaded =
        loaded_model_of(line, {"train.epochs=3", "train.average_weights=" + averaging});
    const FitResult result = fit(loaded, dataset_of(loaded, rows), dataset_of(loaded, rows));
    CHECK(loaded.read("w").at(0) == doctest::Approx(expected));
    CHECK(result.records.back()["val_loss"].number() == doctest::Approx(expected * expected));
  };
  check(R"({"type": "swa", "start_epoch": 2})", (0.64 + 0.512) / 2);
  check(R"({"type": "ema", "decay": 0.5})", (0.8 * 1 + 0.64 * 2 + 0.512 * 4) / 7);
}

TEST_CASE("training: settings that cannot work are faults of the model") {
  const auto fault = [](const std::string& assignment) {
    return render(check_model(document_of(classifier, {assignment})));
  };
  CHECK(fault("train.epochs=1").empty());
  CHECK_MENTIONS(fault("train.optimizer.betas=0.9"), "`betas` must be two numbers");
  CHECK_MENTIONS(fault(R"(train.optimizer={"type": "sgd", "nesterov": true})"),
                 "needs a `momentum`");
  CHECK_MENTIONS(fault(R"(train.groups={"hiden": {"lr": 1}})"), "did you mean `hidden`?");
  CHECK_MENTIONS(fault(R"(train.groups={"hidden": {"momentum": 1}})"),
                 "`adam` has no setting `momentum`");
  CHECK_MENTIONS(fault(R"(train.groups={"*.bias": {"type": "muon"}})"),
                 "gives no parameter to `muon`");
  CHECK_MENTIONS(fault(R"(train.optimizer={"type": "muon", "ns_coefficients": [1, 2]})"),
                 "must be three numbers");
  CHECK_MENTIONS(fault("train.metrics=rmse"), "`rmse` cannot be measured");
  CHECK_MENTIONS(fault("train.monitor=val_f1"), "`val_f1` is not measured");
}

}  // namespace
}  // namespace dagweft::fixtures

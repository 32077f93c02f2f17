#include <dagweft/dagweft.hpp>
#include <dagweft/runtime/array_source.hpp>
#include <dagweft/tests/cli/workspace.hpp>

namespace dagweft::fixtures {
namespace {

constexpr std::string_view teacher_model = R"({
  "inputs": {"x": {"shape": ["batch", 4]}, "label": {"shape": ["batch"], "dtype": "int32"}},
  "nodes": [
    {"name": "hidden", "op": "linear", "out_features": 8},
    {"op": "batch_norm"},
    {"op": "dropout", "p": 0.5},
    {"name": "logits", "op": "linear", "out_features": 3},
    {"name": "loss", "op": "cross_entropy", "inputs": ["logits", "label"]}
  ],
  "outputs": ["logits"],
  "train": {"loss": "loss", "epochs": 2},
  "data": {"train": "first.safetensors", "inputs": {"x": {"standardize": true}}}
})";

constexpr std::string_view student_model = R"({
  "inputs": {"x": {"shape": ["batch", 4]}, "label": {"shape": ["batch"], "dtype": "int32"}},
  "blocks": {"big": "teacher.json"},
  "nodes": [
    {"name": "teacher", "op": "big", "inputs": ["x", "label"], "eval": true, "trainable": false},
    {"name": "student", "op": "linear", "inputs": ["x"], "out_features": 3},
    {"name": "loss", "op": "mse_loss", "inputs": ["student", "teacher"]}
  ],
  "outputs": ["student", "teacher"],
  "train": {"loss": "loss", "epochs": 1, "optimizer": {"lr": 0}, "weights_of": {"teacher": "taught"}},
  "data": {"train": "second.safetensors", "inputs": {"x": {"standardize": true}}}
})";

/// A trained teacher, and a student whose data has another mean.
class Classroom : public Workspace {
 public:
  Classroom() {
    for (float& value : rows["x"].floats()) value += 3;
    write_arrays(*this / "first.safetensors", source_of(classifier_rows(40)));
    write_arrays(*this / "second.safetensors", source_of(rows));
    write("teacher.json", teacher_model);
    write("model.json", student_model);
    ok({"train", "teacher.json", "--out", "taught"});
  }

  void check_teacher_of(Model& student) const {
    check_close({{"y", student.predict(rows).at("teacher")}},
                {{"y", Model::load(*this / "taught").predict(rows).at("logits")}});
  }

  Arrays rows = classifier_rows(40, 2);
};

TEST_CASE("teacher: it keeps its weights and its preprocessing, and is in inference mode") {
  const Classroom room;
  CHECK(room.ok(training("run")).err.find("warning") == std::string::npos);
  Model stored = Model::load(room / "run");
  room.check_teacher_of(stored);

  // At a rate of 0, training has the loss of inference only if the teacher drops nothing.
  Model fresh = Model::load(room / "model.json");
  const double loss = fresh.fit().back()["loss"].number();
  CHECK(loss == doctest::Approx(fresh.evaluate(room.rows)["loss"].number()));
  room.check_teacher_of(fresh);
  fresh.fit();
  room.check_teacher_of(fresh);

  std::filesystem::remove_all(room / "taught");
  room.ok({"train", "run", "--out", "again"});
}

TEST_CASE("teacher: faults are named") {
  const Classroom room;
  const auto refusal = [&](const std::string& setting) {
    return room.refusal(training("run", {"--set", "train.weights_of=" + setting}));
  };
  CHECK_MENTIONS(refusal(R"({"techer": "taught"})"), "did you mean `teacher`");
  CHECK_MENTIONS(refusal(R"({"teacher": 1})"), "must be the path of a run");
  CHECK_MENTIONS(refusal(R"({"teacher": "absent"})"), "absent");
  CHECK_MENTIONS(refusal(R"({"student": "taught"})"), "`student` must be the network");
  CHECK_FALSE(exists(room / "run/weights.safetensors"));
}

TEST_CASE("teacher: `eval` alone leaves a node learning, with its running statistics") {
  std::string model(classifier);
  model.replace(model.find(R"("op": "batch_norm")"), 0, R"("eval": true, )");
  const Arrays weights = trained_weights(model, {}, classifier_rows(16));
  CHECK(weights.at("norm.running_var").at(0) == 1);
  CHECK(weights.at("norm.weight").at(0) != 1);
}

}  // namespace
}  // namespace dagweft::fixtures

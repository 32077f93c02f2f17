#include <doctest/doctest.h>

#include <dagweft/api/dagweft.hpp>
#include <dagweft/tests/cli/workspace.hpp>
#include <dagweft/tests/paths.hpp>

namespace dagweft::fixtures {
namespace {

std::string small_tokenizer_text(const std::string& name) {
  return read_file(paths::checkout() + "/tests/data/text/" + name + ".json");
}

/// Its `model.json` tells good reviews from bad ones.
struct ReviewWorkspace : Workspace {
  ReviewWorkspace() {
    write("words.json", small_tokenizer_text("word_piece"));
    write("reviews.csv",
          "text,mood\nGood,up\nbad!,down\nthe film is good,up\nthe film is bad,down\n"
          "a good cafe,up\na bad cafe,down\n");
    write("new.csv", "text\nThe cafe is GOOD.\nbad film\n");
    write("model.json", R"({
      "inputs": {"text": {"shape": ["batch", "time"], "dtype": "int32"},
                 "mask": {"shape": ["batch", "time", 1]},
                 "mood": {"shape": ["batch"], "dtype": "int32"}},
      "nodes": [{"name": "words", "op": "embedding", "inputs": ["text"], "num_embeddings": 26,
                 "embedding_dim": 2, "init": {"weight": "zeros"}},
                {"op": "mul", "inputs": ["words", "mask"]},
                {"name": "scores", "op": "sum", "dim": 1},
                {"name": "loss", "op": "cross_entropy", "inputs": ["scores", "mood"]}],
      "outputs": ["scores"],
      "train": {"loss": "loss", "epochs": 10, "optimizer": {"type": "adam", "lr": 0.1}},
      "data": {"train": "reviews.csv",
               "inputs": {"text": {"tokenizer": "words.json"}, "mask": {"mask_of": "text"}}}})");
  }

  std::string predictions(const std::string& run) const {
    return ok({"predict", run, "--data", "new.csv"}).out;
  }

  /// With the ids of `good` and `bad` exchanged.
  void write_other_tokenizer(const std::string& name) const {
    Json json = parse_json({"tokenizer", small_tokenizer_text("word_piece")});
    Object& vocab = json.object().find("model")->value.object().find("vocab")->value.object();
    vocab.set("good", 9);
    vocab.set("bad", 8);
    write(name, to_string(json));
  }
};

TEST_CASE("text: a run keeps its tokenizer when it is moved, trained on, resumed or exported") {
  const ReviewWorkspace here;
  here.ok(training("first"));
  const std::string predicted = here.predictions("first");
  CHECK(lines_of(predicted).at(1).starts_with("up,"));
  CHECK(lines_of(predicted).at(2).starts_with("down,"));
  here.write("new.txt", here.read("new.csv"));
  CHECK(here.ok({"predict", "first", "--data", "new.txt"}).out == predicted);

  remove(here / "words.json");
  rename(here / "first", here / "moved");
  CHECK(here.predictions("moved") == predicted);
  CHECK_MENTIONS(here.refusal(training("anew")), "words.json");
  here.ok(training("further", {"--weights", "moved"}));
  CHECK(here.read("further/tokenizer.json") == small_tokenizer_text("word_piece"));
  here.ok(training("moved", {"--resume", "--set", "train.epochs=11"}));
  here.ok({"train", "moved/model.json", "--out", "moved", "--resume", "--set", "train.epochs=12"});

  here.ok({"export", "moved", "-o", "model.onnx"});
  here.ok({"import", "model.onnx", "--out", "imported"});
  CHECK(here.read("imported/tokenizer.json") == small_tokenizer_text("word_piece"));
  CHECK(lines_of(here.predictions("imported")).size() == 3);
}

TEST_CASE("text: another tokenizer than the weights know is refused") {
  const ReviewWorkspace here;
  here.ok(training("run"));
  here.write_other_tokenizer("words.json");
  CHECK_MENTIONS(here.refusal(training("more", {"--weights", "run"})),
                 "id 8 was `good`, and is `bad`");
  CHECK_MENTIONS(here.refusal(training("run", {"--resume"})), "another tokenizer");
  here.ok(training("fresh", {"--weights", "run", "--fresh", "words"}));

  std::string cased = small_tokenizer_text("word_piece");
  here.write("words.json",
             cased.replace(cased.find("\"lowercase\": true"), 17, "\"lowercase\": false"));
  CHECK_MENTIONS(here.refusal(training("run", {"--resume"})), "data has changed");

  here.write_other_tokenizer("run/tokenizer.json");
  CHECK_MENTIONS(here.refusal({"predict", "run", "--data", "new.csv"}), "has changed");
  create_directory(here / "own");
  here.write("own/tokenizer.json", "mine");
  CHECK_MENTIONS(here.refusal(training("own")), "would replace");
  CHECK(here.read("own/tokenizer.json") == "mine");
}

TEST_CASE("text: a model in C++ trains on text, and saves its tokenizer even untrained") {
  const ReviewWorkspace here;
  Model model = Model::load(here / "model.json");
  model.save(here / "untrained");
  CHECK(here.read("untrained/tokenizer.json") == small_tokenizer_text("word_piece"));
  model.fit();
  remove(here / "words.json");
  const Array scores = model.predict_file(here / "new.csv").at("scores");
  CHECK(scores.at(1) > scores.at(0));
  CHECK(scores.at(2) > scores.at(3));
  model.save(here / "trained");
  CHECK(Model::load(here / "trained").predict_file(here / "new.csv").at("scores") == scores);
}

TEST_CASE("text: sample decodes tokens, and stops at the end token") {
  const Workspace here;
  here.write("tokens.json", small_tokenizer_text("byte_level"));
  std::string text;
  for (int count = 0; count < 40; ++count) text += "ab abc\u00E9.<|end|>";
  here.write("story.txt", text);
  here.write("model.json", R"({
    "inputs": {"ids": {"shape": ["batch", "time"], "dtype": "int32"},
               "next": {"shape": ["batch", "time"], "dtype": "int32"}},
    "nodes": [{"name": "logits", "op": "embedding", "inputs": ["ids"], "num_embeddings": 24,
               "embedding_dim": 24},
              {"name": "loss", "op": "cross_entropy", "inputs": ["logits", "next"], "dim": -1}],
    "outputs": ["logits"],
    "train": {"loss": "loss", "epochs": 30, "optimizer": {"type": "adam", "lr": 0.3}},
    "data": {"train": "story.txt", "inputs": {"ids": {"tokenizer": "tokens.json", "max_length": 2}}}})");
  here.ok(training("run"));
  const auto sample = [&](const std::string& prompt, const std::string& length) {
    return here
        .ok({"sample", "run", "--prompt", prompt, "--length", length, "--temperature", "0.1"})
        .out;
  };
  CHECK(sample("ab", "50") == "ab abc\u00E9.\n");
  CHECK(sample("<|end|>", "2") == "<|end|>ab abc\n");

  const ReviewWorkspace reviews;
  reviews.ok(training("run"));
  CHECK_MENTIONS(reviews.refusal({"sample", "run"}), "does not predict the next token");
}

}  // namespace
}  // namespace dagweft::fixtures

// Importing and fine-tuning, as a user does them. tools/peers/pretrained.py checks the numbers
// against transformers and timm.

#include <fmt/format.h>

#include <dagweft/api/dagweft.hpp>
#include <dagweft/tests/cli/workspace.hpp>

namespace dagweft::fixtures {
namespace {

constexpr const char* tiny_bert =
    R"({"model_type": "bert", "architectures": ["BertForSequenceClassification"],
  "vocab_size": 9, "hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8,
  "max_position_embeddings": 12, "id2label": {"1": "$$", "0": "low", "2": "low"}})";

constexpr const char* tiny_gpt2 =
    R"({"model_type": "gpt2", "vocab_size": 9, "n_embd": 8, "n_layer": 1, "n_head": 2,
  "n_positions": 12})";

constexpr const char* tiny_tokenizer = R"({"pre_tokenizer": {"type": "BertPreTokenizer"},
  "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3]},
  "model": {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 100,
    "vocab": {"[PAD]": 0, "[UNK]": 1, "[CLS]": 2, "[SEP]": 3, "a": 4, "good": 5, "bad": 6, "film": 7, "very": 8}}})";

Arrays initial_weights(std::string_view model) { return Model(document_of(model)).weights(); }

Arrays bert_weights() {
  return initial_weights(R"({"inputs": {"ids": {"shape": ["batch", "time"], "dtype": "int32"}},
    "blocks": {"bert": "std:bert"}, "nodes": [
      {"name": "bert", "op": "bert", "inputs": ["ids", "ids", 0], "vocab_size": 9, "hidden_size": 8, "num_hidden_layers": 1,
       "num_attention_heads": 2, "intermediate_size": 8, "max_position_embeddings": 12},
      {"name": "bert.pooler.dense", "op": "linear", "out_features": 8},
      {"name": "classifier", "op": "linear", "out_features": 3}]})");
}

/// As they are saved without a head, and so without the name `transformer`.
Arrays gpt2_weights() {
  Arrays weights;
  for (const auto& [name, array] :
       initial_weights(R"({"inputs": {"ids": {"shape": ["batch", "time"], "dtype": "int32"}},
    "blocks": {"gpt2": "std:gpt2"}, "nodes": [{"name": "t", "op": "gpt2", "vocab_size": 9, "n_embd": 8, "n_layer": 1,
    "n_head": 2, "n_positions": 12}]})")) {
    weights[name.substr(2)] = array;
  }
  return weights;
}

/// `hub/` holds a tiny model, and `reviews.csv` sentences that one word decides.
class Hub : public Workspace {
 public:
  explicit Hub(const char* config = tiny_bert, const Arrays& weights = bert_weights()) {
    create_directory(*this / "hub");
    write("hub/config.json", config);
    write("hub/tokenizer.json", tiny_tokenizer);
    put_weights(weights);
    std::string rows = "id,text,mood,stars\n";
    for (int row = 0; row < 120; ++row) {
      rows += fmt::format("{},a {}{} film,{},{}\n", row, row % 3 ? "very " : "",
                          row % 2 ? "good" : "bad", row % 2 ? "glad" : "sad",
                          row % 2 * 40 + row % 5 + 0.5);
    }
    write("reviews.csv", rows);
  }

  void put_weights(const Arrays& weights) const {
    write_arrays(*this / "hub/model.safetensors", source_of(weights));
  }
  void put_setting(const std::string& assignment) const {
    Document config = load_document(*this / "hub/config.json");
    apply_override(config, assignment);
    write("hub/config.json", to_string(config.root));
  }
  Json model(const std::string& file) const { return load_document(*this / file).root; }
  Arrays weights(const std::string& run) const {
    return read_safetensors(*this / run / "weights.safetensors").arrays;
  }
};

Words import_hub() { return {"import", "hub", "--out", "run"}; }

TEST_CASE(
    "pretrained: an imported classifier reads `text` and names its labels, without its folder") {
  const Hub here;
  CHECK(here.ok(import_hub()).err == "");
  remove_all(here / "hub");
  here.write(
      "new.csv",
      "text\na good film\nvery very very very very very very very very very very very very bad\n");
  const Words lines = lines_of(here.ok({"predict", "run", "--data", "new.csv"}).out);
  REQUIRE(lines.size() == 3);
  CHECK(lines[0].ends_with("label,probability.low,probability.$$,probability.low (2)"));
}

TEST_CASE("pretrained: what the network would not follow is refused by name") {
  for (const std::string setting :
       {"model_type=t5", "architectures=[\"BertForQuestionAnswering\"]", "hidden_act=mish",
        "is_decoder=true", "position_embedding_type=relative_key",
        "quantization_config={\"bits\": 4}", "pruned_heads={\"0\": [1]}"}) {
    const Hub here;
    here.put_setting(setting);
    const std::string message = here.refusal(import_hub());
    CHECK_MENTIONS(message, ("`" + setting.substr(0, setting.find('='))).c_str());
    CHECK_MENTIONS(message, "hub/config.json");
    CHECK_FALSE(exists(here / "run"));
  }
}

TEST_CASE(
    "pretrained: a setting of the wrong kind is blamed where it stands, and an unknown one is a "
    "warning") {
  const Hub here;
  here.put_setting("novelty=1");
  CHECK_MENTIONS(here.ok(import_hub()).err, "`novelty` is no setting");
  here.put_setting("intermediate_size=wide");
  CHECK_MENTIONS(here.refusal({"import", "hub", "--out", "other"}), "hub/config.json");
}

TEST_CASE("pretrained: missing weights are refused, and the old names of a layer norm's are read") {
  Arrays weights = bert_weights();
  weights["bert.embeddings.LayerNorm.gamma"] = Array({8}, std::vector<float>(8, 3));
  weights.erase("bert.embeddings.LayerNorm.weight");
  const Hub here(tiny_bert, weights);
  here.ok(import_hub());
  CHECK(here.weights("run")["bert.embeddings.LayerNorm.weight"].at(0) == 3);
  weights.erase("classifier.bias");
  here.put_weights(weights);
  CHECK_MENTIONS(here.refusal({"import", "hub", "--out", "other"}),
                 "missing from `hub`: `classifier.bias`");
}

TEST_CASE(
    "pretrained: `init --from` starts from the weights with a fresh head, and a run goes on from "
    "its own") {
  const Hub here;
  here.ok(import_hub());
  for (const std::string from : {"hub", "run"}) {
    CAPTURE(from);
    const std::string file = "models/" + from + ".json";
    here.ok({"init", "reviews.csv", "--target", "mood", "--from", from, "-o", file});
    CHECK(here.model(file)["blocks"]["bert"] == Json("std:bert"));
    CHECK(here.ok({"train", file, "--out", "still", "--overwrite", "--set", "train.optimizer.lr=0",
                   "--set", "train.groups=null", "--set", "train.epochs=1"})
              .err.find("warning") == std::string::npos);
    const std::string table = "bert.embeddings.word_embeddings.weight";
    check_close({{table, here.weights("still")[table]}}, {{table, bert_weights()[table]}}, 1e-9);
    CHECK(here.weights("still")["classifier.bias"].size() == 2);
  }
  here.ok({"train", "models/hub.json", "--out", "tuned", "--set", "train.optimizer.lr=0.02"});
  CHECK(here.ok({"eval", "tuned", "--json"}).json()["accuracy"].number() == 1);
  here.ok({"train", "tuned", "--out", "again", "--set", "train.max_steps=1", "--set",
           "train.optimizer.lr=0", "--set", "train.groups=null", "--set", "train.groups=null"});
  check_close(here.weights("again"), here.weights("tuned"), 1e-9);
}

TEST_CASE("pretrained: `train.fresh` takes patterns, and refuses one that matches nothing") {
  const Hub here;
  here.ok({"init", "reviews.csv", "--target", "mood", "--from", "hub", "-o", "m.json", "--set",
           "train.optimizer.lr=0", "--set", "train.epochs=1", "--set", "train.seed=5", "--set",
           "train.groups=null"});
  here.ok({"train", "m.json", "--out", "run", "--set", R"(train.fresh=["class*", "*.query"])"});
  const std::string layer = "bert.encoder.layer.0.attention.self.";
  CHECK(here.weights("run")[layer + "query.weight"].at(0) !=
        bert_weights()[layer + "query.weight"].at(0));
  CHECK(here.weights("run")[layer + "key.weight"].at(0) ==
        bert_weights()[layer + "key.weight"].at(0));
  CHECK_MENTIONS(here.refusal({"train", "m.json", "--out", "other", "--fresh", "*.q_proj"}),
                 "`*.q_proj` is to be fresh");
}

TEST_CASE("pretrained: a language model learns a regression, and a text file") {
  const Hub here(tiny_gpt2, gpt2_weights());
  here.ok({"init", "reviews.csv", "--target", "stars", "--task", "regression", "--from", "hub",
           "-o", "stars.json"});
  here.ok({"train", "stars.json", "--out", "stars", "--set", "train.optimizer.lr=0.02", "--set",
           "train.groups=null"});
  CHECK(here.ok({"eval", "stars", "--json"}).json()["r2"].number() > 0.9);

  std::string text;
  for (int line = 0; line < 300; ++line) text += "a very good film\n";
  here.write("book.txt", text);
  here.ok({"init", "book.txt", "--from", "hub", "-o", "book.json"});
  here.ok({"train", "book.json", "--out", "book", "--set", "train.optimizer.lr=0.03"});
  CHECK(here.ok({"eval", "book", "--json"}).json()["accuracy"].number() > 0.95);
}

TEST_CASE("pretrained: two columns of sentences are a pair, and a table without text is refused") {
  const Hub here;
  std::string rows = "first,same,second\n";
  for (int row = 0; row < 40; ++row)
    rows += fmt::format("a good film {0},{1},a very bad film {0}\n", row, row % 2 ? "yes" : "no");
  here.write("pairs.csv", rows);
  here.ok({"init", "pairs.csv", "--target", "same", "--from", "hub", "-o", "m.json"});
  CHECK(to_string(here.model("m.json")["data"]["inputs"]["input_ids"]["columns"]) ==
        R"(["first", "second"])");
  CHECK(here.model("m.json")["data"]["inputs"]["token_type_ids"]["types_of"] == Json("input_ids"));
  CHECK_MENTIONS(here.refusal({"init", "reviews.csv", "--target", "mood", "--exclude", "text",
                               "--from", "hub", "-o", "n.json"}),
                 "reads text");
  CHECK_MENTIONS(here.refusal({"init", "pairs.csv", "--target", "same", "--from", "hub", "-o",
                               "hub/config.json", "--overwrite"}),
                 "is a file of the model");
}

TEST_CASE("pretrained: a run with an adapter is fine-tuned further with it") {
  const Hub here;
  const Words init = {"init",           "reviews.csv", "--target", "mood",   "--set",
                      "train.epochs=1", "--overwrite", "-o",       "m.json", "--from"};
  for (const std::string from : {"hub", "first"}) {
    Words command = init;
    command.push_back(from);
    if (from == "hub")
      command.insert(command.end(), {"--set", R"(train.lora={"nodes": ["*.query"], "r": 2})"});
    here.ok(command);
    here.ok({"train", "m.json", "--out", from == "hub" ? "first" : "second"});
  }
  CHECK(exists(here / "second/adapter_model.safetensors"));
}

TEST_CASE("pretrained: `vocab.txt` gives the tokens that `tokenizer.json` does") {
  const Hub here;
  const auto predictions = [&] {
    here.ok({"import", "hub", "--out", "run", "--overwrite"});
    return here.ok({"predict", "run", "--data", "reviews.csv"}).out;
  };
  const std::string expected = predictions();
  remove(here / "hub/tokenizer.json");
  here.write("hub/vocab.txt",
             "[PAD]\r\n[UNK]\r\n[CLS]\r\n[SEP]\r\na\r\ngood\r\nbad\r\nfilm\r\nvery\r\n[MASK]\r\n");
  CHECK(predictions() == expected);
  here.write("hub/tokenizer_config.json", R"({"tokenizer_class": "BertJapaneseTokenizer"})");
  CHECK_MENTIONS(here.refusal({"import", "hub", "--out", "other"}),
                 "it is for `BertJapaneseTokenizer`");
}

TEST_CASE("pretrained: C++ imports and fine-tunes as the command line does") {
  const Hub here;
  here.ok(import_hub());
  check_close(Model::import_pretrained(here / "hub").weights(), here.weights("run"), 1e-9);

  init_model({.data = here / "reviews.csv",
              .file = here / "m.json",
              .target = "mood",
              .overrides = {"train.epochs=1"},
              .from = here / "hub"});
  here.ok({"train", "m.json", "--out", "tuned"});
  Model model = Model::load(here / "m.json");
  model.fit();
  check_close(model.weights(), here.weights("tuned"));
}

}  // namespace
}  // namespace dagweft::fixtures

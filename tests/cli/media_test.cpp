// Whole jobs on sounds and on masks, from the user's files to the results.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <dagweft/api/model.hpp>
#include <dagweft/data/array_files.hpp>
#include <dagweft/data/images/picture.hpp>
#include <dagweft/tests/cli/workspace.hpp>
#include <dagweft/tests/data/png.hpp>
#include <dagweft/tests/data/tone.hpp>
#include <dagweft/tests/paths.hpp>

namespace dagweft::fixtures {
namespace {

using testing::Png;
using testing::PngColours;
using testing::Tone;

TEST_CASE_FIXTURE(Workspace, "sound: init's model learns, and hears a clip alike in any form") {
  for (int index = 0; index < 24; ++index) {
    const bool is_high = index % 2 == 1;
    const Tone tone{.hertz = (is_high ? 1500.0 : 400.0) + 5 * index,
                    .seconds = 0.1 + 0.002 * index};
    create_directories(*this / "tones" / (is_high ? "high" : "low"));
    write(fmt::format("tones/{}/{}.wav", is_high ? "high" : "low", index), tone.bytes());
  }
  CHECK_MENTIONS(ok({"init", "tones", "-o", "tones.json"}).out,
                 "0.10 to 0.15 s, in one channel at 8000 Hz");
  ok({"train", "tones.json", "--out", "run", "--set", "train.epochs=30"});
  CHECK(ok({"eval", "run", "--data", "tones", "--json"}).json()["accuracy"].number() == 1);

  const auto odds_of_low = [&](Tone tone, const Words& more = {}) {
    // Rounding to 16 bits adds a noise that is not the same at two rates.
    tone.format = SF_FORMAT_WAV | SF_FORMAT_FLOAT;
    write("one.wav", tone.bytes());
    Words words = {"predict", "run", "--data", "one.wav", "-o", "one.safetensors"};
    words.insert(words.end(), more.begin(), more.end());
    ok(words);
    const Array scores = read_safetensors(*this / "one.safetensors").arrays.at("logits");
    return scores.at(1) - scores.at(0);
  };
  const double plain = odds_of_low({.seconds = 0.14});
  CHECK(plain > 1);
  CHECK(std::abs(plain - odds_of_low({.rate = 44100, .seconds = 0.14, .gains = {0.5, 1.5}})) <
        1e-3);
  CHECK(std::abs(plain - odds_of_low({.seconds = 0.14},
                                     {"--set", R"(inputs.sound.shape=["batch", 9000])", "--set",
                                      R"(inputs.mask.shape=["batch", 1, 9000])"})) < 1e-4);
}

/// A run that takes each pixel brighter than middle grey for class 1, on images of 4 by 4.
class MaskWorkspace : public Workspace {
 public:
  void train_on(const Png& mask, bool is_float, const std::string& image_settings = "") const {
    write("photo.png", Png{2, {{255, 0}, {0, 255}}}.bytes());
    write("mask.png", mask.bytes());
    write("pairs.csv", "x,y\nphoto.png,mask.png\n");
    write("model.json",
          fmt::format(
              R"({{"inputs": {{"x": {{"shape": ["batch", 1, 4, 4]}}, "y": {}}},
            "nodes": [{{"name": "bright", "op": "sub", "inputs": ["x", 0.5]}}, {{"name": "dark", "op": "neg"}},
                      {{"name": "same", "op": "concat", "inputs": [{}], "dim": 1}},
                      {{"name": "out", "op": "prelu"}},
                      {{"name": "loss", "inputs": ["out", "y"], "op": {}}}],
            "outputs": ["out"], "train": {{"loss": "loss", "epochs": 1}},
            "data": {{"train": "pairs.csv", "inputs": {{"x": {{"column": "x" {}}}}}}}}})",
              is_float ? R"({"shape": ["batch", 1, 4, 4]})"
                       : R"({"shape": ["batch", 4, 4], "dtype": "int32"})",
              is_float ? R"("bright")" : R"("dark", "bright")",
              is_float ? R"("binary_cross_entropy_with_logits")" : R"("cross_entropy", "dim": 1)",
              image_settings));
    ok(training("run", {"--overwrite"}));
  }

  Picture mask_of(const Png& photo, PixelValues values = PixelValues::colours) const {
    write("new.png", photo.bytes());
    ok({"predict", "run", "--data", "new.png", "--masks", "out", "--overwrite"});
    return decode_picture(*this / "out/new.png", 0, values);
  }
};

TEST_CASE_FIXTURE(MaskWorkspace, "masks: they are written as the training masks were spelt") {
  using Levels = std::vector<uint8_t>;
  const Png photo{2, {{0, 255}, {0, 0}}};
  for (const bool is_float : {false, true}) {
    for (const uint8_t yes : Levels{1, 255}) {
      train_on({2, {{yes, 0}, {0, yes}}}, is_float);
      CHECK(mask_of(photo).bytes == Levels{0, yes, 0, 0});
    }
    train_on({2, {{1, 0}, {0, 1}}, PngColours::palette, 8, "abcxyz"}, is_float);
    CHECK(mask_of(photo, PixelValues::stored).bytes == Levels{0, 1, 0, 0});
    CHECK(mask_of(photo).palette == std::vector<int64_t>{0x616263, 0x78797a});
  }
}

TEST_CASE_FIXTURE(MaskWorkspace,
                  "masks: class weights keep their pixels, and a threshold moves them") {
  const Png photo{2, {{0, 255}, {0, 0}}};
  for (const bool is_float : {false, true}) {
    train_on({2, {{1, 0}, {0, 1}}}, is_float);
    ok(training("run", {"--overwrite", "--set",
                        is_float ? "nodes.loss.pos_weight=9" : "nodes.loss.weight=[1, 9]"}));
    CHECK(mask_of(photo).bytes == std::vector<uint8_t>{0, 1, 0, 0});
    ok({"predict", "run", "--data", "new.png", "--masks", "low", "--overwrite", "--set",
        "train.threshold=0.01"});
    CHECK(decode_picture(*this / "low/new.png").bytes == std::vector<uint8_t>(4, 1));
  }
}

TEST_CASE_FIXTURE(MaskWorkspace, "masks: they cover the whole image, however the model crops it") {
  // Stripes that the model can resolve at each of its scales, in an image that it sees a part of.
  Png photo{48, std::vector(16, std::vector<uint8_t>(48))};
  std::vector<uint8_t> expected;
  for (int y = 0; y < 16; ++y) {
    for (int x = 0; x < 48; ++x) expected.push_back(photo.rows[y][x] = x >= 12 && x < 36 ? 0 : 255);
  }
  for (const char* settings :
       {"", R"(, "fit": "stretch")", R"(, "resize": 8)", R"(, "resize": 5)"}) {
    INFO(std::string(settings));
    train_on({2, {{255, 0}, {0, 255}}}, false, settings);
    const Picture mask = mask_of(photo);
    CHECK(mask.width == 48);
    CHECK(mask.bytes == expected);
  }
}

TEST_CASE_FIXTURE(MaskWorkspace, "masks: each is named after its image, and replaces nothing") {
  train_on({2, {{255, 0}, {0, 255}}}, true);
  create_directories(*this / "in/deep");
  write("in/a.png", read("photo.png"));
  write("in/deep/b.jpg", read_file(paths::checkout() + "/tests/data/files/turned6.jpg"));
  write("list.csv", "x\nin/a.png\n" + (*this / "in/deep/b.jpg").string() + "\n");
  for (const std::string source : {"in", "list.csv"}) {
    ok({"predict", "run", "--data", source, "--masks", source + ".masks"});
    CHECK(decode_picture(*this / (source + ".masks/a.png")).width == 2);
    CHECK(decode_picture(*this / (source + ".masks/deep/b.png")).width == 32);
  }
  Model::load(*this / "run").predict_masks(*this / "in", *this / "by_api");
  CHECK(read("by_api/deep/b.png") == read("in.masks/deep/b.png"));
  CHECK_MENTIONS(refusal({"predict", "run", "--data", "in", "--masks", "in.masks"}),
                 "exists already");
  CHECK_MENTIONS(refusal({"predict", "run", "--data", "in", "--masks", "in", "--overwrite"}),
                 "would be lost");
  CHECK(!exists(*this / "in/deep/b.png"));
  write("in/a.jpg", read("photo.png"));
  CHECK_MENTIONS(refusal({"predict", "run", "--data", "in", "--masks", "other"}),
                 "would both be a.png");
}

TEST_CASE_FIXTURE(Workspace, "masks: a model of anything else is refused") {
  ok(training("run", {"--set", "train.epochs=1"}));
  CHECK_MENTIONS(refusal({"predict", "run", "--data", "pets.csv", "--masks", "out"}),
                 "makes no masks");
}

}  // namespace
}  // namespace dagweft::fixtures

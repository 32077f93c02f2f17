#include <doctest/doctest.h>
#include <fmt/format.h>

#include <cmath>

#include <dagweft/support/file.hpp>
#include <dagweft/tests/data/fixture.hpp>
#include <dagweft/tests/data/tone.hpp>

namespace dagweft::testing {
namespace {

/// Classifies the sounds in the folder `sounds`, whatever the input's shape.
class Listener : public DataFixture {
 public:
  explicit Listener(std::string_view shape = R"("time")", std::string_view settings = "",
                    std::string_view first_node = R"("op": "identity")")
      : DataFixture(fmt::format(
            R"({{"inputs": {{"x": {{"shape": ["batch", {}]}},
                             "label": {{"shape": ["batch"], "dtype": "int32"}}}},
            "nodes": [{{"inputs": ["x"], {}}}, {{"op": "flatten"}},
                      {{"op": "sum", "dim": 1, "keepdim": true}},
                      {{"name": "out", "op": "linear", "out_features": 3}},
                      {{"name": "loss", "op": "cross_entropy", "inputs": ["out", "label"]}}],
            "outputs": ["out"], "train": {{"loss": "loss"}},
            "data": {{"train": "sounds", "inputs": {{"x": {{{}}}}}}}}})",
            shape, first_node, settings)) {}

  Listener& with(const std::vector<std::string>& files) {
    std::filesystem::remove_all(folder / "sounds");
    for (size_t index = 0; index < files.size(); ++index)
      write(fmt::format("sounds/a/{}.wav", index), files[index]);
    return *this;
  }

  Numbers heard(int64_t size) { return values(splits().train, "x", size); }
};

constexpr const char* at_8000 = R"("sample_rate": 8000)";

TEST_CASE("sound: every format, rate and count of channels gives the same samples") {
  const std::pair<Tone, double> files[] = {
      {{.format = SF_FORMAT_WAV | SF_FORMAT_FLOAT}, 1e-7},
      {{.rate = 44100, .gains = {0.5, 1.5}}, 1e-4},
      {{.rate = 4000, .format = SF_FORMAT_RF64 | SF_FORMAT_PCM_24}, 1e-4},
      {{.rate = 48000, .gains = Numbers(6, 1), .format = SF_FORMAT_FLAC | SF_FORMAT_PCM_24}, 1e-5},
      {{.rate = 22050, .format = SF_FORMAT_OGG | SF_FORMAT_VORBIS}, 0.02},
      {{.rate = 48000, .format = SF_FORMAT_OGG | SF_FORMAT_OPUS}, 0.03}};
  for (const auto& [tone, tolerance] : files) {
    INFO(tone.rate);
    Listener model(R"("time")", at_8000);
    CHECK(model.with({tone.bytes()}).splits().train.length("time", 0) == 4000);
    CHECK(are_near(Listener("4000", at_8000).with({tone.bytes()}).heard(4000), Tone{}.samples(),
                   tolerance));
  }
  // What the new rate cannot hold is removed, and not folded down.
  CHECK(are_near(
      Listener("4000", at_8000).with({Tone{.rate = 16000, .hertz = 6000}.bytes()}).heard(4000),
      Numbers(4000, 0), 1e-4));
}

TEST_CASE("sound: channels come first, and one is copied to several") {
  Numbers left_and_right = Tone{}.samples();
  left_and_right.resize(8000);
  Listener stereo("2, 4000");
  CHECK(are_near(stereo.with({Tone{.gains = {1, 0}}.bytes()}).heard(8000), left_and_right, 1e-4));
  std::ranges::copy(Tone{}.samples(), left_and_right.begin() + 4000);
  CHECK(are_near(stereo.with({Tone{}.bytes()}).heard(8000), left_and_right, 1e-4));
  CHECK_MENTIONS(stereo.with({Tone{.gains = {1, 1, 1}}.bytes()}).failure(), "0.wav has 3 channels");
  CHECK(Listener(R"("channels", "time")")
            .with({Tone{}.bytes(), Tone{.gains = {1, 0}}.bytes()})
            .splits()
            .fitted.sizes["channels"] == 2);
  CHECK_MENTIONS(Listener(R"("time", 1)").with({Tone{}.bytes()}).failure(), "time last");
}

TEST_CASE("sound: a fixed length cuts the end off, or is filled with silence") {
  for (const int64_t length : {1000, 5000}) {
    Numbers expected = Tone{}.samples();
    expected.resize(length);
    Listener model(std::to_string(length), at_8000);
    CHECK(are_near(model.with({Tone{.rate = 11025}.bytes()}).heard(length), expected, 1e-4));
    CHECK((model.notes.find("longer than the 0.125 s") != std::string::npos) == (length == 1000));
  }
  Listener limited(R"("time")", R"("max_length": 3000)");
  const Dataset data = limited.with({Tone{}.bytes(), Tone{.seconds = 0.25}.bytes()}).splits().train;
  CHECK(data.length("time", 0) == 3000);
  CHECK(data.length("time", 1) == 2000);
  DataFixture table =
      DataFixture::classifier("1", R"("train": "t.csv", "inputs": {"x": {"max_length": 3}})");
  table.write("t.csv", "x,label\n0.5,1\n");
  CHECK_MENTIONS(table.failure(), "`max_length` is for text and sound");
}

TEST_CASE("sound: the rate is chosen once, and belongs to the run") {
  const std::string fast = Tone{.rate = 22050}.bytes();
  Listener model("4000");
  const Fitted fitted = model.with({fast, Tone{}.bytes(), Tone{}.bytes()}).splits().fitted;
  CHECK(fitted["x"].sample_rate == 8000);
  model.with({fast}).write("t.csv", "file\nsounds/a/0.wav\n");
  for (const char* source : {"sounds", "sounds/a/0.wav", "t.csv"})
    CHECK(are_near(model.values(model.unlabelled(source, fitted), "x", 4000), Tone{}.samples(),
                   1e-4));
  CHECK(Listener("4000", "", R"("op": "mel_spectrogram")")
            .with({fast})
            .splits()
            .fitted["x"]
            .sample_rate == 16000);
}

TEST_CASE("sound: files that cannot be read are all listed before training") {
  std::vector<std::string> files = {"", "ID3 and then MPEG", Tone{.seconds = 0}.bytes()};
  for (const int format : {SF_FORMAT_WAV | SF_FORMAT_PCM_16, SF_FORMAT_RF64 | SF_FORMAT_PCM_16,
                           SF_FORMAT_FLAC | SF_FORMAT_PCM_16, SF_FORMAT_OGG | SF_FORMAT_VORBIS}) {
    const std::string whole = Tone{.seconds = 3, .format = format}.bytes();
    files.push_back(whole.substr(0, whole.size() - 200));
  }
  const std::string ogg = Tone{.format = SF_FORMAT_OGG | SF_FORMAT_VORBIS}.bytes();
  files.push_back(std::string(ogg).replace(ogg.size() - 20, 4, "junk"));
  files.push_back(ogg + Tone{.format = SF_FORMAT_OGG | SF_FORMAT_OPUS}.bytes());
  files.push_back(Tone{.gains = {0}}.bytes());
  CHECK_MENTIONS(Listener().with(files).failure(), "9 of the 10 sounds", "0.wav: the file is empty",
                 "1.wav: it is not WAV, FLAC or Ogg", "2.wav: it holds no samples",
                 "3.wav: the file is cut short", "4.wav: the file is cut short",
                 "5.wav: the file is cut short", "6.wav: the file is cut short",
                 "7.wav: its end is damaged", "8.wav: it holds several streams");
}

TEST_CASE("sound: a file that was written to a pipe lacks its length, and is whole") {
  std::string wav = Tone{}.bytes();
  wav.replace(wav.find("data") + 4, 4, "\xff\xff\xff\xff");
  std::string flac = Tone{.format = SF_FORMAT_FLAC | SF_FORMAT_PCM_16}.bytes();
  flac.replace(22, 4, 4, '\0');
  for (const std::string& file : {wav, flac})
    CHECK(are_near(Listener("4000").with({file}).heard(4000), Tone{}.samples(), 1e-4));
}

TEST_CASE("sound: values that are no sound, and sizes past the limits, are refused") {
  for (const double gain : Numbers{NAN, INFINITY, 32768}) {
    const Tone tone{.gains = {gain}, .format = SF_FORMAT_WAV | SF_FORMAT_FLOAT};
    CHECK_THROWS_WITH(Listener("4000").with({tone.bytes()}).heard(4000),
                      doctest::Contains("where full scale is 1"));
  }
  const std::string slow = Tone{.rate = 100, .seconds = 3000}.bytes();
  CHECK_MENTIONS(Listener(R"("time")", R"("sample_rate": 96000)").with({slow}).failure(),
                 "lasts 3000 s", "limit of 268435456 values");
  CHECK(Listener("100", R"("sample_rate": 96000)").with({slow}).heard(100).size() == 100);
  CHECK_MENTIONS(Listener("100", R"("sample_rate": 192000)").with({slow}).failure(),
                 "factor of 1000");
}

TEST_CASE("sound: a picture among sounds is passed over, and a sound among pictures") {
  const std::string picture = read_file(data_file("grey.png"));
  for (const char* shape : {"4000", "1, 16, 16"}) {
    Listener model(shape);
    model.with({Tone{}.bytes()}).write("sounds/a/cover.png", picture);
    const Dataset data = model.splits().train;
    REQUIRE(data.size() == 1);
    CHECK(data.id(0) == (shape[0] == '4' ? "a/0.wav" : "a/cover.png"));
  }
}

}  // namespace
}  // namespace dagweft::testing

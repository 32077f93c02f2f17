#include <doctest/doctest.h>
#include <fmt/format.h>

#include <set>

#include <dagweft/support/file.hpp>
#include <dagweft/tests/data/fixture.hpp>
#include <dagweft/tests/data/png.hpp>

namespace dagweft::testing {
namespace {

/// Segments images of 2 by 2 pixels into that many classes; 1 is yes or no, as a float target.
class Segmenter : public DataFixture {
 public:
  explicit Segmenter(int classes, std::string_view image_settings = "",
                     std::string_view loss_settings = "")
      : DataFixture(fmt::format(
            R"({{"inputs": {{"x": {{"shape": ["batch", 1, 2, 2]}}, "y": {}}},
            "nodes": [{{"name": "out", "op": "conv2d", "out_channels": {}, "kernel_size": 1}},
                      {{"name": "loss", "inputs": ["out", "y"], "op": {} {}}}],
            "outputs": ["out"], "train": {{"loss": "loss"}},
            "data": {{"train": "t.csv", "inputs": {{"x": {{"column": "x" {}}}}}}}}})",
            classes == 1 ? R"({"shape": ["batch", 1, 2, 2]})"
                         : R"({"shape": ["batch", 2, 2], "dtype": "int32"})",
            classes,
            classes == 1 ? R"("binary_cross_entropy_with_logits")" : R"("cross_entropy", "dim": 1)",
            loss_settings, image_settings)) {}

  /// Each file is both an image and its mask.
  Segmenter& with(const std::vector<Png>& files) {
    std::string table = "x,y\n";
    for (size_t index = 0; index < files.size(); ++index) {
      write(fmt::format("{}.png", index), files[index].bytes());
      table += fmt::format("{0}.png,{0}.png\n", index);
    }
    write("t.csv", table);
    return *this;
  }

  Numbers masks() { return values(splits().train, "y", 4); }

  /// As `eval` reads them.
  Numbers masks_under(const Fitted& fitted) const {
    return values(
        open_dataset({network}, {"t.csv", folder / ""}, fitted_from_json(to_json(fitted))), "y", 4);
  }
};

Png diagonal(uint8_t yes) { return {2, {{yes, 0}, {0, yes}}}; }

TEST_CASE("masks: yes is 1 however it is spelt") {
  const std::string black_and_red("\0\0\0\x80\0\0", 6);
  for (const int classes : {1, 2}) {
    for (const Png& file :
         {diagonal(1), diagonal(255), Png{2, {{0x80}, {0x40}}, PngColours::grey, 1},
          Png{2, {{0, 1, 0, 0}, {0, 0, 0, 1}}, PngColours::grey, 16},
          Png{2, {{1, 1, 1, 0, 0, 0}, {0, 0, 0, 1, 1, 1}}, PngColours::rgb},
          Png{2, {{1, 0}, {0, 1}}, PngColours::palette, 8, black_and_red}}) {
      CHECK(Segmenter(classes).with({diagonal(0), file}).masks() ==
            Numbers{0, 0, 0, 0, 1, 0, 0, 1});
    }
  }
}

TEST_CASE("masks: any format that loses nothing will do") {
  for (const int classes : {1, 2}) {
    Segmenter model(classes);
    model.with({diagonal(0)});
    for (const char* file : {"1.bmp", "L.bmp", "RGB.bmp", "1.tif", "L.tif", "deep.tif"}) {
      model.write("0.png", read_file(data_file(file)));
      CHECK(model.masks() == Numbers{1, 0, 0, 0});
    }
  }
  Segmenter model(2, R"(, "fit": "stretch")");
  model.with({diagonal(0)}).write("0.png", read_file(data_file("turned8.webp")));
  CHECK(model.failure().empty());
  for (const char* file : {"lossy.tif", "lossy.webp", "colour.jpg"}) {
    model.write("0.png", read_file(data_file(file)));
    CHECK_MENTIONS(model.failure(), "compressed with loss");
  }
}

TEST_CASE("masks: a later file is read as training's were, or refused") {
  Segmenter model(1);
  const Fitted hard = model.with({diagonal(255)}).splits().fitted;
  CHECK(model.with({diagonal(1)}).masks_under(hard) == Numbers{1, 0, 0, 1});
  CHECK_THROWS_WITH(model.with({diagonal(51)}).masks_under(hard),
                    doctest::Contains("0.png, row 1, column 1: 51"));

  const Fitted soft = model.with({diagonal(51), diagonal(1)}).splits().fitted;
  CHECK(are_near(model.masks_under(soft), {0.2, 0, 0, 0.2, 1.0 / 255, 0, 0, 1.0 / 255}));
  CHECK_THROWS_WITH(model.with({diagonal(1)}).masks_under(soft),
                    doctest::Contains("look like indices"));
  CHECK_MENTIONS(model.with({diagonal(1), diagonal(2)}).failure(), "look like indices", "int32");
}

TEST_CASE("masks: classes are grey values or palette indices, resized by the nearest pixel") {
  const std::vector<std::vector<uint8_t>> rows = {
      {0, 0, 3, 3}, {3, 0, 0, 3}, {1, 1, 0, 0}, {0, 2, 0, 1}};
  const Numbers expected = {0, 3, 2, 1};
  CHECK(Segmenter(4).with({{4, rows}}).masks() == expected);
  CHECK(Segmenter(4).with({{4, rows, PngColours::palette, 8, "redgrnbluyel"}}).masks() == expected);
  CHECK(Segmenter(4).with({{2, {{0x30}, {0x90}}, PngColours::grey, 2}}).masks() == expected);
  CHECK(Segmenter(300).with({{1, {{1, 2}}, PngColours::grey, 16}}).masks() == Numbers(4, 258));
  CHECK(
      Segmenter(1).with({{4, {{0, 1, 1, 0}, {0, 1, 1, 0}, {0, 0, 0, 0}, {1, 0, 0, 1}}}}).masks() ==
      Numbers{1, 0, 0, 1});
}

TEST_CASE("masks: every pixel is checked against the loss before training") {
  const Png with_void = {4, {{0, 1, 1, 0}, {0, 1, 0, 255}, {0, 0, 0, 0}, {0, 0, 0, 0}}};
  CHECK_MENTIONS(Segmenter(2).with({diagonal(1), with_void}).failure(),
                 "1.png, row 2, column 4: 255", "from 0 to 1", "ignore_index");
  CHECK(Segmenter(2, "", R"(, "ignore_index": 255)").with({with_void, diagonal(255)}).masks() ==
        Numbers{1, 255, 0, 0, 255, 0, 0, 255});
  CHECK_MENTIONS(Segmenter(3).with({diagonal(255)}).failure(), "from 0 to 2");
  CHECK_MENTIONS(Segmenter(3).with({{1, {{1, 0, 0}}, PngColours::rgb}}).failure(),
                 "0.png is no mask");
}

TEST_CASE("masks: they are fitted and moved as their images are, and keep their classes") {
  const Png wide = {4, {{0, 0, 0, 4}, {4, 4, 0, 0}}};
  CHECK(Segmenter(5).with({wide}).masks() == Numbers{0, 0, 4, 0});
  CHECK(Segmenter(5, R"(, "fit": "stretch")").with({wide}).masks() == Numbers{0, 4, 4, 0});
  const Png ring = {4, {{4, 4, 4, 4}, {4, 0, 1, 4}, {4, 2, 3, 4}, {4, 4, 4, 4}}};
  CHECK(Segmenter(5, R"(, "resize": 4)").with({ring}).masks() == Numbers{0, 1, 2, 3});

  Segmenter moved(256, R"(, "augment": {"flip": true, "shift": 1})");
  const Dataset data = moved.with({diagonal(255)}).splits().train;
  Segmenter zoomed(5, R"(, "augment": {"crop": 0.3, "brightness": 0.5})");
  const Dataset crops = zoomed.with({diagonal(4)}).splits().train;
  std::set<double> seen;
  for (uint64_t key = 0; key < 20; ++key) {
    Numbers image = moved.values(data, "x", 4, key);
    for (double& value : image) value *= 255;
    CHECK(are_near(moved.values(data, "y", 4, key), image));
    for (const double value : zoomed.values(crops, "y", 4, key)) seen.insert(value);
  }
  CHECK(seen == std::set<double>{0, 4});
}

TEST_CASE("masks: `classes` names their values") {
  Segmenter model(2, R"(}, "y": {"classes": ["sky", "bird"])");
  CHECK(model.with({diagonal(1)}).masks() == Numbers{1, 0, 0, 1});
  CHECK(model.splits().fitted["y"].classes == std::vector<std::string>{"sky", "bird"});
}

TEST_CASE("masks: a feature of 0 and 1 is one too") {
  Segmenter model(1);
  CHECK(model.values(model.with({diagonal(1)}).splits().train, "x", 4) == Numbers{1, 0, 0, 1});
}

}  // namespace
}  // namespace dagweft::testing

#include <doctest/doctest.h>

#include <algorithm>
#include <set>

#include <dagweft/support/file.hpp>
#include <dagweft/tests/data/fixture.hpp>
#include <dagweft/tests/data/png.hpp>

namespace dagweft::testing {
namespace {

Numbers pixels_in(std::string_view bytes, std::string_view shape, int64_t size,
                  const std::string& settings = {}) {
  DataFixture fixture =
      DataFixture::classifier(shape, R"("train": "pictures", "inputs": {"x": {)" + settings + "}}");
  fixture.write("pictures/a/one.png", bytes);
  return fixture.values(fixture.splits().train, "x", size);
}

Numbers pixels_of(std::string_view file, std::string_view shape, int64_t size,
                  const std::string& settings = {}) {
  return pixels_in(read_file(data_file(file)), shape, size, settings);
}

/// Of an image that is white in its top left 8 by 8 pixels.
Numbers white_corner(int channels, int width) {
  Numbers pixels;
  for (int at = 0; at < channels * 16 * width; ++at)
    pixels.push_back(at / width % 16 < 8 && at % width < 8);
  return pixels;
}

TEST_CASE("images: every kind of file gives the same picture") {
  for (const std::string file :
       {"grey.png",  "one_bit.png", "palette.png", "deep.png", "alpha.png", "colour.jpg",
        "cmyk.jpg",  "1.bmp",       "L.bmp",       "P.bmp",    "RGB.bmp",   "1.tif",
        "L.tif",     "P.tif",       "RGB.tif",     "deep.tif", "alpha.tif", "cmyk.tif",
        "lossy.tif", "lossy.webp",  "alpha.webp"}) {
    INFO(file);
    CHECK(are_near(pixels_of(file, "3, 16, 16", 768), white_corner(3, 16), 0.02));
    CHECK(are_near(pixels_of(file, "1, 16, 16", 256), white_corner(1, 16), 0.02));
  }
  CHECK(are_near(pixels_of("faint.png", "1, 1, 1", 1), {300.0 / 65535}, 1e-7));
  CHECK(are_near(pixels_of("tiled.tif", "1, 16, 20", 320), white_corner(1, 20)));
}

TEST_CASE("images: EXIF turns them upright") {
  for (int orientation = 2; orientation <= 8; ++orientation) {
    INFO(orientation);
    const std::string file = "turned" + std::to_string(orientation) + ".jpg";
    CHECK(are_near(pixels_of(file, "1, 16, 32", 512), white_corner(1, 32), 0.02));
  }
  for (const char* file : {"turned8.tif", "turned8.webp"})
    CHECK(pixels_of(file, "1, 16, 32", 512) == white_corner(1, 32));
}

TEST_CASE("images: BMP's bit fields, and its rows from the top") {
  using namespace std::string_literals;
  std::string file = read_file(data_file("RGB.bmp")).substr(0, 54);
  file.replace(10, 1, 1, 66).replace(18, 16, "\1\0\0\0\xfe\xff\xff\xff\1\0\x10\0\3\0\0\0"s);
  file += "\0\xf8\0\0\xe0\x07\0\0\x1f\0\0\0"s + "\0\xf8\0\0\xff\x07"s;
  CHECK(pixels_in(file, "3, 2, 1", 6) == Numbers{1, 0, 0, 1, 0, 1});
  CHECK_THROWS_WITH(pixels_in(file.replace(30, 1, "\1"), "3, 2, 1", 6),
                    doctest::Contains("run-length"));
}

TEST_CASE("images: pages, animations and floats are refused before training, by name") {
  DataFixture fixture = DataFixture::classifier("1, 16, 16", R"("train": "pictures")");
  for (const std::string file : {"two.png", "two.tif", "two.webp", "float.tif"})
    fixture.write("pictures/a/" + file, read_file(data_file(file)));
  CHECK_MENTIONS(fixture.failure(), "two.png: it has 2 frames", "two.tif: it has 2 pages",
                 "two.webp: it has 2 frames", "floating-point numbers");
}

TEST_CASE("images: a file that is cut anywhere is refused before training") {
  for (const std::string file : {"P.bmp", "P.tif", "tiled.tif", "alpha.webp", "turned8.webp"}) {
    DataFixture fixture = DataFixture::classifier("1, 16, 16", R"("train": "pictures")");
    const std::string whole = read_file(data_file(file));
    for (size_t size = 1; size < whole.size(); size += 1 + whole.size() / 20) {
      fixture.write("pictures/a/cut.png", whole.substr(0, size));
      CHECK_MENTIONS(fixture.failure(), "cannot decode");
    }
  }
}

TEST_CASE("images: oddities of a JPEG file that harm no pixel are passed over") {
  using namespace std::string_literals;
  const std::string sound = read_file(data_file("turned6.jpg"));
  const size_t exif = sound.find("Exif") - 4;
  const size_t scan = sound.find("\xff\xda");
  const size_t scan_end = scan + 2 + sound[scan + 3];
  const auto changed = [&](size_t at, size_t count, const std::string& bytes) {
    return std::string(sound).replace(at, count, bytes);
  };
  for (const std::string& file :
       {changed(exif, 0, "\xff"), changed(exif, 0, "stray"), changed(scan_end - 2, 1, "\0"s),
        changed(sound.find("JFIF") + 5, 1, "\x07"),
        changed(exif, 0, "\xff\xe2\0\x12ICC_PROFILE\0\x05\x01xx"s)}) {
    CHECK(pixels_in(file, "1, 16, 32", 512) == pixels_in(sound, "1, 16, 32", 512));
  }
  // The first warning must not hide the one that matters.
  const std::string cut = changed(exif, 0, "stray").substr(0, scan_end + 7);
  CHECK_THROWS_WITH(pixels_in(cut, "1, 16, 32", 512), doctest::Contains("Premature end"));
  CHECK_THROWS_WITH(pixels_in(cut + "\xff\xd9", "1, 16, 32", 512),
                    doctest::Contains("premature end"));
}

TEST_CASE("images: what is transparent does not tint its neighbours in resizing") {
  const std::string stripes = Png{2, {{255, 255, 255, 255, 0, 0, 0, 0}}, PngColours::rgba}.bytes();
  const std::string stretch = R"("fit": "stretch")";
  CHECK(pixels_in(stripes, "3, 1, 1", 3, stretch) == Numbers{1, 1, 1});
  CHECK(are_near(pixels_in(stripes, "4, 1, 1", 4, stretch), {1, 1, 1, 0.5}, 0.003));
  const std::string grey = Png{2, {{0, 255, 200, 0}}, PngColours::grey_alpha}.bytes();
  CHECK(are_near(pixels_in(grey, "1, 1, 1", 1, stretch), {0.5}, 0.003));
  CHECK(are_near(pixels_in(Png{1, {{51, 102, 153, 0}}, PngColours::rgba}.bytes(), "4, 1, 1", 4),
                 {0.2, 0.4, 0.6, 0}));
}

TEST_CASE("images: resizing, cropping and normalizing") {
  CHECK(are_near(pixels_of("grey.png", "1, 1, 1", 1), {0.25}, 0.01));
  CHECK(pixels_of("grey.png", "1, 2, 2", 4, R"("resize": 16, "mean": 0.5, "std": 0.5)") ==
        Numbers{1, -1, -1, -1});
  CHECK(are_near(pixels_of("turned2.jpg", "1, 16, 16", 256), Numbers(256, 0), 0.02));
  CHECK(pixels_of("turned2.jpg", "1, 16, 16", 256, R"("fit": "stretch")")[0] > 0.98);
}

TEST_CASE("images: folders give the classes, and stray files are passed over") {
  for (const std::string cache : {"0", "1"}) {
    DataFixture fixture =
        DataFixture::classifier("1, 16, 16", R"("train": "pictures", "cache_mb": )" + cache);
    const std::string image = read_file(data_file("grey.png"));
    for (const char* name : {"10/a.PNG", "9/deeper/b.png"})
      fixture.write(std::string("pictures/") + name, image);
    for (const char* name :
         {".DS_Store", "9/._b.png", "9/Thumbs.db", "__MACOSX/9/b.png", "notes.txt"}) {
      fixture.write(std::string("pictures/") + name, "no image");
    }
    const Splits splits = fixture.splits();
    CHECK(splits.fitted["label"].classes == std::vector<std::string>{"9", "10"});
    CHECK(fixture.values(splits.train, "label", 1) == Numbers{1, 0});
    CHECK(splits.train.id(1) == "9/deeper/b.png");
    CHECK(fixture.values(splits.train, "x", 256) == white_corner(2, 16));
    CHECK(fixture.unlabelled("pictures/10", splits.fitted).size() == 1);

    fixture.write("pictures/10/a.PNG", image.substr(0, 60));
    if (cache == "1") CHECK(fixture.values(splits.train, "x", 256) == white_corner(2, 16));
    if (cache == "0")
      CHECK_THROWS_WITH(fixture.values(splits.train, "x", 256), doctest::Contains("a.PNG"));
    fixture.write("pictures/10/a.PNG", image);
    fixture.write("pictures/loose.png", image);
    CHECK_MENTIONS(fixture.failure(), "loose.png", "folder named after its class");
  }
}

TEST_CASE("images: a mask from a table moves with its image, and only in training") {
  DataFixture fixture = DataFixture::regressor("1, 16, 16", "1, 16, 16", R"("train": "t.csv",
      "inputs": {"x": {"column": "photo", "augment": {"flip": true, "shift": 2, "crop": 0.5}}})");
  fixture.write("a.png", read_file(data_file("grey.png")));
  fixture.write("t.csv", "photo,y\na.png,a.png\n");
  const Dataset data = fixture.splits().train;
  CHECK(fixture.values(data, "x", 256) == white_corner(1, 16));
  std::set<Numbers> seen;
  for (uint64_t key = 0; key < 8; ++key) {
    CHECK(*seen.insert(fixture.values(data, "x", 256, key)).first ==
          fixture.values(data, "y", 256, key));
  }
  CHECK(seen.size() == 8);
  fixture.write("t.csv", "photo,y\na.png,a.png\nb.png,a.png\n");
  CHECK_MENTIONS(fixture.failure(), "row 3", "`b.png` is not a file");
}

TEST_CASE("images: flips and shifts make just the images that they should") {
  DataFixture fixture =
      DataFixture::regressor("1, 1, 3", "1", R"("train": {"x": "x.npy", "y": "y.npy"},
      "inputs": {"x": {"augment": {"flip": true, "shift": 1}}})");
  fixture.write("x.npy", Array({1, 3}, std::vector<float>{1, 2, 3}));
  fixture.write("y.npy", Array({1}));
  const Dataset data = fixture.splits().train;
  std::set<Numbers> seen;
  for (uint64_t key = 0; key < 200; ++key) seen.insert(fixture.values(data, "x", 3, key));
  CHECK(seen == std::set<Numbers>{
                    {0, 0, 0}, {1, 2, 3}, {0, 1, 2}, {2, 3, 0}, {3, 2, 1}, {2, 1, 0}, {0, 3, 2}});
}

TEST_CASE("images: all files that cannot be read are listed before training") {
  DataFixture fixture = DataFixture::classifier("1, 16, 16", R"("train": "pictures")");
  const std::string image = read_file(data_file("colour.jpg"));
  fixture.write("pictures/a/trailer.jpg", image + "a phone's own data");
  CHECK(fixture.failure().empty());
  fixture.write("pictures/a/cut.jpg", image.substr(0, image.size() - 20));
  fixture.write("pictures/a/empty.png", "");
  fixture.write("pictures/b/other.webp", "RIFF....WEBP");
  CHECK_MENTIONS(fixture.failure(), "3 of the 4 images", "cut.jpg", "empty.png", "other.webp");
}

TEST_CASE("images: folders of splits are not taken for classes, but a class may be `train`") {
  const std::string image = read_file(data_file("grey.png"));
  DataFixture fixture = DataFixture::classifier("1, 16, 16", R"("train": "pictures")");
  for (const char* name : {"pictures/train/cat/a.png", "pictures/val/cat/a.png"})
    fixture.write(name, image);
  CHECK_MENTIONS(fixture.failure(), "splits, not classes", "pictures/train");
  fixture.write("pictures/bus/a.png", image);
  CHECK(fixture.failure().empty());
}

}  // namespace
}  // namespace dagweft::testing

// Targets against their loss, and pixels against the scale of training.

#include <doctest/doctest.h>

#include <fmt/format.h>

#include <dagweft/tests/data/fixture.hpp>

namespace dagweft::testing {
namespace {

DataFixture yes_or_no(std::string_view data, std::string_view dtype = "float32") {
  return DataFixture(fmt::format(R"({{"version": 1,
    "inputs": {{"x": {{"shape": ["batch", 1]}}, "y": {{"shape": ["batch", 1], "dtype": "{}"}}}},
    "nodes": [{{"name": "out", "op": "linear", "inputs": ["x"], "out_features": 1}},
              {{"name": "loss", "op": "binary_cross_entropy_with_logits", "inputs": ["out", "y"]}}],
    "outputs": ["out"], "train": {{"loss": "loss"}}, "data": {{{}}}}})",
                                 dtype, data));
}

TEST_CASE("labels: any two numbers are the classes of a binary loss") {
  for (const auto& [no, yes] : {std::pair("1", "2"), {"-1", "1"}, {"0", "255"}}) {
    for (const char* dtype : {"float32", "int32"}) {
      DataFixture fixture = yes_or_no(R"("train": "t.csv")", dtype);
      fixture.write("t.csv", fmt::format("x,y\n1,{}\n2,{}\n", yes, no));
      const Splits splits = fixture.splits();
      CHECK(fixture.values(splits.train, "y", 1) == Numbers{1, 0});
      CHECK(splits.fitted["y"].classes == std::vector<std::string>{no, yes});
    }
  }
}

TEST_CASE("labels: what else lies outside 0 to 1 is refused") {
  DataFixture table = yes_or_no(R"("train": "t.csv")");
  table.write("t.csv", "x,y\n1,0\n2,1\n3,2\n");
  CHECK_MENTIONS(table.failure(), "t.csv, row 4", "`y` is 2", "from 0 to 1");
  table.write("t.csv", "x,y\n1,a\n2,b\n3,c\n");
  CHECK_MENTIONS(table.failure(), "3 categories", "cross_entropy");
  table.write("t.csv", "x,y\n1,0.25\n2,0.75\n");
  CHECK(table.values(table.splits().train, "y", 1) == Numbers{0.25, 0.75});

  DataFixture arrays = yes_or_no(R"("train": {"x": "y.npy", "y": "y.npy"})");
  arrays.write("y.npy", Array({2}, {1, -1}));
  CHECK_MENTIONS(arrays.failure(), "row 2", "`y` is -1");
  DataFixture scaled = yes_or_no(R"("train": "t.csv", "inputs": {"y": {"standardize": true}})");
  scaled.write("t.csv", "x,y\n1,0\n2,1\n");
  CHECK_MENTIONS(scaled.failure(), "do not standardize `y`");
}

/// One image of two by two pixels, as an .npy file of bytes or of float32.
std::string image_file(std::string_view type, const std::vector<float>& pixels) {
  const std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': (1, 2, 2), }}\n", type);
  std::string file =
      std::string("\x93NUMPY\1\0", 8) + std::string{static_cast<char>(header.size()), 0} + header;
  for (const float pixel : pixels) {
    if (type == "|u1") file += static_cast<char>(static_cast<uint8_t>(pixel));
    if (type == "<f4") file.append(reinterpret_cast<const char*>(&pixel), sizeof(pixel));
  }
  return file;
}

TEST_CASE("pixels: the scale is the run's, and what is not clearly on it is refused") {
  const std::vector<float> bright = {0, 51, 102, 255};
  const std::vector<float> unit = {0, 0.2, 0.4, 1};
  const std::vector<float> dark = {0, 1, 1, 0};
  const auto later = [](const std::string& training, const std::string& file) -> Numbers {
    DataFixture fixture =
        DataFixture::regressor("2, 2", "1", R"("train": {"x": "x.npy", "y": "y.npy"})");
    fixture.write("x.npy", training);
    fixture.write("y.npy", Array({1}, {1}));
    fixture.write("later.npy", file);
    const Fitted fitted = fixture.splits().fitted;
    try {
      return fixture.values(fixture.unlabelled("later.npy", fitted), "x", 4);
    } catch (const Error& error) {
      CHECK_MENTIONS(error.what(), "later.npy holds", "`x` was trained on");
      return {};
    }
  };
  const std::string bytes = image_file("|u1", bright);
  CHECK(are_near(later(bytes, image_file("|u1", dark)), {0, 1. / 255, 1. / 255, 0}));
  CHECK(are_near(later(bytes, image_file("<f4", unit)), {0, 0.2, 0.4, 1}));
  CHECK(later(bytes, image_file("<f4", bright)).empty());
  CHECK(later(bytes, image_file("<f4", dark)).empty());
  CHECK(later(image_file("<f4", bright), bytes) == Numbers{0, 51, 102, 255});
  CHECK(are_near(later(image_file("<f4", unit), bytes), {0, 0.2, 0.4, 1}));
  CHECK(later(image_file("<f4", {-2, 0.5, 1, 2}), bytes).empty());
  CHECK(later(image_file("|u1", dark), bytes).empty());
}

}  // namespace
}  // namespace dagweft::testing

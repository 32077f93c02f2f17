#include <doctest/doctest.h>

#include <cmath>
#include <sstream>

#include <dagweft/data/arrays/formats.hpp>
#include <dagweft/data/arrays/spool.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/tests/data/fixture.hpp>
#include <dagweft/tests/npy.hpp>

namespace dagweft::testing {
namespace {

using Floats = std::vector<float>;
using Ints = std::vector<int32_t>;
using namespace std::string_literals;

constexpr std::string_view array_pair = R"("train": {"x": "x.npy", "label": "label.npy"})";

Archive npz_at(const std::filesystem::path& file) { return open_npz(file, map_file(file)); }

TEST_CASE("arrays: the types and orders that NumPy writes") {
  const Array counting({2, 3, 2}, Floats{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11});
  Archive archive = npz_at(data_file("types.npz"));
  CHECK_THROWS_WITH(archive.at("words")(), doctest::Contains("holds text"));
  archive.erase("words");
  CHECK(archive.size() == 14);
  for (const auto& entry : archive) {
    INFO(entry.first);
    CHECK(entry.second().to_array(DType::float32) == counting);
  }
  CHECK_THROWS_WITH(read_npy(data_file("huge_integer.npy")), doctest::Contains("does not fit"));
}

TEST_CASE("arrays: safetensors and .npy come back as they were written") {
  const Safetensors read = read_safetensors(data_file("types.safetensors"));
  const Arrays expected = {{"half", Array({4}, Floats{-2.5, 0x1p-24, 65504, -INFINITY})},
                           {"long", Array({2}, Ints{-7, INT32_MAX})},
                           {"flag", Array({2}, Ints{1, 0}, DType::boolean)}};
  CHECK(read.arrays == expected);
  CHECK(read.metadata == Metadata{{"by", "numpy"}});

  const Scratch folder;
  write_file(folder / "a",
             [&](std::ostream& out) { write_safetensors(out, expected, read.metadata); });
  CHECK(read_safetensors(folder / "a").arrays == expected);
  for (const Array& array :
       {expected.at("half"), expected.at("flag"), Array({}, Ints{5}), Array({0, 3})}) {
    write_file(folder / "a", [&](std::ostream& out) { write_npy(out, array); });
    CHECK(read_npy(folder / "a") == array);
  }
}

TEST_CASE("arrays: a file cut anywhere is an error") {
  const Scratch folder;
  const auto cut_everywhere = [&](std::string_view name, const auto& read) {
    const std::string bytes = read_file(data_file(name));
    for (size_t size = 0; size < bytes.size(); size += 7) {
      write_file(folder / name, std::string_view(bytes).substr(0, size));
      CHECK_THROWS_AS(read(folder / name), Error);
    }
  };
  cut_everywhere("types.safetensors", read_safetensors);
  cut_everywhere("huge_integer.npy", read_npy);
  cut_everywhere("plain.npz", npz_at);
}

TEST_CASE("arrays: an archive's arrays are named after the inputs") {
  DataFixture fixture = DataFixture::classifier("6", R"("train": "a.npz")");
  fixture.write("a.npz", read_file(data_file("plain.npz")));
  const Dataset data = fixture.splits().train;
  CHECK(fixture.values(data, "x", 6).back() == 5.5);
  CHECK(fixture.values(data, "label", 1) == Numbers{2, 0});
  fixture.write("a.npz", read_file(data_file("types.npz")));
  CHECK_MENTIONS(fixture.failure(), "no array for input `x`");
}

TEST_CASE("arrays: IDX images become 0 to 1, with a channel axis or flat") {
  for (const char* shape : {"1, 2, 2", "2, 2", "4"}) {
    DataFixture fixture = DataFixture::classifier(shape, R"("train": {"x": "x", "label": "y"})");
    const std::string images = "\0\0\x08\x03\0\0\0\x01\0\0\0\x02\0\0\0\x02\0\x33\x66\xff"s;
    fixture.write("x", images);
    fixture.write("y", "\0\0\x08\x01\0\0\0\x01\x02"s);
    const Dataset data = fixture.splits().train;
    CHECK(are_near(fixture.values(data, "x", 4), {0, 0.2, 0.4, 1}));
    CHECK(fixture.values(data, "label", 1) == Numbers{2});
    fixture.write("x", images.substr(0, images.size() - 1));
    CHECK_MENTIONS(fixture.failure(), "cut short");
  }
}

TEST_CASE("arrays: what does not fit the model is refused before training") {
  DataFixture fixture = DataFixture::classifier("2", array_pair);
  const auto failure = [&](const Array& x, const Array& label) {
    fixture.write("x.npy", x);
    fixture.write("label.npy", label);
    return fixture.failure();
  };
  const Array two_labels({2}, DType::int32);
  CHECK_MENTIONS(failure(Array({2, 3}), two_labels), "`x` is [batch, 2]", "x.npy", "[3]");
  CHECK_MENTIONS(failure(Array({3, 2}), two_labels), "has 2 rows", "has 3");
  CHECK_MENTIONS(failure(Array({2, 2}, Floats{0, 0, 0, NAN}), two_labels), "x.npy, row 2", "nan");
  for (const float label : {3.0F, -1.0F, 1.5F}) {
    CHECK_MENTIONS(failure(Array({2, 2}), Array({2}, Floats{0, label})), "row 2", "from 0 to 2");
  }
}

TEST_CASE("arrays: index ranges are followed through views, column by column") {
  DataFixture fixture(
      R"({"version": 1, "inputs": {"x": {"shape": ["batch", 2], "dtype": "int32"}, "label": {"shape": ["batch"], "dtype": "int32"}},
    "nodes": [{"op": "select", "dim": 1, "index": 1},
              {"name": "out", "op": "embedding", "num_embeddings": 5, "embedding_dim": 3},
              {"name": "loss", "op": "nll_loss", "inputs": ["out", "label"]}],
    "outputs": ["out"], "train": {"loss": "loss"}, "data": {"train": {"x": "x.npy", "label": "label.npy"}}})");
  fixture.write("x.npy", Array({1, 2}, Ints{99, 4}));
  fixture.write("label.npy", Array({1}, Ints{-100}));
  CHECK(fixture.failure().empty());
  fixture.write("label.npy", Array({1}, Ints{3}));
  CHECK_MENTIONS(fixture.failure(), "from 0 to 2");
  fixture.write("x.npy", Array({1, 2}, Ints{0, 5}));
  CHECK_MENTIONS(fixture.failure(), "from 0 to 4");
}

TEST_CASE("arrays: the data sizes named dimensions, and images are standardized by channel") {
  DataFixture fixture = DataFixture::regressor(
      R"(2, 1, "width")", "1",
      R"("train": {"x": "x.npy", "y": "y.npy"}, "inputs": {"x": {"standardize": true}})");
  fixture.write("x.npy", Array({1, 2, 1, 2}, Floats{1, 3, 7, 7}));
  fixture.write("y.npy", Array({1}));
  const Splits splits = fixture.splits();
  CHECK(splits.fitted.sizes == DimensionSizes{{"width", 2}});
  CHECK(fixture.values(splits.train, "x", 4) == Numbers{-1, 1, 0, 0});
  fixture.write("y.npy", Array({1}, Floats{1}));
  CHECK(fixture.splits().train.fingerprint() != splits.train.fingerprint());
}

TEST_CASE("arrays: rows that were spooled in parts give the files of the whole") {
  const Scratch folder;
  const Arrays whole = {{"a", Array({3, 1}, std::vector{1, 0, 1}, DType::boolean)},
                        {"b", Array({3, 2}, {1, 2, 3, 4, 5, 6})}};
  const auto filled = [&] {
    ArraySpool spool(folder / "out");
    spool.append("a", Array({2, 1}, std::vector{1, 0}, DType::boolean));
    spool.append("b", Array({2, 2}, {1, 2, 3, 4}));
    spool.append("a", Array({1, 1}, std::vector{1}, DType::boolean));
    spool.append("b", Array({1, 2}, {5, 6}));
    return spool;
  };
  ArraySpool spool = filled();
  CHECK(is_empty(folder / ""));
  write_file(folder / "out", [&](std::ostream& out) { spool.write_safetensors(out); });
  CHECK(read_safetensors(folder / "out").arrays == whole);
  write_file(folder / "out", [&](std::ostream& out) { filled().write_npy(out); });
  CHECK(read_npy(folder / "out") == whole.at("a"));
}

}  // namespace
}  // namespace dagweft::testing

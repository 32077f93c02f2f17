// Data and weights whose headers lie, or that unpack without bound, given to the real program.

#include <dagweft/data/files.hpp>
#include <dagweft/tests/limits/capped.hpp>
#include <dagweft/tests/limits/forged.hpp>
#include <dagweft/tests/paths.hpp>
#include <dagweft/tests/series.hpp>

namespace dagweft::fixtures {
namespace {

using forged::Bomb;
using namespace std::string_literals;

struct CappedTraining : Capped {
  /// Of training on that file, where `x` is as declared and goes through that node.
  std::string faults_of(const std::string& file, const std::string& bytes,
                        const std::string& input = R"("shape": ["batch", 2])",
                        const std::string& node = R"("op": "linear", "out_features": 1)",
                        int code = 1) const {
    write(file, bytes);
    write("model.json", R"({"inputs": {"x": {)" + input + R"(}}, "nodes": [{)" + node +
                            R"(}, {"name": "loss", "op": "mean"}], "train": {"loss": "loss"},
                            "outputs": ["loss"], "data": {"train": ")" +
                            file + "\"}}");
    return errors_of(training("run", {"--overwrite"}), code);
  }

  std::string faults_of_image(const std::string& bytes, int code = 1) const {
    return faults_of("x.png", bytes, R"("shape": ["batch", 3, 4, 4])",
                     R"("op": "linear", "out_features": 1)", code);
  }

  std::string faults_of_weights(const std::string& bytes) const {
    write("w.safetensors", bytes);
    return errors_of(training("run", {"--weights", "w.safetensors"}));
  }
};

std::string sample_file(const std::string& name) {
  return read_file(paths::checkout() + "/tests/data/files/" + name);
}

TEST_CASE_FIXTURE(CappedTraining, "limits: arrays whose headers lie") {
  CHECK_MENTIONS(faults_of("x.npy", forged::npy("(1000000000000, 2)")), "x.npy is cut short");
  CHECK_MENTIONS(faults_of("x.npy", forged::npy("(4294967296, 4294967296)")), "x.npy is cut short");
  CHECK_MENTIONS(faults_of("x.npy", "\x93NUMPY\2\0\xff\xff\xff\xff{}"s), "damaged .npy header");
  CHECK_MENTIONS(faults_of("x.idx", "\0\0\x08\2\xff\xff\xff\xff\0\0\0\2"s), "x.idx is cut short");
  CHECK_MENTIONS(faults_of("x.npy", forged::npy("(0, 4000000, 4000000, 3)")), "it is empty, but");
  CHECK_MENTIONS(faults_of("x.npy.gz", Bomb{forged::npy("(1000000000, 2)"), 1}.as_gzip()),
                 "cut short");
  CHECK_MENTIONS(faults_of("x.npz", Bomb{forged::npy("(1000000000, 2)"), 1}.as_zip("x.npy")),
                 "cut short");
}

TEST_CASE_FIXTURE(CappedTraining, "limits: weights whose headers lie") {
  const auto with_shape = [](const std::string& shape) {
    return forged::safetensors(
        R"({"w": {"dtype": "F32", "data_offsets": [0, 8000000000], "shape": [)" + shape + "]}}",
        "1234");
  };
  CHECK_MENTIONS(faults_of_weights("\xff\xff\xff\xff\xff\xff\xff\x7f{}"),
                 "cut short in its header");
  CHECK_MENTIONS(faults_of_weights(with_shape("2000000000")), "cut short");
  CHECK_MENTIONS(faults_of_weights(with_shape(testing::series(200'000, "1"))), "limit of 64");
  const std::string same_bytes = testing::series(
      5000, R"("w#": {"dtype": "U8", "shape": [1000000], "data_offsets": [0, 1000000]})");
  CHECK_MENTIONS(
      faults_of_weights(forged::safetensors("{" + same_bytes + "}", std::string(1'000'000, 'a'))),
      "its arrays overlap");
}

TEST_CASE_FIXTURE(CappedTraining, "limits: arrays that unpack to gigabytes") {
  const auto check_both = [&](const Bomb& bomb, const char* cause) {
    CHECK_MENTIONS(faults_of("x.npy.gz", bomb.as_gzip()), cause);
    CHECK_MENTIONS(faults_of("x.npz", bomb.as_zip("x.npy")), cause);
  };
  check_both({"no header", 2048}, "is neither an IDX nor an .npy file");
  check_both({forged::npy("(3, 2)"), 2048}, "needs 24 bytes, but it has more");
  if (!is_sanitized) check_both({forged::npy("(268435456, 2)"), 2048}, "needs at least 2048 MiB");
}

TEST_CASE_FIXTURE(CappedTraining, "limits: tables and texts that unpack to gigabytes") {
  constexpr const char* cause = "unpacks past the limit of 500 times its size";
  CHECK_MENTIONS(faults_of("x.csv.gz", Bomb{"a,b\n", 2048, "1,2\n"}.as_gzip()), cause);
  CHECK_MENTIONS(faults_of("x.csv.gz", Bomb{"a,b\n", 2048, ","}.as_gzip()), cause);
  CHECK_MENTIONS(faults_of("x.txt.gz", Bomb{"", 2048, "a"}.as_gzip(),
                           R"("shape": ["batch", 4], "dtype": "int32")",
                           R"("op": "embedding", "num_embeddings": 256, "embedding_dim": 1)"),
                 cause);
}

TEST_CASE_FIXTURE(CappedTraining, "limits: tables that are too wide, or claim to be too long") {
  CHECK_MENTIONS(faults_of("x.csv", "a" + std::string(20 << 20, ',') + "b\n"),
                 "limit of 100000 columns");

  // In the footer, the count of 3 rows becomes 2^48, and so grows by seven bytes.
  std::string parquet = sample_file("table.parquet");
  parquet.replace(parquet.rfind("\x16\x06\x19\x2c") + 1, 1, "\x80\x80\x80\x80\x80\x80\x80\x01");
  const size_t length_at = parquet.size() - 8;
  const uint32_t length = little_endian(parquet.substr(length_at, 4)) + 7;
  parquet.replace(length_at, 4, bytes_of(std::span(&length, 1)));
  CHECK_MENTIONS(faults_of("x.parquet", parquet), "x.parquet needs at least");
}

TEST_CASE_FIXTURE(CappedTraining, "limits: images whose headers lie, or that unpack to gigabytes") {
  CHECK_MENTIONS(faults_of_image(forged::png(100'000)), "more than the limit of 268435456 pixels");
  CHECK_MENTIONS(faults_of_image(forged::png(16'000)), "the file is cut short");
  faults_of_image(forged::png(1, 900), 0);

  std::string bmp = sample_file("L.bmp");
  CHECK_MENTIONS(faults_of_image(bmp.replace(18, 8, "\0\0\0\x7f\0\0\0\x80"s)),
                 "more than the limit");
  CHECK_MENTIONS(faults_of_image(bmp.replace(18, 8, "\0\x3f\0\0\0\x3f\0\0"s)),
                 "the file is cut short");
  std::string tiff = sample_file("L.tif");
  // The width, the height and the rows of a strip.
  for (const std::string& tag : {"\0\1"s, "\1\1"s, "\x16\1"s})
    tiff.replace(tiff.find(tag + "\3\0\1\0\0\0"s) + 8, 2, "\0\x3f"s);
  CHECK_MENTIONS(faults_of_image(tiff), "the file is cut short");

  std::string jpeg = sample_file("colour.jpg");
  const size_t size_at = jpeg.find("\xff\xc2") + 5;
  CHECK_MENTIONS(faults_of_image(jpeg.replace(size_at, 4, "\xf0\0\xf0\0"s)), "more than the limit");
  CHECK_MENTIONS(faults_of_image(jpeg.replace(size_at, 4, "\x3f\0\x3f\0"s)),
                 "the file is cut short");
}

TEST_CASE_FIXTURE(CappedTraining, "limits: indices out of range, in the data or computed from it") {
  const std::string indices = R"("shape": ["batch"], "dtype": "int32")";
  const std::string table = R"("op": "embedding", "num_embeddings": 5, "embedding_dim": 2)";
  for (const char* index : {"5", "-1", "2147483647", "4294967296"}) {
    CHECK_MENTIONS(faults_of("x.csv", "x\n0\n"s + index, indices, table), "row 3");
  }
  for (const char* factor : {"5", "-1", "2147483647"}) {
    const std::string scaled = R"("op": "mul", "inputs": ["x", )"s + factor + "]}, {" + table;
    CHECK_MENTIONS(faults_of("x.csv", "x\n0\n1\n", indices, scaled), "takes only 0 to 4");
  }
}

TEST_CASE_FIXTURE(CappedTraining, "limits: Parquet's texts are kept once, or else refused") {
  faults_of("x.parquet", sample_file("dictionary.parquet"), R"("shape": ["batch", 2])",
            R"("op": "linear", "out_features": 1)", 0);
  CHECK_MENTIONS(faults_of("x.parquet", sample_file("prefixes.parquet")), "unpacks past the limit");
}

}  // namespace
}  // namespace dagweft::fixtures

// What an import makes of a file. tools/onnx/ compares its numbers with ONNX's own.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <dagweft/dagweft.hpp>
#include <dagweft/interop/import/import.hpp>
#include <dagweft/tests/cli/workspace.hpp>
#include <dagweft/tests/interop/import/onnx_text.hpp>

namespace dagweft::fixtures {
namespace {

using doctest::Contains;

interop::Imported imported(const std::string& graph, int opset = 20) {
  return interop::import_onnx_bytes(onnx_file(graph, opset));
}

Words of_each_node(const interop::Imported& model, std::string_view key) {
  Words texts;
  for (const Json& node : model.document.root["nodes"].list()) texts.push_back(node[key].text());
  return texts;
}

Model model_of(const std::string& graph) {
  const testing::Scratch folder;
  write_file(folder / "model.onnx", onnx_file(graph));
  return Model::import_onnx(folder / "model.onnx");
}

Array floats(Sizes shape, std::vector<float> values) {
  return {std::move(shape), std::move(values)};
}
Array wholes(const std::vector<int32_t>& values) { return {{std::ssize(values)}, values}; }

constexpr const char* dense_graph = R"(g (float[N, 2] x) => (float[N, 3] y)
    <float[2, 3] "onnx::MatMul_7" = {1, 2, 3, 4, 5, 6}, float[3] "head.fc.bias" = {10, 20, 30}> {
  product = MatMul(x, "onnx::MatMul_7")
  sum = Add("head.fc.bias", product)
  y = Relu(sum)
})";

TEST_CASE("import: a product and a sum are a linear layer, with PyTorch's names and layout") {
  const interop::Imported model = imported(dense_graph);
  CHECK(of_each_node(model, "op") == Words{"linear", "relu"});
  CHECK(of_each_node(model, "name") == Words{"head.fc", "y"});
  CHECK(read_all(model.weights) == Arrays{{"head.fc.weight", floats({3, 2}, {1, 4, 2, 5, 3, 6})},
                                          {"head.fc.bias", floats({3}, {10, 20, 30})}});
  CHECK(to_string(model.document.root["inputs"]) == R"({"x": {"shape": ["batch", 2]}})");
  CHECK(model_of(dense_graph).forward({{"x", floats({1, 2}, {1, -4})}})["y"] ==
        floats({1, 3}, {0, 2, 9}));
}

TEST_CASE("import: an unnamed node that is added later takes no imported one's name") {
  interop::Imported model =
      imported("g (float[2] x) => (float[2] y) { high = Relu(x) y = Neg(high) }");
  model.document.root.object().find("nodes")->value.list().emplace_back(Object{{"op", "relu"}});
  CHECK(!has_errors(validate(model.document).diagnostics));
}

TEST_CASE("import: tied weights stay tied, and merely equal ones do not") {
  const interop::Imported model = imported(R"(g (int64[N] x) => (float[N, 2] y, float[N, 2] z)
      <float[2, 2] "words.weight" = {1, 2, 3, 4}> {
    "other.weight" = Identity("words.weight")
    rows = Gather("words.weight", x)
    columns = Transpose("words.weight")
    y = MatMul(rows, columns)
    z = Gemm<transB = 1>(rows, "other.weight")
  })");
  CHECK(model.document.root["nodes"].list()[1]["share"] == Json("words"));
  CHECK(model.weights.entries.size() == 2);
  CHECK(read_all(model.weights).contains("other.weight"));
}

TEST_CASE("import: inputs and outputs keep any name") {
  Model model = model_of(R"(g (float[?] "in:0", float[?] "$a b", float unused) =>
      (float[?] "out:1", float[?] "in:0", float[?] "out:1", int64[2] "0", float[?] "relu-0") <int64[2] "0" = {7, 8}> {
    sum = Add("in:0", "$a b")
    high = Relu(sum)
    "out:1" = Neg(high)
    "relu-0" = Identity("out:1")
  })");
  const Arrays feed = {{"in:0", floats({2}, {1, 2})}, {"$a b", floats({2}, {3, 4})}};
  CHECK(model.forward(feed) == Arrays{{"out:1", floats({2}, {-4, -6})},
                                      {"relu-0", floats({2}, {-4, -6})},
                                      {"in:0", feed.at("in:0")},
                                      {"0", wholes({7, 8})}});
}

TEST_CASE("import: a dimension that the graph fixes, or equates with another, is written so") {
  const interop::Imported model =
      imported(R"(g (float[N, T, 4] x, float[M, 1, ?] z) => (float[N, 28] y)
      <int64[2] flat = {0, 28}> {
    sum = Add(x, z)
    y = Reshape(sum, flat)
  })");
  CHECK(to_string(model.document.root["inputs"]) ==
        R"({"x": {"shape": ["batch", 7, 4]}, "z": {"shape": ["batch", 1, 4]}})");
}

TEST_CASE("import: a folded length is never used at a size where it does not hold") {
  Model model = model_of(
      R"(g (float[T] x) => (int64[1] y) <int64[1] start = {3}, int64[1] end = {9223372036854775807}> {
    rest = Slice(x, start, end)
    y = Shape(rest)
  })");
  CHECK(model.forward({{"x", Array({5})}})["y"] == wholes({2}));
  CHECK_THROWS_WITH(model.forward({{"x", Array({2})}}), Contains("selects nothing"));
}

TEST_CASE("import: integers keep digits that a float lacks") {
  Model model = model_of(
      R"(g (int64[3] a, int64[3] b) => (int64[3] quotient, int64[3] rest, int64 total, int64 most, int64 place) {
    quotient = Div(a, b)
    rest = Mod(a, b)
    total = ReduceSum<keepdims = 0>(a)
    most = ReduceMax<keepdims = 0>(a)
    place = ArgMax<keepdims = 0>(a)
  })");
  Arrays results = model.forward(
      {{"a", wholes({1'000'000'001, -2'000'000'003, 1'000'000'007})}, {"b", wholes({1, 7, -3})}});
  CHECK(results["quotient"] == wholes({1'000'000'001, -285'714'286, -333'333'335}));
  CHECK(results["rest"] == wholes({0, 6, -1}));
  CHECK(results["total"].at(0) == 5);
  CHECK(results["most"].at(0) == 1'000'000'007);
  CHECK(results["place"].at(0) == 2);
}

TEST_CASE("import: all refusals come at once, also those downstream of others") {
  CHECK_THROWS_WITH(imported(R"(g (float[4] x, string[1] text) => (float[4] y) {
    [first] a = Det(x)
    [second] b = Det(a)
    c = local.Custom(b)
    d = Resize<antialias = 1, colour = 2>(c)
    dead = NonZero(x)
    y = Relu(d)
  })"),
                    R"(error: an input is of type string, which is not supported
  = note: at `text`
  = code: onnx-import

error: `Det` is not supported
  = note: at 2 places: `first` and `second`
  = code: onnx-import

error: `local.Custom` is not supported
  = note: at `c`
  = code: onnx-import

error: `Resize` is not supported with `antialias` set to 1
  = note: at `d`
  = code: onnx-import

error: `Resize` is not supported with the attribute `colour`
  = note: at `d`
  = code: onnx-import
)");
}

TEST_CASE("import: a scale is not folded into a layer whose input lacks its axis") {
  CHECK_THROWS_WITH_AS(imported(R"(g (float[1] x) => (float[1] y) <float[1] w = {2}> {
    y = GroupNormalization<num_groups = 1>(x, w, w)
  })",
                                21),
                       Contains("`group_norm`"), Error);
}

TEST_CASE("import: what would come out differently is refused") {
  const std::pair<const char*, const char*> cases[] = {
      {"(uint8[2] x) => (uint8[2] y) { y = Add(x, x) }", "`Add` is not supported on uint8"},
      {"(double[2] x) => (double[2] y) { y = Exp(x) }", "not supported on double"},
      {"(float[2] x) => (double[2] y) { y = Cast<to = 11>(x) }", "cannot cast float to double"},
      {"(int64[2] x) => (int64[2] y) <int64 c = {4294967296}> { y = Add(x, c) }",
       "does not fit int32"},
      {"(float[2] x, int64[1] s) => (float[2] y) { y = Reshape(x, s) }",
       "`shape` to be a constant"},
      {"(float[2] x) => (float[2] y) { y = Relu(x, x) }", "with an input 1"},
      {"(float[1, 1, 4] x) => (int64[1, 1, 3] i) { y, i = MaxPool<kernel_shape = [2]>(x) }",
       "output 1 in use"},
      {"(float[2] x, float[3] z) => (float[2] y) { y = Add(x, z) }", "cannot combine [2] with [3]"},
      {"(float[2] x) => (float[2] y) { y = Relu(z) z = Relu(y) }",
       "`z`, which nothing before it makes"},
      {"(float[0, 2] x) => (float[0, 2] y) { y = Relu(x) }", "has no elements"},
      {R"((float[2] ":step") => (float[2] y) { y = Relu(":step") })", "cannot keep its name"},
      {"(float[1, 2, 2] x) => (float[1, 2, 2] y) <float[3] w = {1, 2, 3}, float[2] s = {1, 2}, "
       "float[2] b = {1, 2}> { y = BatchNormalization(x, w, b, s, s) }",
       "must be [2], but is [3]"},
  };
  for (const auto& [graph, message] : cases) {
    CHECK_THROWS_WITH_AS(imported(fmt::format("g {}", graph)), Contains(message), Error);
  }
  CHECK_THROWS_WITH(interop::import_onnx_bytes(onnx_file(dense_graph, 99)),
                    Contains("has opset 99"));
  CHECK_THROWS_WITH(interop::import_onnx_bytes(onnx_file(dense_graph).substr(0, 60)),
                    Contains("is damaged"));
  CHECK_THROWS_WITH(interop::import_onnx_bytes(""), Contains("is empty"));
  CHECK_THROWS_WITH(interop::import_onnx_bytes("<!DOCTYPE html>"), Contains("is a web page"));
  CHECK_THROWS_WITH(interop::import_onnx_bytes("version https://git-lfs"), Contains("Git LFS"));
}

TEST_CASE("import: a small file cannot grow without bound") {
  CHECK_THROWS_WITH(
      imported(R"(g () => (float y) <int64[2] s = {40000, 40000}> { y = ConstantOfShape(s) })"),
      Contains("past the limit of their size"));
  const std::string head = R"(<domain: "local", opset_import: ["": 20, "local": 1]>)";
  const std::string call = "g (float[2] x) => (float[2] y) { y = local.f0(x) }";
  CHECK_THROWS_WITH(imported(call + head + "f0 (a) => (b) { b = local.f0(a) }"),
                    Contains("24 levels"));
  std::string doubling = call;
  for (int level = 0; level < 20; ++level) {
    doubling += fmt::format("{0} f{1} (a) => (c) {{ b = local.f{2}(a) c = local.f{2}(b) }}", head,
                            level, level + 1);
  }
  CHECK_THROWS_WITH(imported(doubling), Contains("limit of 200000 nodes"));
  CHECK(of_each_node(imported(call + head + "f0 (a) => (b) { b = Tanh(a) }"), "op") ==
        Words{"tanh"});
}

TEST_CASE("import: nodes and other entries are counted before they are parsed") {
  // A later `graph` adds to the first. Here it holds empty nodes, or empty inputs.
  const auto with_empty = [](char field, size_t count) {
    std::string bytes = onnx_file(dense_graph) + '\x3a';
    for (size_t length = 2 * count; length > 0; length >>= 7) {
      bytes += static_cast<char>((length & 0x7f) | (length > 0x7f ? 0x80 : 0));
    }
    while (count-- > 0) bytes += {field, '\0'};
    return bytes;
  };
  CHECK_NOTHROW(interop::import_onnx_bytes(with_empty('\x0a', 3)));
  // The parser would have called these damaged, for their last byte.
  CHECK_THROWS_WITH(interop::import_onnx_bytes(with_empty('\x0a', 200'001) + '\xff'),
                    Contains("limit of 200000 nodes"));
  CHECK_THROWS_WITH(interop::import_onnx_bytes(with_empty('\x5a', 5'000'000) + '\xff'),
                    Contains("limit of 5000000 entries"));
}

TEST_CASE("import: exported again, inputs and outputs have the types that they had") {
  const Workspace space;
  space.write("first.onnx", onnx_file(R"(g (int64[N, 2] ids, float16[N] h, int32[N] i)
      => (int64[N] best, float[N] wide, int32[N] j) {
    scores = Cast<to = 1>(ids)
    best = ArgMax<axis = 1, keepdims = 0>(scores)
    wide = Cast<to = 1>(h)
    j = Neg(i)
  })"));
  space.ok({"import", "first.onnx", "--out", "run"});
  space.ok({"export", "run", "-o", "second.onnx"});
  CHECK(
      to_string(interop::import_onnx(space / "second.onnx").document.root["metadata"]) ==
      R"({"dagweft.type.best": "int64", "dagweft.type.h": "float16", "dagweft.type.ids": "int64"})");

  std::string model = space.read("run/model.json");
  space.write("run/model.json", model.replace(model.find("float16"), 7, "int8"));
  CHECK_MENTIONS(space.refusal({"export", "run", "-o", "third.onnx"}),
                 "cannot be exported as `int8`");
}

TEST_CASE("import: external data is read only from the model's folder") {
  const testing::Scratch scratch;
  const std::filesystem::path folder = scratch / "model";
  create_directory(folder);
  const Array stored = floats({3}, {1, 2, 3});
  const std::string bytes(reinterpret_cast<const char*>(stored.bytes().data()),
                          stored.bytes().size());
  write_file(folder / "inside", bytes);
  write_file(scratch / "outside", bytes);
  create_symlink(scratch / "outside", folder / "link");
  const auto weights_from = [&](const std::string& location, int offset = 4) {
    write_file(folder / "m.onnx", onnx_file(fmt::format(R"(g (float[2] x) => (float[2] y)
        <float[2] w = ["location": "{}", "offset": "{}"]> {{ y = Mul(x, w) }})",
                                                        location, offset)));
    return read_all(interop::import_onnx(folder / "m.onnx").weights);
  };
  CHECK(weights_from("inside") == Arrays{{"w", floats({2}, {2, 3})}});
  for (const std::string& location : Words{"../outside", "link", scratch / "outside"}) {
    CHECK_THROWS_WITH(weights_from(location), Contains("not in the model's folder"));
  }
  CHECK_THROWS_WITH(weights_from("inside", 8), Contains("too short"));
  CHECK_THROWS_WITH(weights_from("missing"), Contains("`missing`, which cannot be read"));
}

TEST_CASE("import: the command replaces a run only when told to, and only by a sound one") {
  const Workspace space;
  space.write("dense.onnx", onnx_file(dense_graph));
  space.write("damaged.onnx", "not a model");
  space.ok(training("run"));
  const std::string trained = space.results("run");
  CHECK(Contains("already holds a run")
            .checkWith(space.refusal({"import", "dense.onnx", "--out", "run"}).c_str()));
  space.refusal({"import", "damaged.onnx", "--out", "run", "--overwrite"});
  CHECK(space.results("run") == trained);
  space.refusal({"import", "dense.onnx", "--out", ".", "--overwrite"});

  space.refusal({"import", "dense.onnx", "--out", "other", "--shape", "image=5,2"});
  CHECK(lines_of(space.ok({"import", "dense.onnx", "--out", "other", "--shape", "x=5,time,2"}).out)
            .back() == "output  y  [5, time, 3]");

  space.ok({"import", "dense.onnx", "--out", "run", "--overwrite"});
  CHECK(!exists(space / "run/metrics.jsonl"));
  CHECK(Model::load(space / "run").weight("head.fc.bias") == floats({3}, {10, 20, 30}));
}

}  // namespace
}  // namespace dagweft::fixtures

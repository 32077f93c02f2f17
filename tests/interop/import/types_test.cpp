// Types that ONNX has and we do not.

#include <doctest/doctest.h>
#include <fmt/ranges.h>

#include <cmath>

#include <dagweft/dagweft.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/tests/interop/import/onnx_text.hpp>
#include <dagweft/tests/scratch.hpp>

namespace dagweft::fixtures {
namespace {

using Reals = std::vector<float>;
using Integers = std::vector<int32_t>;

template <class Element>
Array vector_of(const std::vector<Element>& values) {
  return {{std::ssize(values)}, values};
}

Array output_of(const std::string& graph, const Array& x) {
  const testing::Scratch folder;
  write_file(folder / "model.onnx", onnx_file(graph));
  return Model::import_onnx(folder / "model.onnx").forward({{"x", x}})["y"];
}

TEST_CASE("import: a computed int64 is right, or stops the run") {
  const struct {
    const char* node;
    Integers fitting, result, overflowing;
  } cases[] = {
      {"Mul(x, x)", {46'000, -3}, {2'116'000'000, 9}, {3, 65'536}},
      {"Mul(x, prime)", {2'000, -1}, {2'000'006'000, -1'000'003}, {0, -4'295}},
      {"Add(x, x)", {1'000'000'001, 0}, {2'000'000'002, 0}, {1'073'741'824, 0}},
      {"Sub(prime, x)", {3, 4}, {1'000'000, 999'999}, {-2'147'000'000, 0}},
      {"Pow(x, three)", {1'200, -2}, {1'728'000'000, -8}, {1'300, 0}},
      {"CumSum(x, zero)", {2'000'000'000, -5}, {2'000'000'000, 1'999'999'995}, {1 << 30, 1 << 30}},
      {"ReduceSum(x)", {2'000'000'000, 7}, {2'000'000'007}, {2'000'000'000, 2'000'000'000}},
      {"ReduceProd(x)", {40'000, 50'000}, {2'000'000'000}, {65'536, 65'536}},
  };
  for (const auto& [node, fitting, result, overflowing] : cases) {
    const std::string graph = fmt::format(R"(g (int64[2] x) => (int64[?] y)
        <int64 prime = {{1000003}}, int64 three = {{3}}, int64 zero = {{0}}> {{ y = {} }})",
                                          node);
    CAPTURE(graph);
    CHECK(output_of(graph, vector_of(fitting)) == vector_of(result));
    CHECK_THROWS_WITH_AS(output_of(graph, vector_of(overflowing)),
                         doctest::Contains("int32_overflow"), Error);
  }
  const std::string cast = "g (float[1] x) => (int64[1] y) { y = Cast<to = 7>(x) }";
  CHECK(output_of(cast, vector_of(Reals{-2e9F})) == vector_of(Integers{-2'000'000'000}));
  CHECK_THROWS_WITH(output_of(cast, vector_of(Reals{3e9F})), doctest::Contains("int32_overflow"));
}

/// The cast of a fed tensor, which must equal that of a constant.
Array cast_to(int type, const Reals& values) {
  const auto graph = [&](std::string_view operand) {
    return fmt::format(R"(g (float[{0}] x) => (float[{0}] y) {{
        c = Constant<value = float[{0}] {{{1:#.9e}}}>()
        narrow = Cast<to = {2}>({3})
        y = Cast<to = 1>(narrow)
      }})",
                       values.size(), fmt::join(values, ", "), type, operand);
  };
  const Array result = output_of(graph("x"), vector_of(values));
  CHECK(output_of(graph("c"), vector_of(values)) == result);
  return result;
}

TEST_CASE("import: a cast to a half rounds to the nearest, and ties to even") {
  CHECK(cast_to(10, {0.1F, 2049, 2051, -2047.9F, 65519, 65520, -1e9F, 0, 1e-7F, 2e-8F}) ==
        vector_of(Reals{0.0999755859375F, 2048, 2052, -2048, 65504, INFINITY, -INFINITY, 0,
                        0x1p-23F, 0}));
  CHECK(cast_to(16, {0.1F, 257, 259, 1e30F}) ==
        vector_of(Reals{0.10009765625F, 256, 260, 0x1.94p99F}));
}

TEST_CASE("import: a cast to a narrow integer truncates and wraps") {
  CHECK(cast_to(2, {0, 3.9F, 255, 256, 300, -1}) == vector_of(Reals{0, 3, 255, 0, 44, 255}));
  CHECK(cast_to(3, {-3.9F, 127, 128, 200, -129}) == vector_of(Reals{-3, 127, -128, -56, 127}));
}

TEST_CASE("import: constant doubles are worked out with all their digits") {
  CHECK(output_of(R"(g (float[2] x) => (float[2] y)
      <double big = {16777225}, double less = {16777216}> {
    difference = Sub(big, less)
    root = Sqrt(difference)
    size = Size(x)
    wide = Cast<to = 11>(size)
    ratio = Div(root, wide)
    scale = Cast<to = 1>(ratio)
    y = Mul(x, scale)
  })",
                  vector_of(Reals{2, 4})) == vector_of(Reals{3, 6}));
}

TEST_CASE("import: the parts of a sequence are those of its split") {
  CHECK(
      output_of(
          R"(g (float[5] x) => (float[3] y) <int64 two = {2}, int64 one = {1}, int64 last = {-1}> {
    parts = SplitToSequence(x, two)
    middle = SequenceAt(parts, one)
    rest = SequenceAt(parts, last)
    y = Concat<axis = 0>(rest, middle)
  })",
          vector_of(Reals{1, 2, 3, 4, 5})) == vector_of(Reals{5, 3, 4}));
}

}  // namespace
}  // namespace dagweft::fixtures

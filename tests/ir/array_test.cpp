#include <doctest/doctest.h>

#include <utility>

#include <dagweft/ir/array.hpp>

namespace dagweft {
namespace {

TEST_CASE("array: a bool is one byte of 0 or 1") {
  Array flags({3}, std::vector{0, 7, 0}, DType::boolean);
  CHECK(flags == Array({3}, std::vector{false, true, false}));
  CHECK(flags.bytes().size() == 3);
  flags.set(2, 0.5);
  CHECK(flags.bools()[2] == 1);
  CHECK(to_string(flags) == "[0, 1, 1]");
  CHECK_THROWS_WITH(flags.floats(), doctest::Contains("`bools()`"));
}

TEST_CASE("array: bools can be read and written as ints") {
  Array flags({2}, std::vector{true, false});
  CHECK(std::as_const(flags).ints()[1] == 0);
  flags.set(1, 1);
  CHECK(std::as_const(flags).ints()[1] == 1);
  CHECK(flags.dtype() == DType::boolean);
  flags.ints()[0] = 0;
  CHECK(flags == Array({2}, std::vector{0, 1}));
}

}  // namespace
}  // namespace dagweft

#include <doctest/doctest.h>

#include <dagweft/dagweft.hpp>

namespace dagweft {
namespace {

TEST_CASE("api: bools go in and come out, over several batches and from any kind of array") {
  Model model;
  const Tensor flags = model.input("flags", {"batch", 3}, DType::boolean);
  model.output(logical_not(flags).named("others"));
  model.configure({.batch_size = 4});
  std::vector<bool> given;
  std::vector<bool> opposite;
  for (int at = 0; at < 33; ++at) {
    given.push_back(at * at % 5 < 2);
    opposite.push_back(!given.back());
  }
  const Array expected({11, 3}, opposite);
  for (const Array& array :
       {Array({11, 3}, given), Array({11, 3}, std::vector<int32_t>(given.begin(), given.end()))}) {
    CHECK(model.predict({{"flags", array}}).at("others") == expected);
    CHECK(model.forward({{"flags", array}}).at("others") == expected);
  }
}

}  // namespace
}  // namespace dagweft

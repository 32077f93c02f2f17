#include <dagweft/runtime/program_cache.hpp>

#include <dagweft/ir/passes/step.hpp>
#include <dagweft/tests/train/fixtures.hpp>

namespace dagweft::fixtures {
namespace {

TEST_CASE("program cache: when it is full, it drops only the least recently used") {
  LruCache<int64_t, int64_t> cache(3);
  Sizes made;
  for (const int64_t key : {1, 2, 3, 1, 4, 1, 3, 4, 2, 3}) {
    CHECK(cache.get(key, [&] { return made.emplace_back(key); }) == key);
  }
  CHECK(made == Sizes{1, 2, 3, 4, 2});
}

TEST_CASE("program cache: it validates again only for sizes at which its graph does not hold") {
  LoadedModel loaded = loaded_model_of(classifier);
  ProgramCache programs(loaded, Ranks::alone(), 2);
  Sizes validated;
  for (const int64_t rows : {4, 2, 9, 4, 1, 1, 3, 5}) {
    const Program& program = programs.get({rows}, [&] {
      validated.push_back(rows);
      const Network network = loaded.build(Mode::training, rows);
      return forward_step(network.graph, network.graph.outputs);
    });
    CHECK(sizes_of(program.outputs()[0].type.shape)[0] == rows);
  }
  // Batch norm takes another way for a single row.
  CHECK(validated == Sizes{4, 1, 3});
}

TEST_CASE("program cache: a key whose value could not be made is tried again") {
  LruCache<int, int> cache(2);
  CHECK_THROWS(cache.get(1, []() -> int { throw Error("no value"); }));
  CHECK(cache.get(1, [] { return 7; }) == 7);
  CHECK(cache.get(1, [] { return 8; }) == 7);
}

}  // namespace
}  // namespace dagweft::fixtures

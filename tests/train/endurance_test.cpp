#include <malloc.h>

#include <dagweft/tests/train/fixtures.hpp>

namespace dagweft::fixtures {
namespace {

/// A sanitizer has a heap of its own, and leaves this at 0.
int64_t heap_bytes() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<int64_t>(heap.uordblks + heap.hblkhd);
}

TEST_CASE("fit: the heap grows only by each epoch's numbers") {
  if (heap_bytes() == 0) return;
  LoadedModel loaded = loaded_model_of(classifier, {"train.epochs=2100"}, 1);
  const Dataset rows = dataset_of(loaded, classifier_rows(20));
  std::map<int64_t, int64_t> bytes = {{100, 0}, {2100, 0}};
  const auto on_epoch = [&](const Object& record) {
    if (const auto at = bytes.find(record["epoch"].integer()); at != bytes.end())
      at->second = heap_bytes();
  };
  fit(loaded, rows, rows, {.on_epoch = on_epoch});
  // Seven doubles, in a vector that may have doubled.
  CHECK(bytes[2100] - bytes[100] <= 2100 * 7 * 8 * 2);
}

}  // namespace
}  // namespace dagweft::fixtures

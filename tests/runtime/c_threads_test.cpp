// Threads that predict at once through the C API. CI runs this under ThreadSanitizer too.

#include <doctest/doctest.h>

#include <cmath>
#include <future>

#include <dagweft/support/file.hpp>
#include <dagweft/tests/paths.hpp>
#include <dagweft/tests/runtime/c_handles.hpp>

namespace dagweft::testing {
namespace {

/// Whether the result is those rows of the stored predictions.
bool are_stored_rows(const dagweft_result& result, const RawRows& stored, size_t first) {
  bool agrees = result.column_count == stored.width();
  for (size_t row = 0; agrees && row < result.row_count; ++row) {
    agrees = result.columns[0].texts[row] == stored.cell(first + row, 0);
    for (size_t column = 1; column < stored.width(); ++column) {
      const double expected = std::stod(stored.cell(first + row, column));
      agrees &= std::abs(result.columns[column].numbers[row] - expected) < 1e-5;
    }
  }
  return agrees;
}

TEST_CASE("serving: threads predict at once, while each compiles for new sizes or is refused") {
  const std::string folder = paths::checkout() + "/tests/formats/2/";
  const RawRows plants(read_file(folder + "plants.csv"), ';');
  const RawRows stored(read_file(folder + "predictions.csv"));
  const RawRows faulty("day;size;weight;soil;garden\n29/01/2024;tall;945,8;clay;g2\n", ';');
  const OwnedModel model = load_through_c(folder + "run", {.threads = 2});

  const auto count_faults = [&](size_t thread) {
    int faults = 0;
    for (size_t call = 0; call < 60; ++call) {
      const size_t count = 1 + (call + 3 * thread) % 11;
      const size_t first = 7 * call % (plants.size() - count);
      const OwnedResult result = plants.predict(model, first, count);
      faults += result->row_count == count && are_stored_rows(*result, stored, first) ? 0 : 1;
      try {
        faulty.predict(model);
        ++faults;
      } catch (const std::runtime_error& error) {
        faults += std::string_view(error.what()).starts_with("data-value") ? 0 : 1;
      }
    }
    return faults;
  };
  std::vector<std::future<int>> threads;
  for (const size_t thread : {0, 1, 2, 3})
    threads.push_back(std::async(std::launch::async, count_faults, thread));
  for (auto& thread : threads) CHECK(thread.get() == 0);
}

}  // namespace
}  // namespace dagweft::testing

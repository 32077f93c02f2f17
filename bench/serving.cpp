// Times the C API on the rows of a table, and measures the memory of threads that share a model.

#include <fmt/format.h>
#include <sys/resource.h>

#include <fstream>
#include <sstream>
#include <thread>

#include "../tests/runtime/c_handles.hpp"
#include "median.hpp"

using namespace dagweft::testing;

namespace {

void time_calls(const OwnedModel& model, const RawRows& rows) {
  constexpr int runs = 5;
  const size_t calls = std::min<size_t>(rows.size(), 10'000);
  const double singly = median_seconds(runs, [&] {
    for (size_t row = 0; row < calls; ++row) rows.predict(model, row, 1);
  });
  fmt::println("one row a call: {:.1f} us", singly / static_cast<double>(calls) * 1e6);
  const double together = median_seconds(runs, [&] { rows.predict(model); });
  fmt::println("{} rows in one call: {:.1f} ms", rows.size(), together * 1e3);
}

/// Each thread asks for every row, one at a time.
void measure_callers(const OwnedModel& model, const RawRows& rows, int callers) {
  const double seconds = median_seconds(1, [&] {
    std::vector<std::jthread> threads(callers);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (size_t row = 0; row < rows.size(); ++row) rows.predict(model, row, 1);
      });
    }
  });
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  fmt::println("{} callers: {:.0f} rows a second, in at most {} MiB", callers,
               callers * static_cast<double>(rows.size()) / seconds, usage.ru_maxrss / 1024);
}

}  // namespace

int main(int count, char** words) try {
  if (count != 3 && count != 4) {
    std::fputs("usage: dagweft_serving RUN TABLE [CALLERS]\nTABLE is CSV or TSV, with no quotes.\n",
               stderr);
    return 2;
  }
  std::ostringstream text;
  if (!(text << std::ifstream(words[2]).rdbuf())) throw std::runtime_error("cannot read the table");
  const RawRows rows(text.str(), std::string_view(words[2]).ends_with(".tsv") ? '\t' : ',');
  if (count == 3) {
    time_calls(load_through_c(words[1]), rows);
  } else {
    measure_callers(load_through_c(words[1], {.threads = 1}), rows, std::stoi(words[3]));
  }
} catch (const std::exception& fault) {
  fmt::println(stderr, "{}", fault.what());
  return 1;
}

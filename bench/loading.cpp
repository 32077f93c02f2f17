// Times reading a model's data: opening it, then epochs of batches with nothing computed on them.
// Usage: dagweft_loading MODEL THREADS

#include <fmt/format.h>

#include <chrono>

#include <dagweft/data/input_spec.hpp>
#include <dagweft/data/shuffle.hpp>
#include <dagweft/data/sources/open.hpp>
#include <dagweft/support/parallel.hpp>

namespace dagweft {
namespace {

double seconds_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void read_epoch(const Network& network, const Dataset& data, uint64_t epoch, int threads) {
  constexpr int64_t batch = 32;
  const std::vector<int64_t> order = shuffled(data.size(), epoch);
  const std::vector<InputSpec> inputs = input_specs(network, true);
  run_jobs((data.size() + batch - 1) / batch, threads, [&](int64_t index) {
    thread_local std::vector<float> values;
    const auto rows =
        std::span(order).subspan(index * batch, std::min(batch, data.size() - index * batch));
    for (const InputSpec& input : inputs) {
      values.resize(std::max<size_t>(values.size(), batch * product(input.shape).size));
      data.read(input.name, rows, values.data(), epoch);
    }
  });
}

void time_loading(const char* file, int threads) {
  const Document document = load_document(file);
  const Network network = build_network(document);
  std::optional<Splits> splits;
  fmt::println("open {:.4f}", seconds_of([&] {
                 splits = open_splits({.network = network, .threads = threads}, document.directory);
               }));
  for (const uint64_t epoch : {1, 2}) {
    fmt::println("epoch{} {:.4f}", epoch,
                 seconds_of([&] { read_epoch(network, splits->train, epoch, threads); }));
  }
}

}  // namespace
}  // namespace dagweft

int main(int count, char** words) try {
  if (count != 3) throw std::invalid_argument("usage: dagweft_loading MODEL THREADS");
  dagweft::time_loading(words[1], std::stoi(words[2]));
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}

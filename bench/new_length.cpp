// What a new sequence length costs a text encoder: the time that its first prediction takes beyond
// a later one. Usage: dagweft_new_length RUN INPUT...

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/dagweft.hpp>

#include "median.hpp"

using namespace dagweft;

namespace {

using Names = std::span<char*>;

Arrays ones(Names inputs, int64_t rows, int64_t length) {
  Array tokens({rows, length}, DType::int32);
  std::ranges::fill(tokens.ints(), 1);
  Arrays arrays;
  for (const char* name : inputs) arrays[name] = tokens;
  return arrays;
}

double milliseconds_to_be_ready(Model& model, const Arrays& arrays) {
  const auto predict = [&] { model.predict(arrays); };
  const double first = median_seconds(1, predict);
  return (first - median_seconds(3, predict)) * 1e3;
}

void print_row(const char* run, Names inputs, int64_t rows) {
  Model model = Model::load(run);
  model.predict(ones(inputs, rows, 64));
  std::vector<double> times;
  for (int64_t length = 7; length <= 128; length += 11) {
    times.push_back(milliseconds_to_be_ready(model, ones(inputs, rows, length)));
  }
  std::ranges::sort(times);
  fmt::println("| {} | {:.1f} | {:.1f} |", rows, times[times.size() / 2], times.back());
}

}  // namespace

int main(int count, char** arguments) try {
  if (count < 3) throw std::invalid_argument("usage: dagweft_new_length RUN INPUT...\n");
  fmt::println("| Batch | Median ms to be ready | Worst |\n|---|---|---|");
  for (const int64_t rows : {1, 16})
    print_row(arguments[1], {arguments + 2, arguments + count}, rows);
} catch (const std::exception& fault) {
  std::fputs(fault.what(), stderr);
  return 1;
}

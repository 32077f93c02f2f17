// dagweft's side of `./dev bench-ops`: `dagweft_one_op MODEL BATCH SECONDS` prints the median
// seconds of one pass forward and backward, and then each kernel's.

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include <dagweft/tests/ops/trial.hpp>

#include "median.hpp"

namespace dagweft {
namespace {

class CopyingFeed : public Feed {
 public:
  CopyingFeed(const Program& program, const Arrays& arrays) {
    for (const Port& port : program.inputs()) {
      arrays_.push_back(arrays.contains(port.name) ? arrays.at(port.name)
                                                   : Array({}, port.type.dtype));
    }
  }

  void fill(size_t input, int64_t first, int64_t count, void* destination) const override {
    const std::span<const std::byte> rows = arrays_[input].rows(first, count);
    std::memcpy(destination, rows.data(), rows.size());
  }

 private:
  std::vector<Array> arrays_;
};

/// The model's inputs may have the `range` and `whole` of the tests' table.
test::Trial trial_of(Json model, int64_t batch) {
  const Object wishes = model["inputs"].object();
  Object inputs;
  for (const Member& input : wishes) {
    inputs.set(input.key, Object{{"shape", input.value["shape"]}, {"dtype", input.value["dtype"]}});
  }
  model.object().set("inputs", inputs);
  model.object().erase("train");
  return {model, Mode::training, batch, wishes};
}

void time_op(const char* path, int64_t batch, double seconds) {
  const test::Trial trial = trial_of(load_document(path).root, batch);
  const auto backend = make_onednn_backend();
  const auto program = backend->compile(trial.graph(
      [&](const Graph& graph, const Node& node) { return backend->keeps(graph, node); }));
  for (const auto& [name, values] : trial.variables) backend->write(name, values);
  const CopyingFeed feed(*program, trial.inputs);
  const auto run = [&] { program->run(feed); };
  const int runs = std::max(static_cast<int>(seconds / median_seconds(3, run)), 3);
  fmt::println("{}", median_seconds(runs, run));
  for (const KernelReport& kernel : program->profile(feed, 3).kernels) {
    fmt::println("{:9.1f} us  {} [{}]", kernel.seconds * 1e6, kernel.name, kernel.implementation);
  }
}

}  // namespace
}  // namespace dagweft

int main(int count, char** arguments) try {
  if (count != 4) return 2;
  dagweft::time_op(arguments[1], std::stoll(arguments[2]), std::stod(arguments[3]));
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}

#include <dagweft/data/ragged.hpp>
#include <dagweft/train/sizing/benchmark.hpp>

#include <algorithm>
#include <chrono>
#include <cstring>

#include <dagweft/ir/op.hpp>
#include <dagweft/ir/passes/step.hpp>
#include <dagweft/runtime/memory.hpp>
#include <dagweft/support/random.hpp>
#include <dagweft/train/sizing/footprint.hpp>
#include <dagweft/train/stepper.hpp>

namespace dagweft {
namespace {

/// Steps are timed in groups at least this long, so that reading the clock costs nothing.
constexpr double group_seconds = 1e-3;
constexpr size_t min_groups = 3;

/// Reads the same on every rank, so that they all take as many steps.
class Stopwatch {
 public:
  explicit Stopwatch(Ranks& ranks) : ranks_(ranks) {}

  double seconds() const {
    return ranks_.largest(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count());
  }

 private:
  Ranks& ranks_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// For each value id, the bound that ops which use it as an index put on it; 0 for none.
std::vector<int64_t> index_bounds(const Graph& graph) {
  std::vector<int64_t> bounds(graph.value_count());
  const auto limit = [&](Value value, int64_t bound) {
    if (bound > 0 && (bounds[value.id] == 0 || bound < bounds[value.id])) bounds[value.id] = bound;
  };
  for (auto node = graph.nodes().rbegin(); node != graph.nodes().rend(); ++node) {
    for (const Value output : node->outputs) {
      for (const Value input : node->inputs) limit(input, bounds[output.id]);
    }
    const auto range = node->op->indices ? node->op->indices({graph, *node}) : std::nullopt;
    if (range) limit(node->inputs[range->input], range->count);
  }
  return bounds;
}

/// Floats lie in (0, 1), which suits any op and any loss. Indices cover their whole range.
Arrays random_inputs(const Graph& graph) {
  const std::vector<int64_t> bounds = index_bounds(graph);
  Arrays arrays;
  for (const Node* input : graph.nodes_of(OpId::input)) {
    const TensorType& type = graph.type(input->outputs[0]);
    const std::string& name = input->name();
    const int64_t bound = type.dtype == DType::int32 ? bounds[input->outputs[0].id] : 0;
    const double span = type.dtype == DType::float32 ? 1 : static_cast<double>(bound ? bound : 2);
    const uint64_t key = derive_key(0, name);
    Array& array = arrays[name] = Array(sizes_of(type.shape), type.dtype);
    for (int64_t index = 0; index < array.size(); ++index) {
      array.set(index, span * std::max(random_uniform(key, index), 1e-6F));
    }
  }
  return arrays;
}

int64_t length_of(const Network& network, const std::string& name) {
  for (const InputSpec& input : input_specs(network, true)) {
    if (input.name == name && !input.shape.empty()) return input.shape[ragged_axis(input)].size;
  }
  return 1;
}

/// Random inputs, for samples that all have the longest length and so no padding.
Arrays made_up_inputs(const LoadedModel& loaded) {
  const Network& network = loaded.network();
  Arrays arrays = random_inputs(network.graph);
  const auto fill = [](Array& array, int64_t value) {
    for (int64_t index = 0; index < array.size(); ++index)
      array.set(index, static_cast<double>(value));
  };
  for (const std::string& dimension : loaded.fitted().ragged) {
    fill(arrays[length_input(dimension)] = Array({loaded.batch_size()}, DType::int32),
         network.sizes.at(dimension));
  }
  for (const Node* input : network.graph.nodes_of(OpId::input)) {
    const Json& settings = network.data["inputs"][input->name()];
    if (settings["mask_of"].is_text()) fill(arrays.at(input->name()), 1);
    if (settings["length_of"].is_text())
      fill(arrays.at(input->name()), length_of(network, settings["length_of"].text()));
  }
  return arrays;
}

class RandomFeed : public Feed {
 public:
  RandomFeed(const Program& program, const Arrays& arrays, const StepScalars& scalars)
      : ports_(program.inputs()), scalars_(scalars) {
    for (const Port& port : ports_) {
      const auto found = arrays.find(port.name);
      arrays_.push_back(found == arrays.end() ? nullptr : &found->second);
    }
  }

  void fill(size_t input, int64_t first, int64_t count, void* destination) const override {
    if (scalars_.fill(ports_[input].name, destination)) return;
    const std::span<const std::byte> rows = arrays_[input]->rows(first, count);
    std::memcpy(destination, rows.data(), rows.size());
  }

 private:
  const std::vector<Port>& ports_;
  const StepScalars& scalars_;
  std::vector<const Array*> arrays_;
};

/// Under `train.accumulate`, a step is several batches: `gather` runs on all but the last.
class RepeatedStep {
 public:
  RepeatedStep(const LoadedModel& loaded, Program& gather, Program& last, int64_t batches)
      : ranks_(loaded.ranks()),
        batches_(batches),
        gather_(gather),
        last_(last),
        inputs_(made_up_inputs(loaded)),
        scalars_{.learning_rate =
                     static_cast<float>(loaded.settings()["optimizer"]["lr"].number())},
        gather_feed_(gather_, inputs_, scalars_),
        last_feed_(last_, inputs_, scalars_) {}

  /// The mean time of a step.
  double run(int64_t steps) {
    const Stopwatch watch(ranks_);
    for (int64_t step = 0; step < steps; ++step, ++scalars_.update, ++scalars_.batch) {
      for (int64_t batch = 1; batch < batches_; ++batch, ++scalars_.batch) {
        ranks_.meet();
        gather_.run(gather_feed_);
      }
      ranks_.meet();
      last_.run(last_feed_);
    }
    return watch.seconds() / static_cast<double>(steps);
  }

  ProgramReport report(int64_t profiled_runs) {
    if (profiled_runs == 0) return last_.report();
    return last_.profile(last_feed_, static_cast<int>(profiled_runs));
  }

 private:
  Ranks& ranks_;
  int64_t batches_;
  Program& gather_;
  Program& last_;
  Arrays inputs_;
  StepScalars scalars_;
  RandomFeed gather_feed_;
  RandomFeed last_feed_;
};

Benchmark time_steps(RepeatedStep& step, Ranks& ranks, const Stopwatch& compiling,
                     const BenchmarkOptions& options) {
  Benchmark result{.compile_seconds = compiling.seconds()};

  double estimate = step.run(1);
  for (const Stopwatch warming(ranks); warming.seconds() < options.seconds / 5;)
    estimate = step.run(1);
  const auto group = static_cast<int64_t>(group_seconds / estimate) + 1;

  std::vector<double> times;
  for (const Stopwatch timing(ranks);
       timing.seconds() < options.seconds || times.size() < min_groups;) {
    times.push_back(step.run(group));
  }
  std::ranges::sort(times);
  result.step_seconds = (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
  result.steps = std::ssize(times) * group;
  result.peak_resident_bytes = peak_resident_bytes();
  result.report = step.report(options.profile ? result.steps / 2 : 0);
  return result;
}

Benchmark time_training(LoadedModel& loaded, const BenchmarkOptions& options) {
  const Stopwatch compiling(loaded.ranks());
  Stepper stepper(loaded);
  const int64_t batches = loaded.settings()["accumulate"].integer();
  Program& gather = stepper.program(loaded.batch_size(), batches == 1);
  RepeatedStep step(loaded, gather, stepper.program(loaded.batch_size()), batches);
  Benchmark result = time_steps(step, loaded.ranks(), compiling, options);
  result.rows = loaded.batch_size() * batches;
  result.flops = step_flops(loaded, stepper);
  result.traffic = traffic_of(loaded.ranks().part_of(stepper.graph(loaded.batch_size())));
  return result;
}

Benchmark time_inference(LoadedModel& loaded, const BenchmarkOptions& options) {
  const Stopwatch compiling(loaded.ranks());
  const Graph& whole = loaded.network().graph;
  const Graph graph = forward_step(whole, whole.outputs);
  const std::unique_ptr<Program> program = loaded.compile(graph);
  RepeatedStep step(loaded, *program, *program, 1);
  Benchmark result = time_steps(step, loaded.ranks(), compiling, options);
  result.rows = loaded.batch_size();
  result.flops = total_flops(graph);
  return result;
}

}  // namespace

Benchmark benchmark(LoadedModel& loaded, const BenchmarkOptions& options) {
  return (options.inference ? time_inference : time_training)(loaded, options);
}

}  // namespace dagweft

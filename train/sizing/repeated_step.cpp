#include <dagweft/train/sizing/repeated_step.hpp>

#include <algorithm>
#include <cstring>

#include <dagweft/data/ragged.hpp>
#include <dagweft/ir/op.hpp>
#include <dagweft/ir/passes/step.hpp>
#include <dagweft/support/random.hpp>
#include <dagweft/train/sizing/footprint.hpp>

namespace dagweft {
namespace {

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

Graph prediction_graph(const LoadedModel& loaded) {
  const Graph& whole = loaded.network().graph;
  return forward_step(whole, whole.outputs);
}

}  // namespace

/// A program, and the feed that gives it the made-up inputs.
class RepeatedStep::FedProgram : public Feed {
 public:
  FedProgram(Program& fed, const Arrays& arrays, const StepScalars& scalars)
      : program(fed), ports_(fed.inputs()), scalars_(scalars) {
    for (const Port& port : ports_) {
      const auto found = arrays.find(port.name);
      arrays_.push_back(found == arrays.end() ? nullptr : &found->second);
    }
  }

  void fill(size_t input, int64_t first, int64_t count, void* destination) const override {
    if (scalars_.fill(ports_[input].name, destination, first, count)) return;
    const std::span<const std::byte> rows = arrays_[input]->rows(first, count);
    std::memcpy(destination, rows.data(), rows.size());
  }

  Program& program;

 private:
  const std::vector<Port>& ports_;
  const StepScalars& scalars_;
  std::vector<const Array*> arrays_;
};

RepeatedStep::RepeatedStep(LoadedModel& loaded, bool inference)
    : loaded_(loaded),
      batches_(inference ? 1 : loaded.settings()["accumulate"].integer()),
      inputs_(made_up_inputs(loaded)),
      scalars_{.learning_rate = static_cast<float>(loaded.settings()["optimizer"]["lr"].number())} {
  if (inference) {
    prediction_ = loaded.compile(prediction_graph(loaded));
  } else {
    stepper_.emplace(loaded);
  }
  const auto feed = [&](bool updates, size_t loss) {
    Program& program =
        inference ? *prediction_ : stepper_->program(loaded.batch_size(), updates, {}, loss);
    return std::make_unique<FedProgram>(program, inputs_, scalars_);
  };
  for (size_t loss = 0; loss < (inference ? 1 : stepper_->loss_count()); ++loss) {
    if (batches_ > 1) gather_.push_back(feed(false, loss));
    last_.push_back(feed(true, loss));
  }
}

RepeatedStep::~RepeatedStep() = default;

template <class Run>
void RepeatedStep::for_each_batch(Run run) {
  for (int64_t batch = 1; batch <= batches_; ++batch, ++scalars_.batch) {
    loaded_.ranks().meet();
    for (const auto& fed : batch < batches_ ? gather_ : last_) run(*fed);
  }
  ++scalars_.update;
}

void RepeatedStep::run() {
  for_each_batch([](FedProgram& fed) { fed.program.run(fed); });
}

Rehearsal RepeatedStep::rehearse() {
  Rehearsal step;
  for_each_batch([&](FedProgram& fed) {
    Rehearsal batch = fed.program.rehearse(fed);
    std::ranges::move(batch.stages, std::back_inserter(step.stages));
    if (&fed == last_[0].get()) step.kernel_seconds.clear();
    std::ranges::copy(batch.kernel_seconds, std::back_inserter(step.kernel_seconds));
  });
  return step;
}

ProgramReport RepeatedStep::report(int64_t profiled_runs) {
  const auto report_of = [&](FedProgram& fed) {
    return profiled_runs == 0 ? fed.program.report()
                              : fed.program.profile(fed, static_cast<int>(profiled_runs));
  };
  ProgramReport whole = report_of(*last_[0]);
  for (const auto& fed : std::span(last_).subspan(1)) {
    ProgramReport next = report_of(*fed);
    for (KernelReport& kernel : next.kernels) kernel.stage += whole.kernels.back().stage + 1;
    std::ranges::move(next.kernels, std::back_inserter(whole.kernels));
    whole.arena_bytes = std::max(whole.arena_bytes, next.arena_bytes);
    whole.threads = std::max(whole.threads, next.threads);
  }
  return whole;
}

double RepeatedStep::flops() {
  return stepper_ ? step_flops(loaded_, *stepper_) : total_flops(prediction_graph(loaded_));
}

Traffic RepeatedStep::traffic() {
  Traffic total;
  for (size_t loss = 0; stepper_ && loss < stepper_->loss_count(); ++loss) {
    const Traffic own =
        traffic_of(loaded_.ranks().part_of(stepper_->graph(loaded_.batch_size(), true, {}, loss)));
    total.collectives += own.collectives;
    total.bytes += own.bytes;
  }
  return total;
}

}  // namespace dagweft

#include <algorithm>
#include <mutex>

#include <dagweft/backend/backend.hpp>
#include <dagweft/backend/onednn/executor/executor.hpp>
#include <dagweft/backend/onednn/executor/rehearsal.hpp>
#include <dagweft/backend/onednn/executor/threads.hpp>
#include <dagweft/backend/onednn/kernels/isa.hpp>
#include <dagweft/backend/onednn/lowering/lower.hpp>
#include <dagweft/backend/onednn/lowering/repeats.hpp>
#include <dagweft/backend/onednn/memory/variables.hpp>
#include <dagweft/backend/onednn/rewrites/prepare.hpp>
#include <dagweft/backend/onednn/rewrites/rematerialization.hpp>
#include <dagweft/ir/op.hpp>
#include <dagweft/support/memory.hpp>

namespace dagweft::onednn {
namespace {

/// What a backend shares with its siblings.
struct SharedWeights {
  Variables variables;
  SharedBuffers kept;
  /// Held to compile, to copy a variable and to run a setup. A step takes no lock.
  std::mutex mutex;
};

/// What the programs of one backend share.
struct Workspace {
  std::shared_ptr<SharedWeights> weights;
  Pages arena;

  /// A new arena's pages must all be faulted in again, so one that grows reserves room to grow
  /// further. That room costs no memory, but it would count against `ulimit`.
  void reserve_arena(int64_t bytes) {
    if (bytes <= arena.size()) return;
    const bool has_grown = arena.size() > 0;
    arena = Pages(has_grown && !has_mapping_limit() ? 2 * bytes : bytes);
  }
};

class OneDnnProgram : public Program {
 public:
  OneDnnProgram(const Graph& graph, const BackendOptions& options, Workspace& workspace)
      : executor_(repeat_tiny_tasks(lower(graph, workspace.weights->variables, options)), options,
                  workspace.weights->variables, workspace.weights->kept),
        workspace_(workspace) {
    for (const Update& update : graph.updates) {
      updated_.push_back(
          &workspace.weights->variables.declare(graph, graph.producer(update.variable)));
    }
    for (const Node* node : graph.nodes_of(OpId::input)) {
      inputs_.push_back({node->name(), graph.type(node->outputs[0])});
    }
    for (const Output& output : graph.outputs) {
      outputs_.push_back({output.name, graph.type(output.value)});
      output_bytes_.push_back(graph.type(output.value).bytes());
    }
  }

  const std::vector<Port>& inputs() const override { return inputs_; }
  const std::vector<Port>& outputs() const override { return outputs_; }

  void run(const Feed& feed) override {
    start_run();
    executor_.run_step(feed);
  }

  std::span<const std::byte> output(size_t index) const override {
    return {executor_.output(index), output_bytes_[index]};
  }

  ProgramReport report() const override { return executor_.report(); }

  ProgramReport profile(const Feed& feed, int runs) override {
    executor_.set_timing(true);
    for (int count = 0; count < runs; ++count) run(feed);
    ProgramReport timed = executor_.report(runs);
    executor_.set_timing(false);
    return timed;
  }

  Rehearsal rehearse(const Feed& feed) override {
    start_run();
    return onednn::rehearse(executor_, feed);
  }

 private:
  void start_run() {
    workspace_.reserve_arena(std::max<int64_t>(executor_.arena_bytes(), 1));
    executor_.bind(workspace_.arena.data());
    Variables& variables = workspace_.weights->variables;
    if (seen_revision_ != variables.revision()) {
      const std::scoped_lock lock(workspace_.weights->mutex);
      executor_.run_setup();
    }
    for (Variable* variable : updated_) variables.record_change(*variable);
    seen_revision_ = variables.revision();
  }

  Executor executor_;
  Workspace& workspace_;
  std::vector<Variable*> updated_;
  uint64_t seen_revision_ = 0;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::vector<size_t> output_bytes_;
};

int64_t memory_of(const Program& program) {
  const ProgramReport report = program.report();
  return report.arena_bytes + report.variable_bytes;
}

class OneDnnBackend : public Backend {
 public:
  OneDnnBackend(const BackendOptions& options, std::shared_ptr<SharedWeights> weights)
      : options_(options), workspace_{std::move(weights)} {
    options_.threads = usable_threads(options.threads);
    if (!has_native_bf16()) options_.precision = Precision::f32;
    match_onednn_isa();
  }

  bool keeps(const Graph& /*graph*/, const Node& /*node*/) const override { return true; }

  std::unique_ptr<Program> compile(const Graph& graph) override {
    const SerialOneDnn serial;
    const Graph prepared = prepare(graph);
    const std::scoped_lock lock(workspace_.weights->mutex);
    // Declare every variable, so that callers can read even one that no kernel uses, such as the
    // momentum of plain SGD.
    for (const Node* variable : graph.nodes_of(OpId::variable)) {
      workspace_.weights->variables.declare(graph, *variable);
    }
    std::unique_ptr<Program> smallest = build(prepared, options_, 1);
    // To meet a memory limit, first shorten the slices, which costs the least speed. Then cut the
    // forward pass into more and more recomputed segments, which up to a point saves memory.
    BackendOptions frugal = options_;
    frugal.tuning.slice_percent = std::min<int64_t>(frugal.tuning.slice_percent, 25);
    frugal.tuning.rows_per_weight = std::min<int64_t>(frugal.tuning.rows_per_weight, 64);
    for (const int segments : {1, 2, 3, 4, 6, 8, 12, 16, 24, 32}) {
      if (options_.memory_limit == 0 || memory_of(*smallest) <= options_.memory_limit) break;
      std::unique_ptr<Program> program = build(prepared, frugal, segments);
      if (memory_of(*program) < memory_of(*smallest)) smallest = std::move(program);
    }
    return smallest;
  }

  std::unique_ptr<Backend> sibling() const override {
    return std::make_unique<OneDnnBackend>(options_, workspace_.weights);
  }

  void write(std::string_view variable, const Array& values) override {
    const std::scoped_lock lock(workspace_.weights->mutex);
    Variable& target =
        workspace_.weights->variables.declare(variable, values.shape(), values.dtype());
    target.write(values);
    workspace_.weights->variables.record_change(target);
  }

  Array read(std::string_view variable) const override {
    const std::scoped_lock lock(workspace_.weights->mutex);
    return workspace_.weights->variables.at(variable).read();
  }

 private:
  std::unique_ptr<Program> build(const Graph& prepared, const BackendOptions& options,
                                 int segments) {
    return std::make_unique<OneDnnProgram>(rematerialize(prepared, options, segments), options,
                                           workspace_);
  }

  BackendOptions options_;
  Workspace workspace_;
};

}  // namespace
}  // namespace dagweft::onednn

std::unique_ptr<dagweft::Backend> dagweft::make_onednn_backend(const BackendOptions& options) {
  return std::make_unique<onednn::OneDnnBackend>(options,
                                                 std::make_shared<onednn::SharedWeights>());
}

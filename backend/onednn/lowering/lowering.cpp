#include <dagweft/backend/onednn/lowering/lowering.hpp>

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include <dagweft/backend/onednn/kernels/isa.hpp>
#include <dagweft/backend/onednn/lowering/bf16_activations.hpp>
#include <dagweft/backend/onednn/lowering/contents.hpp>
#include <dagweft/backend/onednn/lowering/lower.hpp>
#include <dagweft/backend/onednn/lowering/random.hpp>
#include <dagweft/backend/onednn/lowering/rules.hpp>
#include <dagweft/backend/onednn/lowering/sharing.hpp>
#include <dagweft/ir/op.hpp>

namespace dagweft::onednn {
namespace {

bool is_source(const Node& node) {
  return node.is(OpId::input) || node.is(OpId::variable) || node.is(OpId::constant) ||
         node.is(OpId::random_uniform);
}

bool copies_elements(const Node& node) {
  return node.is(OpId::input) || (node.op->traits.view && !only_relabels(node));
}

/// Limits the threads of a small model, where moving weights between caches would cost more than
/// more threads save.
int worthwhile_threads(const Graph& graph, const BackendOptions& options) {
  const auto least_work = static_cast<double>(options.tuning.work_per_thread + 1);
  // One element of an elementwise op or a copy costs about as much as 16 FLOPs of a matmul.
  constexpr double element_cost = 16;
  if (options.split_small_work) return options.threads;
  double work = 0;
  for (const Node& node : graph.nodes()) {
    work += flops(graph, node) * (node.op->flops ? 1 : element_cost);
    if (copies_elements(node))
      work += element_cost * static_cast<double>(graph.type(node.outputs[0]).elements());
  }
  return threads_for_whole_samples(
      graph, static_cast<int>(std::clamp<double>(work / least_work, 1, options.threads)));
}

std::optional<PostOp> post_op_of(const Node& node) {
  if (node.is(OpId::add)) return PostOp::add;
  if (node.is(OpId::relu)) return PostOp::relu;
  if (node.is(OpId::relu_backward)) return PostOp::relu_backward;
  // Without AVX-512, oneDNN's tanh gathers from a table, and costs ten times as much as our loop.
  if (node.is(OpId::tanh) && has_avx512()) return PostOp::tanh;
  if (node.is(OpId::sigmoid)) return PostOp::sigmoid;
  return std::nullopt;
}

}  // namespace

Lowering::Lowering(const Graph& source, Variables& variables, const BackendOptions& options)
    : graph(source),
      uses(source),
      plan(worthwhile_threads(source, options), batch_size_of(source), options),
      exchanges{options.communicator},
      variables_(variables),
      contents_(contents_of_values(source, uses)),
      kept_in_bf16_(kept_in_bf16(source, uses, options)),
      fuse_(options.fuse),
      fusion_(*this, options.fuse),
      inputs_(source.nodes_of(OpId::input)),
      tensors_(source.value_count()),
      absorbed_(source.nodes().size()) {}

Plan Lowering::run() {
  for (const Node& node : graph.nodes()) {
    plan.provenance = node.provenance;
    // Nodes without inputs are lowered at their first reader, which chooses their layout.
    if (is_source(node) || absorbed_[graph.position(node.outputs[0])]) continue;
    if (Fusion::takes(node)) {
      fusion_.add(node);
    } else {
      rule_for(node)(*this, node);
    }
    for (const BufferView& result : std::exchange(to_be_narrowed_, {}))
      plan.bf16.keep(result, Bf16Copies::Floats::unrounded);
  }
  std::vector<BufferView> outputs;
  for (const Output& output : graph.outputs) {
    plan.provenance = graph.producer(output.value).provenance;
    outputs.push_back(plain(output.value));
  }
  std::vector<PlanBuilder::Assignment> updates;
  for (const Update& update : graph.updates) {
    plan.provenance = graph.producer(update.value).provenance;
    const BufferView variable = as_it_is(update.variable);
    updates.push_back({variable, tensor(update.value, variable.layout)});
  }
  return plan.finish(outputs, updates);
}

BufferView Lowering::feed(const Node& node) {
  const TensorType& type = graph.type(node.outputs[0]);
  const BufferView tensor = plan.add_tensor(type, plain_layout(type.rank()));
  const Dim leading = type.shape.empty() ? Dim() : type.shape[0];
  const Split split = plan.split_by(leading, static_cast<double>(type.elements()));
  const size_t port = std::ranges::find(inputs_, &node) - inputs_.begin();
  const auto fill = [port, per_row = leading.size / split.extent](const Slice& slice) {
    slice.feed->fill(port, slice.first * per_row, slice.rows * per_row, slice.operands[0]);
  };
  // The trainer's scalars serve the whole step, so their time is not attributed to the node that
  // first reads them.
  const bool is_users = !node.name().starts_with(':');
  plan.add({.name = "input",
            .split = split,
            .operands = {writes(tensor)},
            .make_kernel = [=](int64_t) { return Kernel{fill, 0, "feed"}; },
            .origins = {is_users ? node.provenance : Provenance{nullptr, node.provenance.phase}},
            .feeds = true});
  return tensor;
}

BufferView Lowering::fetch_source(const Node& node, const Layout& wanted) {
  if (node.is(OpId::input)) return feed(node);
  if (node.is(OpId::constant)) return plan.add_constant(node.data);
  if (node.is(OpId::random_uniform)) return add_random_draws(*this, node, wanted);
  const Value value = node.outputs[0];
  Variable& variable = variables_.declare(graph, node);
  BufferView tensor =
      plan.add_tensor(graph.type(value), variable.settle(wanted), variable.address());
  plan.set_contents(tensor.buffer, contents_[value.id]);
  return tensor;
}

bool Lowering::is_pending(Value value) const {
  return tensors_[value.id].empty() && !is_source(graph.producer(value));
}

std::optional<BufferView> Lowering::peek(Value value) const {
  if (!tensors_[value.id].empty()) return tensors_[value.id][0];
  const Node& node = graph.producer(value);
  const TensorType& type = graph.type(value);
  if (node.is(OpId::input) || node.is(OpId::constant))
    return BufferView{type, 0, plain_layout(type.rank())};
  if (!node.is(OpId::variable)) return std::nullopt;
  const std::optional<Layout>& layout = variables_.declare(graph, node).layout();
  return layout ? std::optional(BufferView{type, 0, *layout}) : std::nullopt;
}

BufferView Lowering::original(Value value, const std::optional<Layout>& wanted) {
  if (is_pending(value)) fusion_.store(value, wanted);
  if (tensors_[value.id].empty()) {
    const Layout layout = wanted.value_or(plain_layout(graph.type(value).rank()));
    tensors_[value.id].push_back(fetch_source(graph.producer(value), layout));
  }
  return tensors_[value.id][0];
}

BufferView Lowering::as_it_is(Value value, const std::optional<Layout>& wanted) {
  return plan.bf16.as_floats(original(value, wanted));
}

BufferView Lowering::as_stored(Value value, const Layout& layout) {
  return plan.bf16.as_stored(find_or_reorder(value, layout));
}

BufferView Lowering::find_or_reorder(Value value, const Layout& layout) {
  const BufferView first = original(value, layout);
  for (const BufferView& copy : tensors_[value.id]) {
    if (copy.is_laid_out(layout)) return {copy, copy.buffer, layout};
  }
  return tensors_[value.id].emplace_back(plan.reorder(plan.bf16.as_floats(first), layout));
}

BufferView Lowering::define(Value value, const Layout& layout) {
  const BufferView tensor = plan.add_tensor(graph.type(value), layout);
  plan.set_contents(tensor.buffer,
                    derived_contents(fmt::format("layout {}", layout), {&contents_[value.id], 1}));
  if (keeps_in_bf16(value)) to_be_narrowed_.push_back(tensor);
  return tensors_[value.id].emplace_back(tensor);
}

void Lowering::define_view(Value value, BufferId buffer, const Layout& layout) {
  tensors_[value.id].push_back({graph.type(value), buffer, layout});
}

Epilogue Lowering::absorb_epilogue(const Node& node, const Layout& layout,
                                   const std::vector<PostOp>& allowed) {
  Epilogue epilogue{.nodes = {&node}};
  while (fuse_ && epilogue.post_ops.size() < most_post_ops) {
    const Value result = epilogue.result();
    const Node* reader = uses.sole_reader(result);
    const std::optional<PostOp> post_op = reader ? post_op_of(*reader) : std::nullopt;
    if (!post_op || std::ranges::count(allowed, *post_op) == 0) break;
    if (post_op == PostOp::relu_backward && reader->inputs[0] != result) break;
    if (has_operand(*post_op)) {
      const Value other = reader->inputs[reader->inputs[0] == result ? 1 : 0];
      const bool exists = graph.position(other) < graph.position(node.outputs[0]);
      if (!exists || is_pending(other) || graph.type(other) != graph.type(result)) break;
      epilogue.operands.push_back(tensor(other, layout));
    }
    epilogue.post_ops.push_back(*post_op);
    epilogue.nodes.push_back(reader);
    absorbed_[graph.position(reader->outputs[0])] = true;
    if (post_op == PostOp::relu) break;
  }
  return epilogue;
}

void Lowering::add(const std::vector<const Node*>& nodes, Task task) {
  for (const Node* node : nodes) {
    task.name.append(task.origins.empty() ? "" : "+").append(node->op->name);
    task.origins.push_back(node->provenance);
    task.flops += flops(graph, *node);
  }
  plan.add(std::move(task));
}

Plan lower(const Graph& graph, Variables& variables, const BackendOptions& options) {
  return Lowering(graph, variables, options).run();
}

}  // namespace dagweft::onednn

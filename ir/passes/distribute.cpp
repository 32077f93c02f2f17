#include <dagweft/ir/passes/distribute.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include <dagweft/ir/op.hpp>
#include <dagweft/ir/passes/decompose.hpp>
#include <dagweft/ir/passes/gradient_buckets.hpp>
#include <dagweft/ir/passes/simplify.hpp>
#include <dagweft/ir/prims.hpp>
#include <dagweft/support/diagnostic.hpp>

namespace dagweft {
namespace {

[[noreturn]] void refuse_to_distribute(const Graph& graph, const Node& node) {
  const Origin origin = node.provenance.origin ? *node.provenance.origin : Origin();
  const auto shape_of = [&](Value value) { return to_string(graph.type(value).shape); };
  Diagnostic fault{
      .message = fmt::format("`{}` ({}) mixes the samples of a batch, so ranks cannot share them",
                             origin.path, origin.op),
      .span = origin.span,
      .help =
          "train it in one process. Across ranks, samples may meet only in batch norm and in "
          "a sum, mean, maximum, softmax or matrix product over the batch axis",
      .code = Code::ranks};
  if (!node.inputs.empty()) {
    fault.notes.push_back(fmt::format("its `{}` turns {} into {}", node.op->name,
                                      shape_of(node.inputs[0]), shape_of(node.outputs[0])));
  }
  throw Error(Diagnostics{std::move(fault)});
}

/// Collectives carry floats, so an index travels as the nearest one and what that misses.
Expr gather_indices(Expr indices, const Shape& shape) {
  const auto gather = [&](Expr part) {
    return cast(emit(prim::AllGather{.shape = shape}, {part}), DType::int32);
  };
  const Expr nearest = cast(indices, DType::float32);
  return gather(nearest) + gather(cast(indices - cast(nearest, DType::int32), DType::float32));
}

/// Every rank has the whole result of an `all_gather`, so its shape must not shrink with the batch.
Graph with_gathered_shapes_fixed(const Graph& graph) {
  Rewriter rewriter(graph);
  return rewriter.run([&](const Node& node) {
    if (!node.is(OpId::all_gather)) return rewriter.copy(node);
    const Expr x = rewriter.lookup(node.inputs[0]);
    const Shape shape = fixed_shape(sizes_of(attr::AllGather(node).shape()));
    rewriter.replace(node,
                     {x.dtype() == DType::int32 ? gather_indices(x, shape)
                                                : emit(prim::AllGather{.shape = shape}, {x})});
  });
}

/// Decomposes the compound ops that couple samples, so that the sums within them are visible. A
/// recurrence stays whole, since its gradient reads results that only its kernel has.
Pass decompose_couplings(int64_t batch_rows) {
  return decompose([batch_rows](const Graph& graph, const Node& node) {
    const bool can_decompose = node.outputs.size() == 1 || node.is(OpId::batch_norm);
    return !can_decompose || coupling_of(graph, node, batch_rows) != Coupling::other;
  });
}

class Distributor {
 public:
  Distributor(const Graph& whole, const Share& share)
      : graph_(whole),
        share_(share),
        rewriter_(whole),
        messages_(whole, rewriter_, share),
        urgent_(whole.value_count()),
        passed_on_(whole.value_count()) {
    for (const Node& node : whole.nodes()) {
      couplings_.push_back(coupling_of(whole, node, share.batch_rows));
      if (couplings_.back() == Coupling::other) refuse_to_distribute(whole, node);
    }
    mark_urgent();
    join_partial_sums();
  }

  Graph run() {
    for (const Node& node : graph_.nodes()) visit(node);
    messages_.send_all();
    while (messages_.receive_next()) add_deferred();
    return rewriter_.run([](const Node&) {});
  }

 private:
  bool has_batch(Value value) const { return graph_.type(value).depends_on(batch_name); }

  bool touches_batch(const Node& node) const {
    const auto has = [&](Value value) { return has_batch(value); };
    return std::ranges::any_of(node.inputs, has) || std::ranges::any_of(node.outputs, has);
  }

  Coupling& coupling_at(Value value) { return couplings_[graph_.position(value)]; }

  /// Marks the values that later work on the batch needs. Other reductions overlap with that work.
  void mark_urgent() {
    const auto is_urgent = [&](Value value) -> bool { return urgent_[value.id]; };
    for (const Node& node : graph_.nodes() | std::views::reverse) {
      if (!touches_batch(node) && std::ranges::none_of(node.outputs, is_urgent)) continue;
      for (const Value input : node.inputs) urgent_[input.id] = true;
    }
  }

  /// Sums the gradients from all uses of a shared weight locally, so that only the total is sent.
  void join_partial_sums() {
    std::vector<int> readers(graph_.value_count());
    for (const Output& output : graph_.outputs) ++readers[output.value.id];
    for (const Update& update : graph_.updates) ++readers[update.value.id];
    for (const Node& node : graph_.nodes()) {
      for (const Value input : node.inputs) ++readers[input.id];
    }
    const auto can_pass_on = [&](Value value) {
      return coupling_at(value) == Coupling::sum && !has_batch(value) && readers[value.id] == 1;
    };
    for (const Node& node : graph_.nodes()) {
      if (!node.op->traits.additive || touches_batch(node) ||
          !std::ranges::all_of(node.inputs, can_pass_on)) {
        continue;
      }
      coupling_at(node.outputs[0]) = Coupling::sum;
      for (const Value input : node.inputs) passed_on_[input.id] = true;
    }
  }

  bool is_ready(const Node& node) const {
    return std::ranges::all_of(node.inputs, [&](Value input) {
      return rewriter_.lookup(input) && !messages_.is_outstanding(input);
    });
  }

  void visit(const Node& node) {
    if (!is_ready(node)) {
      if (!touches_batch(node)) return deferred_.push_back(&node);
      messages_.exchange_urgent();
      add_deferred();
    }
    add(node);
  }

  void add_deferred() {
    for (const Node* node : std::exchange(deferred_, {})) {
      is_ready(*node) ? add(*node) : deferred_.push_back(node);
    }
  }

  void add(const Node& node) {
    rewriter_.target().provenance = node.provenance;
    try {
      rewriter_.replace(node, on_share(node));
    } catch (const OpError&) {
      // One of its axes matched the batch's only in length.
      refuse_to_distribute(graph_, node);
    }
    const Coupling coupling = coupling_at(node.outputs[0]);
    if (coupling == Coupling::none) return;
    if (coupling == Coupling::moments) return messages_.post(coupling, node.outputs, true);
    for (const Value output : node.outputs) {
      if (has_batch(output) || passed_on_[output.id]) continue;
      messages_.post(coupling, {output}, urgent_[output.id]);
    }
  }

  Exprs on_share(const Node& node) {
    Graph& target = rewriter_.target();
    if (node.is(OpId::all_gather) && has_batch(node.inputs[0])) return {among_zeros(node)};
    Node own = rewriter_.translate(node);
    Shape shape = graph_.type(node.outputs[0]).shape;
    const std::optional<int64_t> axis = batch_axis(shape);
    if (axis && !node.attributes["shape"].is_null()) {
      shape[*axis].size = shape[*axis].size / share_.batch_rows * share_.computed_rows();
      if (node.is(OpId::random_uniform)) return {own_draws(std::move(own), shape, *axis)};
      own.attributes.set("shape", to_json(shape));
    }
    return exprs_of(target, target.append(std::move(own)).outputs);
  }

  /// The share's part of an `all_gather`, with zeros for the others, so that a sum completes it.
  Expr among_zeros(const Node& gather) {
    const Shape& whole = graph_.type(gather.inputs[0]).shape;
    const int64_t axis = *batch_axis(whole);
    const Expr own = rewriter_.lookup(gather.inputs[0]);
    Exprs parts = {reshape(own, fixed_shape(sizes_of(own.shape())))};
    const auto add_zeros = [&](Exprs::iterator place, int64_t rows) {
      Shape shape = fixed_shape(sizes_of(whole));
      shape[axis] = whole[axis].size / share_.batch_rows * rows;
      if (rows > 0) parts.insert(place, full(rewriter_.target(), {shape}, 0));
    };
    add_zeros(parts.begin(), share_.first);
    add_zeros(parts.end(), share_.batch_rows - share_.first - share_.computed_rows());
    return reshape(concat(parts, axis), attr::AllGather(gather).shape());
  }

  /// The share's part of the numbers that the whole batch would draw.
  Expr own_draws(Node node, const Shape& shape, int64_t axis) {
    Graph& target = rewriter_.target();
    const Shape whole = attr::RandomUniform(node).shape();
    const int64_t start = whole[axis].size / share_.batch_rows * share_.first;
    if (axis == 0) {
      node.attributes.set("shape", to_json(shape));
      node.attributes.set("first", start * product(std::span(shape).subspan(1)).size);
      return {&target, target.append(std::move(node)).outputs[0]};
    }
    // If the batch is not the first axis, a share's elements are not contiguous. Draw them all, and
    // slice.
    node.attributes.set("shape", to_json(fixed_shape(sizes_of(whole))));
    const Expr all{&target, target.append(std::move(node)).outputs[0]};
    return reshape(slice(all, axis, start, start + shape[axis].size), shape);
  }

  const Graph& graph_;
  Share share_;
  Rewriter rewriter_;
  GradientBuckets messages_;
  std::vector<Coupling> couplings_;  ///< For each node.
  std::vector<bool> urgent_;
  std::vector<bool> passed_on_;        ///< Partial sums that are added locally, and not sent.
  std::vector<const Node*> deferred_;  ///< Nodes that wait for a collective.
};

}  // namespace

Share Share::of(int64_t batch_rows, int rank, int ranks) {
  const int64_t least = batch_rows / ranks;
  const int64_t larger = batch_rows % ranks;
  const int64_t rows = least + (rank < larger ? 1 : 0);
  return {rows > 0 ? rank * least + std::min<int64_t>(rank, larger) : 0, rows, batch_rows};
}

Graph distribute(const Graph& whole, const Share& share) {
  const Pass shard = {"shard", [&](const Graph& graph) { return Distributor(graph, share).run(); }};
  return run_pipeline("distribute", whole,
                      {{"fix_gathered_shapes", with_gathered_shapes_fixed},
                       decompose_couplings(share.batch_rows),
                       cse(),
                       dce(),
                       shard});
}

Traffic traffic_of(const Graph& graph) {
  Traffic traffic;
  for (const Node* node : graph.nodes_of(OpId::all_reduce)) {
    const bool has_doubles = attr::AllReduce(*node).reduction() == attr::Reduction::moments;
    const int64_t width = has_doubles ? sizeof(double) : sizeof(float);
    ++traffic.collectives;
    traffic.bytes += graph.type(node->outputs[0]).elements() * width;
  }
  return traffic;
}

}  // namespace dagweft

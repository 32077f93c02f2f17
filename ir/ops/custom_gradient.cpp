// How a block's own `backward` lies in a graph. Its nodes are built once, in the forward graph, on
// an `incoming_gradient` for each of the block's outputs. Every pass treats them as it does other
// nodes, and autodiff copies them onto the real gradients.

#include <algorithm>
#include <map>

#include <dagweft/ir/ops/families.hpp>
#include <dagweft/ir/ops/rules.hpp>

namespace dagweft {
namespace {

/// Copies the nodes before `end` that follow from a replaced value, and adds their results to
/// those.
void replay_on(std::map<Value, Expr>& replaced, Graph& graph, size_t end) {
  for (size_t position = graph.position(replaced.begin()->first); position < end; ++position) {
    const Node& original = graph.nodes()[position];
    const auto is_replaced = [&](Value input) { return replaced.contains(input); };
    if (std::ranges::none_of(original.inputs, is_replaced)) continue;
    Node copy = original;
    copy.provenance.phase = Phase::backward;
    for (Value& input : copy.inputs) {
      if (is_replaced(input)) input = replaced.at(input).value;
    }
    const Node& made = graph.append(std::move(copy));
    for (size_t index = 0; index < made.outputs.size(); ++index) {
      replaced.try_emplace(original.outputs[index], Expr{&graph, made.outputs[index]});
    }
  }
}

Exprs apply_custom_gradient(const Backward& backward) {
  Graph& graph = *backward.x().graph;
  const size_t outputs = backward.outputs.size();
  std::map<Value, Expr> replaced;
  for (size_t index = 0; index < outputs; ++index) {
    if (backward.grads[index])
      replaced[backward.inputs[outputs + index].value] = backward.grads[index];
  }
  replay_on(replaced, graph, graph.position(backward.y().value));
  Exprs gradients(backward.inputs.size());
  for (size_t place = 2 * outputs; place < gradients.size(); place += 2) {
    const Expr written = backward.inputs[place + 1];
    gradients[place] = replaced.contains(written.value) ? replaced.at(written.value) : written;
  }
  return gradients;
}

}  // namespace

OpDefs custom_gradient_ops() {
  return {
      {.name = "incoming_gradient",
       .doc = "Stands for the gradient of its input. It is zeros unless autodiff replaces it.",
       .attributes = {Field::text("name", "Keeps it apart from others on that input.").required()},
       .traits = {.internal = true, .no_gradient = true},
       .infer = [](const Call& call) -> Types { return {{call.shape()}}; },
       .decompose = [](const Exprs& inputs, const Object& /*attributes*/) -> Exprs {
         return {full(*inputs[0].graph, {inputs[0].shape()}, 0)};
       }},
      {.name = "custom_gradient",
       .doc = "Passes on its first operands, which are a block's outputs. Their incoming gradients "
              "follow, and then each of the block's inputs with its gradient.",
       .inputs = {"operands..."},
       .attributes = {Field::integer("outputs", "How many it passes on.").at_least(1).required()},
       .traits = {.internal = true},
       .infer = [](const Call& call) -> Types {
         const size_t outputs = call.node.attributes["outputs"].integer();
         if (call.size() < 2 * outputs || call.size() % 2 != 0) throw OpError("lacks operands");
         Types types;
         for (size_t index = 0; index < outputs; ++index) types.push_back(call.input(index));
         return types;
       },
       .gradient = apply_custom_gradient,
       .decompose = [](const Exprs& inputs, const Object& attributes) -> Exprs {
         return {inputs.begin(), inputs.begin() + attributes["outputs"].integer()};
       }},
  };
}

}  // namespace dagweft

// A block's `backward`.

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/layer.hpp>
#include <dagweft/ir/model/validator/outline.hpp>

namespace dagweft::validator {
namespace {

Exprs expand_incoming_gradient(Layer& layer) {
  return {
      emit(OpId::incoming_gradient, {layer.x()}, {{"name", layer.graph.provenance.origin->path}})};
}

/// As in PyTorch, a gradient may have any shape that its input broadcasts to.
Expr gradient_for(Expr input, Expr gradient, size_t place) {
  const Shape& wanted = input.shape();
  const auto fits = [](const Dim& own, const Dim& given) { return own.is_one() || own == given; };
  const bool is_broadcast =
      gradient.rank() >= input.rank() &&
      std::equal(wanted.rbegin(), wanted.rend(), gradient.shape().rbegin(), fits);
  if (is_broadcast && gradient.dtype() == DType::float32) return sum_to(gradient, wanted);
  throw Error(
      Code::model,
      fmt::format("`backward` gives {} as the gradient of input {} of the block, which is {}",
                  to_string(gradient.type()), place + 1, to_string(input.type())),
      input.graph->provenance.origin->span,
      "its outputs are the gradients of the block's inputs, in their order");
}

Exprs expand_custom_gradient(Layer& layer) {
  const size_t first_input = 2 * layer["outputs"].integer();
  Exprs operands(layer.inputs.begin(), layer.inputs.begin() + first_input);
  for (size_t place = first_input; place < layer.inputs.size(); place += 2) {
    const Expr input = layer.inputs[place];
    // A number or an integer has no gradient, whatever stands in its place.
    if (input.dtype() != DType::float32 || layer.graph.producer(input.value).is(OpId::full))
      continue;
    operands.push_back(input);
    operands.push_back(gradient_for(input, layer.inputs[place + 1], (place - first_input) / 2));
  }
  return emit_all(layer.graph, OpId::custom_gradient, operands, layer.attributes);
}

}  // namespace

const OpDef& incoming_gradient_layer() {
  static const OpDef layer{
      .name = "backward", .expand = expand_incoming_gradient, .id = OpId::incoming_gradient};
  return layer;
}

const OpDef& custom_gradient_layer() {
  static const OpDef layer{.name = "backward",
                           .inputs = {"operands..."},
                           .expand = expand_custom_gradient,
                           .id = OpId::custom_gradient};
  return layer;
}

bool shows_gradients(const Outline& outline, const Network& network) {
  const auto has_backward = [](const LayerDetails& step) {
    return step.block && step.block->backward;
  };
  return std::ranges::none_of(outline.steps, has_backward) ||
         !network.graph.nodes_of(OpId::custom_gradient).empty();
}

void check_custom_gradients(const Outline& outline, const Network& network, Reporter& reporter) {
  for (size_t index = 0; index < outline.parts.size(); ++index) {
    const LayerInstance& part = outline.parts[index];
    for (const Value value : outline.parts[part.shares.value_or(index)].variables) {
      const Node& weight = network.graph.producer(value);
      const bool learns = attr::Variable(weight).trainable() && !part.frozen;
      for (size_t inner = index; outline.parts[inner].parent;
           inner = *outline.parts[inner].parent) {
        const Scope* block = outline.steps[*outline.parts[inner].parent].block;
        if (!block || !block->backward) continue;
        const bool is_of_backward = outline.steps[inner].written == block->backward->written;
        if (!learns && !is_of_backward) continue;
        reporter.within = part.parent;
        reporter.error(
            fmt::format("`{}` {}", weight.name(),
                        is_of_backward ? "is a weight, which a `backward` cannot have"
                                       : "would get no gradient, since its block has a `backward`"),
            part.origin->span, "declare the weight outside the block, and pass it in as an input");
        reporter.hide(part.origin->span);
      }
    }
  }
}

}  // namespace dagweft::validator

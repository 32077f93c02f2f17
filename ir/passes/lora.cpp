#include <dagweft/ir/passes/lora.hpp>

#include <cmath>

#include <dagweft/ir/ops/dropout.hpp>
#include <dagweft/ir/passes/rewrite.hpp>
#include <dagweft/ir/passes/update.hpp>
#include <dagweft/ir/prims.hpp>
#include <dagweft/support/random.hpp>

namespace dagweft {
namespace {

class AdapterInserter {
 public:
  AdapterInserter(const Graph& graph, const Object& train, const IsTraining& is_training)
      : rewriter_(graph),
        settings_(train["lora"]),
        seed_(train["seed"].integer()),
        dropout_(settings_["dropout"].number()),
        is_training_(is_training) {}

  Graph run(std::vector<Value>& moved) {
    moved.clear();
    return rewriter_.run([&](const Node& node) {
      is_lora_target(node, settings_["nodes"]) ? adapt(node) : rewriter_.copy(node);
      for (const Value output : node.outputs) moved.push_back(rewriter_.lookup(output).value);
    });
  }

 private:
  // The adapter comes first, so that the layer's own matmul can add its result as a post-op.
  void adapt(const Node& product) {
    Graph& target = rewriter_.target();
    const Expr x = rewriter_.lookup(product.inputs[0]);
    const Dim out =
        rewriter_.lookup(product.inputs[1]).dim(attr::Dense(product).transposed() ? 0 : 1);
    const int64_t rank = settings_["r"].integer();
    const double bound = 1 / std::sqrt(static_cast<double>(x.dim(-1).size));
    const Expr down = parameter(lora_down_suffix, {rank, x.dim(-1)},
                                {{"type", "uniform"}, {"a", -bound}, {"b", bound}});
    const Expr up = parameter(lora_up_suffix, {out, rank}, {{"type", "zeros"}});
    const Expr low_rank = emit(OpId::dense, {with_dropout(x), down}) * lora_scale(settings_);
    const Expr change = emit(OpId::dense, {low_rank, up});
    const Expr base{&target, target.append(rewriter_.translate(product)).outputs[0]};
    rewriter_.replace(product, {base + change});
  }

  const std::string& path() { return rewriter_.target().provenance.origin->path; }

  Expr parameter(std::string_view suffix, const Shape& shape, const Object& init) {
    return emit_all(rewriter_.target(), prim::Variable{.name = path() + std::string(suffix),
                                                       .role = attr::Role::parameter,
                                                       .trainable = true,
                                                       .init = init,
                                                       .shape = shape})[0];
  }

  Expr with_dropout(Expr x) {
    if (dropout_ == 0 || !is_training_(path())) return x;
    if (!step_) step_ = input(*x.graph, step_input, {.dtype = DType::int32});
    const auto key = static_cast<int64_t>(derive_key(seed_, path() + ".lora_dropout"));
    return dropped(x, emit(prim::RandomUniform{.shape = x.shape(), .key = key}, {step_}), dropout_);
  }

  Rewriter rewriter_;
  const Json& settings_;
  uint64_t seed_;
  double dropout_;
  const IsTraining& is_training_;
  Expr step_;
};

}  // namespace

Field lora_field() {
  return Field::object(
      "lora", "Freeze the model, and learn a low-rank adapter beside some `linear` layers.",
      {Field::texts("nodes", "The layers, by paths or patterns such as `*.query`.").required(),
       Field::integer("r", "The rank of each adapter.").at_least(1).at_most(4096).defaults_to(8),
       Field::number("alpha", "An adapter's result is multiplied by `alpha / r`.")
           .above(0)
           .defaults_to(16),
       Field::number("dropout", "Of each adapter's input.").at_least(0).below(1).defaults_to(0),
       Field::texts("modules_to_save", "Nodes that still learn whole, as those of `fresh` do.")});
}

double lora_scale(const Json& settings) {
  return settings["alpha"].number() / settings["r"].number();
}

bool is_lora_target(const Node& node, const Json& patterns) {
  const auto& origin = node.provenance.origin;
  return node.is(OpId::dense) && origin && origin->is(OpId::linear) &&
         any_matches(patterns, origin->path);
}

Pass lora(const Object& train, const IsTraining& is_training, std::vector<Value>& moved) {
  return {"lora", [&train, is_training, &moved](const Graph& graph) {
            return AdapterInserter(graph, train, is_training).run(moved);
          }};
}

}  // namespace dagweft

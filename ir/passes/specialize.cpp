#include <dagweft/ir/passes/specialize.hpp>

#include <algorithm>
#include <unordered_map>

#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/op.hpp>
#include <dagweft/ir/passes/rewrite.hpp>
#include <dagweft/ir/sym_int.hpp>

namespace dagweft {
namespace {

/// Gives lengths their values at the new sizes. It throws OpError where one has none.
class SizeBinder {
 public:
  explicit SizeBinder(const DimensionSizes& sizes) : sizes_(sizes) {}

  /// Whether they all hold at the new sizes.
  bool bind(std::vector<Constraint>& constraints) const {
    for (Constraint& constraint : constraints) {
      constraint.left = bound(constraint.left);
      constraint.right = bound(constraint.right);
    }
    return std::ranges::all_of(constraints, &Constraint::holds);
  }

  void bind(Node& node) {
    for (const Field& field : node.op->attributes) {
      if (field.kind != Field::Kind::shape && !field.may_be_formula) continue;
      if (Member* attribute = node.attributes.find(field.name)) bind(attribute->value);
    }
    if (!node.is(OpId::full)) return;
    const attr::Full full(node);
    if (const std::optional<Shape> ratio = full.ratio()) {
      node.attributes.set("value", value_of_ratio((*ratio)[0], (*ratio)[1], *full.factor()));
    }
  }

 private:
  Dim bound(const Dim& length) const {
    if (length.fixed()) return length;
    SymInt formula = length.formula();
    const std::optional<int64_t> size = formula.at(sizes_);
    if (!size) throw OpError("has a length with no value at these sizes");
    return {*size, std::move(formula)};
  }

  /// A length, or a list of them.
  void bind(Json& written) {
    if (written.is_list()) {
      for (Json& length : written.list()) bind(length);
    } else if (written.is_text()) {
      const auto [known, is_new] = bound_texts_.try_emplace(written.text());
      if (is_new) known->second = to_json(bound(dim_from_json(written)));
      written = known->second;
    }
  }

  const DimensionSizes& sizes_;
  std::unordered_map<std::string, Json> bound_texts_;
};

/// A user's shape rule may turn a named length into a number, which later nodes have built in.
void require_same_formulas(const Shape& before, const Shape& now) {
  if (!std::ranges::equal(before, now, {}, &Dim::formula, &Dim::formula))
    throw OpError("gives other shapes at these sizes");
}

}  // namespace

std::optional<Graph> specialize(const Graph& graph, const DimensionSizes& sizes) try {
  SizeBinder binder(sizes);
  Constraints constraints = graph.constraints;
  if (!binder.bind(constraints.met) || !binder.bind(constraints.guards) ||
      !binder.bind(constraints.assumed)) {
    return std::nullopt;
  }
  Rewriter rewriter(graph);
  Graph result = rewriter.run([&](const Node& node) {
    Node bound = rewriter.translate(node);
    binder.bind(bound);
    Graph& target = rewriter.target();
    const Exprs outputs = exprs_of(target, target.append(std::move(bound)).outputs);
    for (const Expr output : outputs) {
      if (output.type().elements() > max_elements) throw OpError("makes too large a tensor");
    }
    for (size_t index = 0; node.is(OpId::custom_call) && index < outputs.size(); ++index)
      require_same_formulas(graph.type(node.outputs[index]).shape, outputs[index].shape());
    rewriter.replace(node, outputs);
  });
  result.constraints = std::move(constraints);
  return result;
} catch (const OpError&) {
  return std::nullopt;
}

}  // namespace dagweft

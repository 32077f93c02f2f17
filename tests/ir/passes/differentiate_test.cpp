#include <doctest/doctest.h>

#include <dagweft/ir/op.hpp>
#include <dagweft/ir/passes/differentiate.hpp>

namespace dagweft {
namespace {

Expr gradient_through(Graph& graph, OpId op, size_t inputs) {
  const Expr x = input(graph, "x", {{3}});
  const Expr y = emit(op, Exprs(inputs, x));
  return differentiate(graph, {{y.value, full(graph, y.type(), 1).value}}, {x.value})[0];
}

TEST_CASE("autodiff: a missing gradient rule is an error, unless the op says that it has none") {
  Graph graph;
  CHECK(gradient_through(graph, OpId::relu, 1));
  CHECK_FALSE(gradient_through(graph, OpId::detach, 1));
  CHECK_FALSE(gradient_through(graph, OpId::sign, 1));
  CHECK_THROWS_WITH(gradient_through(graph, OpId::relu_backward, 2),
                    "`relu_backward` has no gradient rule");
}

TEST_CASE("autodiff: every graph op that a model can name says how it is differentiated") {
  for (const OpDef& op : all_ops()) {
    if (op.expand || op.traits.internal) continue;
    CAPTURE(std::string(op.name));
    CHECK((op.gradient || op.decompose) != op.traits.no_gradient);
  }
}

}  // namespace
}  // namespace dagweft

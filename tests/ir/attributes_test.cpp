#include <doctest/doctest.h>

#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/expr.hpp>

namespace dagweft {
namespace {

TEST_CASE("attributes: a view gives typed values, defaults, enums and absence") {
  Graph graph;
  const Expr x = emit_all(graph, OpId::variable, {},
                          {{"name", "w"}, {"role", "buffer"}, {"shape", Sizes{2, 3}}})[0];
  const attr::Variable variable(graph.producer(x.value));
  CHECK(variable.name() == "w");
  CHECK(variable.role() == attr::Role::buffer);
  CHECK(variable.shape() == Shape{2, 3});
  CHECK(to_string(variable.dtype()) == "float32");
  CHECK_FALSE(variable.trainable());

  CHECK(attr::Sum(graph.producer(sum(x, {1}).value)).dim() == Sizes{1});
  CHECK_FALSE(attr::Sum(graph.producer(emit(OpId::sum, {x}).value)).dim());
  CHECK_THROWS(attr::Slice(graph.producer(x.value)).start());
}

}  // namespace
}  // namespace dagweft

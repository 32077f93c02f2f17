#include <doctest/doctest.h>
#include <unistd.h>

#include <cstdlib>
#include <map>

#include <dagweft/ir/graph_text.hpp>
#include <dagweft/ir/passes/rewrite.hpp>
#include <dagweft/ir/passes/simplify.hpp>
#include <dagweft/ir/passes/verify.hpp>
#include <dagweft/support/file.hpp>

namespace dagweft {
namespace {

Graph forgetful_pass(const Graph& graph) {
  Rewriter rewriter(graph);
  return rewriter.run([&](const Node& node) {
    if (!node.is(OpId::neg)) rewriter.copy(node);
  });
}

Graph summing_pass(const Graph& graph) {
  Rewriter rewriter(graph);
  return rewriter.run([&](const Node& node) {
    if (!node.is(OpId::neg)) return rewriter.copy(node);
    rewriter.replace(node, {sum(rewriter.lookup(node.inputs[0]), {0})});
  });
}

TEST_CASE("pipeline: a pass that breaks the graph is named") {
  Graph graph;
  const Expr weight = emit_all(graph, OpId::variable, {},
                               {{"name", "w"}, {"role", "parameter"}, {"shape", Sizes{3}}})[0];
  graph.updates = {{weight.value, (-weight).value}};
  CHECK(find_graph_fault(graph) == "");
  CHECK_THROWS_WITH(run_pipeline("test", graph, {cse(), {"forget", forgetful_pass}}),
                    "the pass `forget` of `test` failed: it dropped a node that is still needed");
  CHECK_THROWS_WITH(run_pipeline("test", graph, {{"sum", summing_pass}, cse()}),
                    "the pass `sum` of `test` failed: `w` is [3], but its update is []");
  graph.updates.push_back(graph.updates[0]);
  CHECK(find_graph_fault(graph) == "`w` is updated twice");
}

TEST_CASE("pipeline: the graph is dumped after the passes that are asked for") {
  Graph graph;
  const Expr x = input(graph, "x", {{3}});
  graph.outputs = {{"y", (-x + -x).value}};
  const auto folder =
      std::filesystem::temp_directory_path() / ("dagweft-dump-" + std::to_string(getpid()));
  const auto dumped = [&] {
    run_pipeline("test", graph, {dce(), cse()});
    std::map<std::string, std::string> texts;
    for (const std::filesystem::path& file : std::filesystem::directory_iterator(folder)) {
      const std::string name = file.filename();
      texts[name.substr(name.find('-') + 1)] = read_file(file);
    }
    std::filesystem::remove_all(folder);
    return texts;
  };
  setenv("DAGWEFT_DUMP", folder.c_str(), 1);
  const auto all = dumped();
  setenv("DAGWEFT_DUMP_AFTER", "autodiff,cse", 1);
  const auto chosen = dumped();
  unsetenv("DAGWEFT_DUMP");
  unsetenv("DAGWEFT_DUMP_AFTER");

  CHECK(all.size() == 3);
  CHECK(all.at("test.00-start.txt") == to_text(graph));
  CHECK(chosen.size() == 1);
  CHECK(chosen.at("test.02-cse.txt") == R"(forward:
  %0 = input(name="x") : [3]
  %1 = neg(%0) : [3]
  %2 = add(%1, %1) : [3]
output y = %2
)");
}

TEST_CASE("pipeline: an optimization can be switched off by name, and nothing else can") {
  Graph graph;
  const Expr x = input(graph, "x", {{3}});
  graph.outputs = {{"y", (-x + -x).value}};
  const auto nodes_without = [&](const char* passes) {
    setenv("DAGWEFT_DISABLE_PASSES", passes, 1);
    return run_pipeline("test", graph, {dce(), cse()}).nodes().size();
  };
  CHECK(nodes_without("") == 3);
  CHECK(nodes_without("recompute") == 3);
  CHECK(nodes_without("recompute, cse") == 4);
  CHECK_THROWS_WITH(nodes_without("cse,autodiff"), doctest::Contains("lists `autodiff`, which"));
  CHECK_THROWS_WITH(nodes_without("ces"), doctest::Contains("`cse`"));
  unsetenv("DAGWEFT_DISABLE_PASSES");
}

}  // namespace
}  // namespace dagweft

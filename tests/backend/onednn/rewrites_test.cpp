#include <dagweft/backend/onednn/rewrites/canonicalize_conv.hpp>
#include <dagweft/backend/onednn/rewrites/fold.hpp>
#include <dagweft/backend/onednn/rewrites/hoist.hpp>
#include <dagweft/backend/onednn/rewrites/pooled_sums.hpp>
#include <dagweft/backend/onednn/rewrites/rematerialization.hpp>
#include <dagweft/ir/passes/decompose.hpp>
#include <dagweft/ir/passes/simplify.hpp>
#include <dagweft/ir/passes/training.hpp>

#include "../../ir/passes/golden.hpp"

namespace dagweft::testing {
namespace {

TEST_CASE("passes: a pointwise convolution loses its stride, and a grouped one becomes depthwise") {
  check_golden(graph_of_text(R"({
    "inputs": {"x": {"shape": ["batch", 2, 8]}},
    "nodes": [{"name": "pointwise", "op": "conv1d", "out_channels": 2, "kernel_size": 1,
               "stride": 2, "bias": false, "init": {"weight": "ones"}},
              {"name": "grouped", "op": "conv1d", "out_channels": 4, "kernel_size": 3,
               "groups": 2, "bias": false, "init": {"weight": "ones"}}]})"),
               onednn::canonicalize_convolutions());
}

TEST_CASE("passes: a fixed scale is folded into fixed weights") {
  check_golden(graph_of_text(R"({
    "inputs": {"x": {"shape": ["batch", 3]}},
    "parameters": {"scale": {"shape": [2], "init": "ones"}},
    "nodes": [{"name": "fc", "op": "linear", "inputs": "x", "out_features": 2,
               "init": {"weight": "ones", "bias": "zeros"}},
              {"name": "y", "op": "mul", "inputs": ["fc", "scale"]}]})"),
               onednn::fold_into_weights());
}

TEST_CASE("passes: a sum of inputs is hoisted before the work on weights") {
  check_golden(graph_of_text(R"({
    "inputs": {"x": {"shape": ["batch", 3]}},
    "nodes": [{"name": "fc", "op": "linear", "out_features": 2, "bias": false,
               "init": {"weight": "ones"}},
              {"name": "total", "op": "sum", "inputs": "x"},
              {"name": "y", "op": "div", "inputs": ["fc", "total"]}]})"),
               onednn::hoist_input_summaries());
}

TEST_CASE("passes: a bias before max pooling sums the pooled gradient") {
  const Graph forward = graph_of_text(R"({
    "inputs": {"x": {"shape": ["batch", 1, 9]}},
    "nodes": [{"name": "conv", "op": "conv1d", "out_channels": 2, "kernel_size": 2,
               "init": {"weight": "ones", "bias": "zeros"}},
              {"name": "pool", "op": "max_pool1d", "kernel_size": 2},
              {"name": "loss", "op": "sum"}],
    "train": {"loss": "loss"}})");
  check_golden(run_pipeline("test", forward, {autodiff(), dce()}), onednn::sum_before_unpooling());
}

TEST_CASE("passes: backward computes again what is inside a marked node") {
  const Graph forward = graph_of_text(R"({
    "inputs": {"x": {"shape": ["batch", 3]}},
    "nodes": [{"name": "fc", "op": "linear", "out_features": 2, "bias": false,
               "init": {"weight": "ones"}},
              {"name": "act", "op": "silu", "recompute": true},
              {"name": "loss", "op": "sum"}],
    "train": {"loss": "loss"}})");
  const auto keep_none = [](const Graph&, const Node&) { return false; };
  const auto as_marked = [](const Graph& step) { return onednn::rematerialize(step, {}, 1); };
  check_golden(run_pipeline("test", forward, {decompose(keep_none), autodiff(), dce()}),
               {"rematerialize", as_marked});
}

}  // namespace
}  // namespace dagweft::testing

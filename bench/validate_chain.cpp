// Times the checking of long chains of nodes, from the text of the file to the typed graph.

#include <fmt/format.h>

#include <dagweft/ir/model/network.hpp>

#include "median.hpp"

using namespace dagweft;

namespace {

/// `linear` and `relu` in turn. The nodes are written last to first, so that they must be sorted.
std::string chain_of(int length) {
  std::string text = fmt::format(
      R"({{"inputs": {{"n0": {{"shape": ["batch", 8]}}}}, "outputs": ["n{}"], "nodes": [)", length);
  for (int node = length; node > 0; --node) {
    const char* op = node % 2 == 0 ? R"("relu")" : R"("linear", "out_features": 8)";
    text += fmt::format(R"({{"name": "n{}", "inputs": ["n{}"], "op": {}}}{})", node, node - 1, op,
                        node > 1 ? ",\n" : "]}");
  }
  return text;
}

}  // namespace

int main() try {
  for (const int length : {1'000, 10'000, 100'000}) {
    const std::string text = chain_of(length);
    const double seconds =
        median_seconds(5, [&] { build_network({parse_json({"chain.json", text})}); });
    fmt::print("{:>7} nodes: {:.3f} s, the median of 5\n", length, seconds);
  }
} catch (const std::exception& fault) {
  std::fputs(fault.what(), stderr);
  return 1;
}

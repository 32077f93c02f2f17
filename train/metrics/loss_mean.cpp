#include <dagweft/train/metrics/loss_mean.hpp>

#include <dagweft/ir/passes/loss_terms.hpp>
#include <dagweft/runtime/batch.hpp>

namespace dagweft {

LossMean::LossMean(const Graph& graph, Value loss)
    : sums(2 + 2 * weighted_terms(graph, loss).size()) {}

Exprs LossMean::taps(Expr loss) {
  Graph& graph = *loss.graph;
  graph.provenance = graph.producer(loss.value).provenance;
  Exprs taps = {loss};
  for (const WeightedTerm& term : weighted_terms(graph, loss.value)) {
    const Expr mean{&graph, term.mean};
    taps.push_back(term.coefficient == 1 ? mean : mean * term.coefficient);
    taps.push_back(cast({&graph, term.weight}, DType::float32));
  }
  return taps;
}

void LossMean::add(const Program& program, size_t first, int64_t rows) {
  const auto tap = [&](size_t index) -> double {
    return output_as<float>(program, first + index)[0];
  };
  double rest = tap(0);
  for (size_t pair = 2; pair < sums.size(); pair += 2) {
    const double term = tap(pair - 1);
    const double weight = tap(pair);
    sums[pair] += term * weight;
    sums[pair + 1] += weight;
    rest -= term;
  }
  sums[0] += rest * static_cast<double>(rows);
  sums[1] += static_cast<double>(rows);
}

double LossMean::value() const {
  double total = 0;
  for (size_t pair = 0; pair < sums.size(); pair += 2) {
    if (sums[pair + 1] != 0) total += sums[pair] / sums[pair + 1];
  }
  return total;
}

}  // namespace dagweft

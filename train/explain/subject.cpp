#include <dagweft/train/explain/subject.hpp>

#include <fmt/format.h>

#include <dagweft/ir/passes/simplify.hpp>

namespace dagweft {
namespace {

/// Bringing an element to the model takes about as long as this much arithmetic.
constexpr double flops_to_feed = 50;

double flops_of_outputs(const Graph& graph) {
  std::vector<Value> outputs;
  outputs.reserve(graph.outputs.size());
  for (const Output& output : graph.outputs) outputs.push_back(output.value);
  const std::vector<bool> is_live = live_nodes(graph, outputs);
  double total = 0;
  for (size_t position = 0; position < is_live.size(); ++position) {
    if (is_live[position]) total += flops(graph, graph.nodes()[position]);
  }
  return total;
}

}  // namespace

Subject::Subject(LoadedModel& loaded, const Dataset& data) : loaded_(loaded), predictor_(loaded) {
  if (!data.varying().empty()) {
    throw Error(Code::unsuited_model,
                fmt::format("the samples differ in `{}`, so one cannot take another's values",
                            *data.varying().begin()),
                {}, "only samples of one size can be explained, such as rows or windows");
  }
  std::optional<Network> resized;
  if (data.sizes() != loaded.fitted().sizes)
    resized = loaded.build(Mode::inference, loaded.batch_size(), data.sizes());
  const Network& network = resized ? *resized : loaded.network();
  features_ = features_of(network, loaded.fitted(), data.sizes());
  quantities_ = quantities_of(network, loaded.fitted());
  flops_per_row_ =
      flops_of_outputs(network.graph) / loaded.batch_size() + flops_to_feed * features_.width();
}

void Subject::predict(const HeldRows& rows, int64_t samples, const Splicer& splicer,
                      const Consume& consume) {
  // Whole batches need one program, which rounds equal samples alike.
  const int64_t batch_size = loaded_.batch_size();
  const Dataset data =
      rows.spliced((samples + batch_size - 1) / batch_size * batch_size,
                   [&](int64_t sample) { return sample < samples ? splicer(sample) : Splice(); });
  predictor_.predict(data, [&](const Batch& batch, const std::vector<OutputRows>& outputs) {
    for (int64_t row = 0; row < batch.rows() && batch.samples[row] < samples; ++row)
      consume(batch.samples[row], outputs, row);
  });
}

}  // namespace dagweft

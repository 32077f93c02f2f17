#include <dagweft/runtime/predict/predictor.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include <dagweft/data/mapped_file.hpp>
#include <dagweft/ir/model/data_settings.hpp>
#include <dagweft/ir/passes/step.hpp>
#include <dagweft/ir/sym_int.hpp>
#include <dagweft/runtime/units/counterparts.hpp>

namespace dagweft {
namespace {

void require_rows(const Graph& graph, const Output& output) {
  const TensorType& type = graph.type(output.value);
  if (type.shape.empty() || type.shape[0].name() != batch_name) {
    throw Error(Code::unsuited_model,
                fmt::format("output `{}` is {}, so it has no row for each sample", output.name,
                            to_string(type.shape)),
                graph.producer(output.value).provenance.origin->span,
                "list in `outputs` only nodes whose first axis is `batch`");
  }
  const auto has_batch = [](const Dim& dim) { return dim.depends_on(batch_name); };
  if (std::ranges::count_if(type.shape, has_batch) > 1) {
    throw Error(Code::unsuited_model,
                fmt::format("output `{}` is {}, so a sample's row would depend on its batch",
                            output.name, to_string(type.shape)),
                graph.producer(output.value).provenance.origin->span,
                "list in `outputs` what is compared, such as the embeddings, and not the scores");
  }
}

Array in_own_units(Array output, const Scaling& scaling) {
  if (scaling.empty()) return output;
  const std::vector<double> values = scaling.undone(output.floats());
  if (scaling.needs_doubles()) return {output.shape(), values};
  std::ranges::copy(values, output.floats().begin());
  return output;
}

void blank_unanswerable(const Batch& batch, Array& output) {
  const int64_t width = output.size() / batch.rows();
  for (int64_t row = 0; row < batch.rows() && batch.data.has_unanswerable(); ++row) {
    if (batch.data.why_unanswerable(batch.samples[row]).empty()) continue;
    const double blank = output.dtype() == DType::float32 ? NAN : -1;
    for (int64_t at = row * width; at < (row + 1) * width; ++at) output.set(at, blank);
  }
}

std::vector<Output> drawn_outputs(const Graph& graph) {
  std::vector<Output> outputs = graph.outputs;
  std::erase_if(outputs, [&](const Output& output) { return !is_drawn(graph, output.value); });
  if (!outputs.empty()) return outputs;
  throw Error(Code::unsuited_model,
              "no output is drawn without data, so there is nothing to sample", {},
              "list in `outputs` a node that follows from a `randn` and weights alone");
}

}  // namespace

Dataset blank_samples(const LoadedModel& loaded, int64_t count) {
  if (count < 1 || count > INT32_MAX) {
    throw Error(Code::usage,
                fmt::format("the count of samples must be from 1 to {}, not {}", INT32_MAX, count));
  }
  return {{.sizes = loaded.fitted().sizes}, axis_range(0, count)};
}

Predictor::Predictor(LoadedModel& loaded, PredictOptions options)
    : loaded_(loaded), options_(options), programs_(loaded) {
  const Graph& graph = loaded.network().graph;
  if (graph.outputs.empty())
    throw Error(Code::unsuited_model, "the model has no `outputs` to predict");
  for (const Output& output : options.only_drawn ? drawn_outputs(graph) : graph.outputs)
    require_rows(graph, output);
  require_heads_for_settings(loaded.network());
  predictions_ = graph_of(loaded.network()).predictions;
}

PredictingGraph Predictor::graph_of(Network network) const {
  const Fitted& fitted = loaded_.fitted();
  if (options_.only_drawn) network.graph.outputs = drawn_outputs(network.graph);
  return predicting_graph(std::move(network), fitted, loaded_.calibration(), options_,
                          fitted.ragged);
}

PredictingGraph Predictor::graph_for(const Batch& batch) const {
  return graph_of(batch.network(loaded_, Mode::inference));
}

const std::vector<Prediction>& Predictor::predictions_for(const Batch& batch) {
  const auto is_scaled = [](const Prediction& one) { return !one.units.scaling.empty(); };
  if (batch.sizes() == loaded_.fitted().sizes || std::ranges::none_of(predictions_, is_scaled))
    return predictions_;
  return resized_.get(batch.sizes(), [&] { return graph_for(batch).predictions; });
}

const Program& Predictor::run(Batch batch, std::vector<OutputRows>& outputs) {
  batch.scalars = {.seed = options_.seed, .samples_before = samples_before_};
  const Program& program = programs_.run(batch, [&] {
    const Graph graph = graph_for(batch).graph;
    return forward_step(graph, graph.outputs);
  });
  outputs.clear();
  for (const Prediction& prediction : predictions_for(batch)) {
    Array output = output_array(program, outputs.size());
    output = in_own_units(std::move(output), prediction.units.scaling);
    if (prediction.bound) {
      move_to_bound(output, *prediction.bound,
                    ragged_axis_of(program.outputs()[outputs.size()], batch.data));
    }
    blank_unanswerable(batch, output);
    outputs.push_back({std::move(output)});
  }
  MappedFile::require_all_unchanged();
  return program;
}

/// Results wait until the samples before them are done, so their size limits how many are sorted.
int64_t Predictor::samples_held_at_once(const Dataset& data) const {
  constexpr int64_t most_elements = 1 << 25;
  constexpr int64_t overhead_of_sample = 64;
  const Graph& graph = loaded_.network().graph;
  DimensionSizes sizes = data.sizes();
  sizes[std::string(batch_name)] = loaded_.batch_size();
  int64_t elements = 0;
  for (const Output& output : graph.outputs) {
    const Dim count = product(graph.type(output.value).shape);
    elements +=
        count.formula().at(sizes).value_or(count.size) + overhead_of_sample * loaded_.batch_size();
  }
  return std::max<int64_t>(most_elements / elements, 1) * loaded_.batch_size();
}

void Predictor::predict_ragged(const Dataset& data, Batching::Kind kind,
                               const std::vector<int64_t>& samples, const Consume& consume) {
  const BatchPlan plan(loaded_, data, kind, samples);
  if (kind == Batching::Kind::buckets) programs_.reserve(plan.shapes().size());
  std::vector parts(predictions_.size(), std::vector<OutputRows>(samples.size()));
  std::vector<OutputRows> outputs;
  for (int64_t place = 0; place < plan.size(); ++place) {
    const Batch batch = plan[place];
    const Program& program = run(batch, outputs);
    for (size_t index = 0; index < outputs.size(); ++index) {
      std::vector<OutputRows> rows =
          split_by_sample(outputs[index].values, program.outputs()[index], batch);
      for (size_t row = 0; row < rows.size(); ++row) {
        parts[index][batch.samples[row] - samples[0]] = std::move(rows[row]);
      }
    }
  }
  for (size_t index = 0; index < outputs.size(); ++index) outputs[index] = joined(parts[index]);
  parts.clear();
  consume({data, samples}, outputs);
}

void Predictor::predict(const Dataset& data, const Consume& consume, const Notify& note) {
  const Batching batching = batching_for_outputs(loaded_, loaded_.network().graph, data);
  if (note && !batching.remark.empty()) note(batching.remark);

  const int64_t stride = data.varying().empty() ? loaded_.batch_size() : samples_held_at_once(data);
  std::vector<OutputRows> outputs;
  for (int64_t first = 0; first < data.size(); first += stride) {
    const std::vector<int64_t> samples = axis_range(first, std::min(first + stride, data.size()));
    if (data.varying().empty()) {
      run({data, samples}, outputs);
      consume({data, samples}, outputs);
    } else {
      predict_ragged(data, batching.kind, samples, consume);
    }
  }
  samples_before_ += data.size();
}

Arrays Predictor::predict_arrays(const Dataset& data, const Consume& also, const Notify& note) {
  begin_source();
  std::vector<std::vector<OutputRows>> parts(predictions_.size());
  const auto keep = [&](const Batch& batch, const std::vector<OutputRows>& outputs) {
    if (also) also(batch, outputs);
    for (size_t index = 0; index < outputs.size(); ++index) parts[index].push_back(outputs[index]);
  };
  predict(data, keep, note);
  Arrays arrays;
  for (size_t index = 0; index < parts.size(); ++index) {
    const std::string& name = predictions_[index].name;
    OutputRows whole = parts[index].size() == 1 ? std::move(parts[index][0]) : joined(parts[index]);
    parts[index].clear();
    if (!whole.lengths.empty()) arrays[name + std::string(lengths_suffix)] = lengths_array(whole);
    arrays[name] = std::move(whole.values);
  }
  return arrays;
}

}  // namespace dagweft

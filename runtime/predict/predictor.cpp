#include <dagweft/runtime/predict/predictor.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include <dagweft/data/mapped_file.hpp>
#include <dagweft/ir/passes/step.hpp>

namespace dagweft {
namespace {

bool gives_probabilities(const Node& node, Task task) {
  return task != Task::regression && node.is(task == Task::binary ? OpId::sigmoid : OpId::softmax);
}

/// The scores that a head's kind of normalization was applied to, if it was.
Value scores_behind(const Graph& graph, Value value, Task task) {
  const Node& node = graph.producer(before_reshaping(graph, value));
  const bool normalizes = gives_probabilities(node, task) ||
                          (task == Task::classification && node.is(OpId::log_softmax));
  return before_reshaping(graph, normalizes ? node.inputs[0] : value);
}

void require_rows(const Graph& graph, const Output& output) {
  const TensorType& type = graph.type(output.value);
  if (type.shape.empty() || type.shape[0].name() != batch_name) {
    throw Error(Code::unsuited_model,
                fmt::format("output `{}` is {}, so it has no row for each sample", output.name,
                            to_string(type.shape)),
                graph.producer(output.value).provenance.origin->span,
                "list in `outputs` only nodes whose first axis is `batch`");
  }
}

Prediction prediction_of(const Graph& graph, const Output& output, const std::vector<Head>& heads) {
  const auto head = std::ranges::find_if(heads, [&](const Head& one) {
    return scores_behind(graph, output.value, one.task) ==
           scores_behind(graph, one.prediction, one.task);
  });
  if (head == heads.end() || graph.type(output.value).dtype != DType::float32) return {output.name};
  const Value shown = before_reshaping(graph, output.value);
  return {output.name, *head,
          gives_probabilities(graph.producer(shown), head->task) ||
              (head->takes_probabilities && shown == before_reshaping(graph, head->prediction))};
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

}  // namespace

std::vector<Prediction> predictions_of(const Network& network, const Fitted& fitted) {
  const std::vector<Head> heads = find_heads(network);
  std::vector<Prediction> predictions;
  predictions.reserve(network.graph.outputs.size());
  for (const Output& output : network.graph.outputs) {
    Prediction& prediction = predictions.emplace_back(prediction_of(network.graph, output, heads));
    if (!prediction.head) {
      prediction.units = units_of_output(network, output.value, fitted);
    } else if (prediction.head->task == Task::regression) {
      prediction.units = units_of_target(network.graph, *prediction.head, fitted);
    }
  }
  return predictions;
}

Predictor::Predictor(LoadedModel& loaded)
    : loaded_(loaded),
      predictions_(predictions_of(loaded.network(), loaded.fitted())),
      programs_(loaded) {
  const Graph& graph = loaded.network().graph;
  if (graph.outputs.empty())
    throw Error(Code::unsuited_model, "the model has no `outputs` to predict");
  for (const Output& output : graph.outputs) require_rows(graph, output);
}

void Predictor::predict(const Dataset& data, const Consume& consume) {
  for_each_batch(data, loaded_.batch_size(), [&](const Batch& batch) {
    const Program& program = programs_.run(batch, [&] {
      const Network network = batch.network(loaded_, Mode::inference);
      return forward_step(network.graph, network.graph.outputs);
    });
    std::vector<Array> outputs;
    for (const Prediction& prediction : predictions_) {
      Array output = output_array(program, outputs.size());
      outputs.push_back(in_own_units(std::move(output), prediction.units.scaling));
      blank_unanswerable(batch, outputs.back());
    }
    MappedFile::require_all_unchanged();
    consume(batch, outputs);
    return true;
  });
}

Arrays Predictor::predict(const Dataset& data) {
  Arrays arrays;
  int64_t rows_done = 0;
  predict(data, [&](const Batch& batch, const std::vector<Array>& outputs) {
    for (size_t index = 0; index < outputs.size(); ++index) {
      const Array& output = outputs[index];
      Sizes shape = output.shape();
      shape[0] = data.size();
      const std::string& name = predictions_[index].name;
      const std::span<const double> doubles = output.doubles();
      if (rows_done == 0) {
        arrays[name] = doubles.empty() ? Array(shape, output.dtype())
                                       : Array(shape, std::vector<double>(product(shape)));
      }
      Array& whole = arrays[name];
      const int64_t first = rows_done * (output.size() / batch.rows());
      std::ranges::copy(output.bytes(),
                        whole.bytes().subspan(first * size_of(output.dtype())).begin());
      for (int64_t at = 0; at < std::ssize(doubles); ++at) whole.set(first + at, doubles[at]);
    }
    rows_done += batch.rows();
  });
  return arrays;
}

}  // namespace dagweft

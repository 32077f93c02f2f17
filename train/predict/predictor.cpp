#include <dagweft/train/predict/predictor.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/data/mapped_file.hpp>
#include <dagweft/ir/passes/step.hpp>

namespace dagweft {
namespace {

bool gives_probabilities(const Node& node, Task task) {
  return task != Task::regression && node.is(task == Task::binary ? "sigmoid" : "softmax");
}

/// The scores that a head's kind of normalization was applied to, if it was.
Value scores_behind(const Graph& graph, Value value, Task task) {
  const Node& node = graph.producer(before_reshaping(graph, value));
  const bool normalizes =
      gives_probabilities(node, task) || (task == Task::classification && node.is("log_softmax"));
  return before_reshaping(graph, normalizes ? node.inputs[0] : value);
}

void require_rows(const Graph& graph, const Output& output) {
  const TensorType& type = graph.type(output.value);
  if (type.shape.empty() || type.shape[0].name != batch_name) {
    throw Error(fmt::format("output `{}` is {}, so it has no row for each sample", output.name,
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

Predictor::Predictor(Instance& instance)
    : instance_(instance),
      predictions_(predictions_of(instance.network(), instance.fitted())),
      programs_(instance) {
  const Graph& graph = instance.network().graph;
  if (graph.outputs.empty()) throw Error("the model has no `outputs` to predict");
  for (const Output& output : graph.outputs) require_rows(graph, output);
}

void Predictor::predict(const Dataset& data, const Consume& consume) {
  for_each_batch(data, instance_.batch_size(), [&](const Batch& batch) {
    const Program& program = programs_.run(batch, [&] {
      const Network network = batch.network(instance_, Mode::inference);
      return forward_step(network.graph, network.graph.outputs);
    });
    std::vector<Array> outputs;
    for (const Prediction& prediction : predictions_) {
      Array& output = outputs.emplace_back(output_array(program, outputs.size()));
      if (!prediction.units.scaling.empty()) prediction.units.scaling.undo(output.floats());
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
      Array& whole =
          arrays.try_emplace(predictions_[index].name, shape, output.dtype()).first->second;
      const size_t start = rows_done * output.rows(0, 1).size();
      std::ranges::copy(output.bytes(), whole.bytes().subspan(start).begin());
    }
    rows_done += batch.rows();
  });
  return arrays;
}

}  // namespace dagweft

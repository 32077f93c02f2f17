#include <dagweft/interop/export/tables/outputs.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include <dagweft/interop/export/tables/operators.hpp>
#include <dagweft/runtime/batching/length_masks.hpp>
#include <dagweft/runtime/predict/columns.hpp>

namespace dagweft::interop::exporter {
namespace {

using Port = OnnxGraphBuilder::Port;

Shape sample_shape(const Graph& graph, size_t output) {
  const auto& [name, value] = graph.outputs[output];
  const Shape& shape = graph.type(value).shape;
  if (!shape.empty() && shape[0].name() == batch_name) return {shape.begin() + 1, shape.end()};
  throw Error(
      fmt::format("output `{}` is {}, so it has no row for each sample", name, to_string(shape)),
      graph.producer(value).provenance.origin->span,
      "export the model in the form `tensors`, without an interval");
}

/// As `Intervals::around`, for doubles whose last axis has the target's columns.
OnnxValue bound_around(const OnnxValue& x, const Prediction::Bound& bound,
                       const HeadCalibration& head) {
  const auto for_each_column = [&](const auto& value_of) {
    std::vector<double> values;
    values.reserve(head.columns.size());
    for (const ColumnCalibration& column : head.columns) values.push_back(value_of(column));
    return Operand(std::move(values)).beside(x);
  };
  const OnnxValue size = call("Abs", {x}) / for_each_column([](const auto& c) { return c.offset; });
  const OnnxValue spread =
      call("Pow", {size + 1.0, for_each_column([](const auto& c) { return c.power; })});
  const OnnxValue reach = spread * for_each_column([&](const ColumnCalibration& column) {
                            return conformal_quantile(column.errors, bound.intervals.level());
                          });
  const OnnxValue lowest = for_each_column([](const auto& c) { return c.range.lowest; });
  const OnnxValue highest = for_each_column([](const auto& c) { return c.range.highest; });
  return minimum(maximum(bound.is_upper ? x + reach : x - reach, lowest), highest);
}

/// As `probabilities_of`, for [rows, scores]. Under a binary loss, the last axis is of no and yes.
OnnxValue probabilities(const OnnxValue& scores, const Prediction& prediction) {
  if (prediction.head->task != Task::binary)
    return prediction.is_probability ? scores : call("Softmax", {scores});
  const OnnxValue yes = unsqueeze(scores, 2);
  OnnxGraphBuilder& builder = *scores.builder;
  if (prediction.is_probability) return concat({call("Sub", {builder.scalar(1), yes}), yes}, 2);
  return call("Softmax", {concat({full_like(yes, builder.scalar(0)), yes}, 2)});
}

/// The columns that `predict` writes for one output.
struct OutputTable {
  size_t output;
  Texts headings;
  /// The first columns name a class, and the rest are numbers.
  int64_t choices = 0;
  Texts classes;
  bool has_probabilities = false;
};

OutputTable table_of_output(const PredictingGraph& predicting, const Fitted& fitted,
                            size_t output) {
  const Graph& graph = predicting.graph;
  const Prediction& prediction = predicting.predictions[output];
  const Sizes shape = sizes_of(sample_shape(graph, output));
  OutputTable table{output, columns_of(graph, fitted, prediction, shape).headings};
  if (!prediction.head || prediction.head->task == Task::regression) return table;
  table.classes = class_names(graph, *prediction.head, fitted);
  const int64_t count = std::ssize(table.headings);
  if (count > product(shape)) table.choices = 1;
  if (count < product(shape)) table.choices = count;
  table.has_probabilities = count > product(shape) || prediction.head->task == Task::binary;
  return table;
}

/// As `predict` does, puts the output's name before a heading that is not the only one of its name.
void make_headings_unique(std::vector<OutputTable>& tables, const PredictingGraph& predicting,
                          const Texts& taken) {
  std::map<std::string, int> uses;
  for (const std::string& name : taken) ++uses[name];
  for (const OutputTable& table : tables) {
    for (const std::string& heading : table.headings) ++uses[heading];
  }
  std::set<std::string> names(taken.begin(), taken.end());
  for (OutputTable& table : tables) {
    const Prediction& prediction = predicting.predictions[table.output];
    const std::string& output = prediction.bound ? prediction.bound->output : prediction.name;
    for (std::string& heading : table.headings) {
      if (uses[heading] > 1) heading.insert(0, output + ".");
      if (!names.insert(heading).second)
        throw Error(fmt::format("two columns would be named `{}`", heading));
    }
  }
}

std::vector<OutputTable> output_tables(const LoadedModel& loaded, const PredictingGraph& predicting,
                                       const Texts& taken) {
  std::vector<OutputTable> tables;
  for (size_t output = 0; output < predicting.predictions.size(); ++output) {
    if (output < loaded.network().graph.outputs.size() || predicting.predictions[output].bound)
      tables.push_back(table_of_output(predicting, loaded.fitted(), output));
  }
  make_headings_unique(tables, predicting, taken);
  return tables;
}

/// Replaces the ports and their sources by one for each column.
void split_into_columns(const std::vector<OutputTable>& tables, const PredictingGraph& predicting,
                        std::vector<Port>& ports, OnnxValues& sources) {
  const auto rows_of = [&](size_t output) { return call("Flatten", {sources[output]}); };
  std::vector<Port> columns;
  OnnxValues vectors;
  for (const OutputTable& table : tables) {
    const Port& port = ports[table.output];
    sources[table.output].builder->path = port.name;
    OnnxValue numbers = rows_of(table.output);
    if (table.has_probabilities) {
      numbers = probabilities(numbers, predicting.predictions[table.output]);
      numbers = table.choices > 0 ? call("Flatten", {numbers}) : take(numbers, 1, 2);
    }
    OnnxValue names;
    if (table.choices > 0) {
      const auto choice =
          std::ranges::find(ports.rbegin(), ports.rend(), port.name + ".class", &Port::name);
      names = look_up(table.classes, rows_of(ports.rend() - choice - 1));
    }
    for (int64_t place = 0; place < std::ssize(table.headings); ++place) {
      const bool is_name = place < table.choices;
      columns.push_back({table.headings[place],
                         {.shape = {port.type.shape[0]}},
                         is_name ? ElementType::string : port.element});
      vectors.push_back(is_name ? take(names, place, 1) : take(numbers, place - table.choices, 1));
    }
  }
  ports = std::move(columns);
  sources = std::move(vectors);
}

}  // namespace

void present_bounds(Surroundings& surroundings, const LoadedModel& loaded,
                    const PredictingGraph& predicting) {
  for (size_t output = 0; output < predicting.predictions.size(); ++output) {
    const Prediction& prediction = predicting.predictions[output];
    if (!prediction.bound) continue;
    const auto is_ragged = [&](const Dim& dim) {
      return depends_on_any(dim, loaded.fitted().ragged);
    };
    if (std::ranges::any_of(sample_shape(predicting.graph, output), is_ragged)) {
      throw Error(fmt::format("the intervals of `{}` cannot be exported, since its length varies",
                              prediction.bound->output));
    }
    std::map<std::string, Units>& units = surroundings.output_units;
    if (units.contains(prediction.bound->output))
      units[prediction.name] = units[prediction.bound->output];
  }
  surroundings.present = [&](std::vector<Port>& ports, OnnxValues& sources) {
    for (size_t output = 0; output < ports.size(); ++output) {
      const Prediction& prediction = predicting.predictions[output];
      if (!prediction.bound) continue;
      OnnxValue& source = sources[output];
      source.builder->path = prediction.name;
      const OnnxValue bound = bound_around(as_doubles(call("Flatten", {source})), *prediction.bound,
                                           loaded.calibration()[prediction.head->name]);
      source = call("Reshape", {cast(bound, ports[output].element), call("Shape", {source})});
    }
  };
}

void present_as_columns(Surroundings& surroundings, const LoadedModel& loaded,
                        const PredictingGraph& predicting) {
  const std::vector<OutputTable> tables =
      output_tables(loaded, predicting, surroundings.port_names);
  for (const OutputTable& table : tables)
    std::ranges::copy(table.headings, std::back_inserter(surroundings.port_names));
  surroundings.present = [tables, &predicting, with_bounds = surroundings.present](
                             std::vector<Port>& ports, OnnxValues& sources) {
    with_bounds(ports, sources);
    split_into_columns(tables, predicting, ports, sources);
  };
}

}  // namespace dagweft::interop::exporter

#include <dagweft/train/report/assessment.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

#include <dagweft/ir/passes/step.hpp>
#include <dagweft/runtime/batching/batch_plan.hpp>
#include <dagweft/train/metrics/accumulator.hpp>

namespace dagweft {
namespace {

constexpr int64_t most_assessed_classes = 100;
constexpr int64_t most_plotted_points = 1000;
constexpr int64_t trained_rows_per_assessed = 10;

/// Keeps an even sample of a regression's values, in the target's own units.
class PointAccumulator : public MetricAccumulator {
 public:
  PointAccumulator(int64_t columns, int64_t rows, ValueUnits units)
      : stride_((columns * rows + most_plotted_points - 1) / most_plotted_points),
        units_(std::move(units)) {
    // Otherwise some columns would never be sampled.
    while (std::gcd(stride_, columns) > 1) ++stride_;
  }

  void add(const Program& program, size_t first_output) override {
    const std::vector<double> predicted =
        units_.scaling.undone(output_as<float>(program, first_output));
    const std::vector<double> actual =
        units_.scaling.undone(output_as<float>(program, first_output + 1));
    for (; next_ < std::ssize(actual); next_ += stride_) {
      if (!std::isnan(actual[next_]))
        points_.emplace_back(std::vector{actual[next_], predicted[next_]});
    }
    next_ -= std::ssize(actual);
  }

  Json value(std::string_view /*metric*/) const override { return points_; }
  Object context() const override { return context_of(units_); }

 private:
  int64_t stride_;
  int64_t next_ = 0;
  ValueUnits units_;
  Json::List points_;
};

struct AssessedHead {
  size_t index;
  std::string figure;
  std::unique_ptr<MetricAccumulator> accumulator;
  Object description;
  size_t first_output = 0;
};

std::vector<AssessedHead> heads_to_assess(const LoadedModel& loaded, int64_t rows,
                                          const DimensionNames& ragged) {
  const Graph& graph = loaded.network().graph;
  const std::vector<Head> heads = find_heads(loaded.network());
  std::vector<AssessedHead> assessed;
  for (size_t index = 0; index < heads.size(); ++index) {
    const Head& head = heads[index];
    const int64_t width = width_of(graph, head);
    const Object description = {{"name", head.name}, {"target", head.target_input}};
    if (head.task == Task::regression) {
      const ValueUnits units = units_of_step(graph, head, loaded.fitted(), ragged);
      assessed.push_back(
          {index, "points", std::make_unique<PointAccumulator>(width, rows, units), description});
    } else if (width <= most_assessed_classes) {
      const std::string figure = "confusion_matrix";
      assessed.push_back({index, figure,
                          make_class_accumulator(graph, head, loaded.fitted(), {figure}, 0),
                          description});
      assessed.back().accumulator->clear();
    }
  }
  return assessed;
}

Graph assessing_graph(Network network, const DimensionNames& ragged,
                      std::vector<AssessedHead>& assessed) {
  LengthMasks masks(network.graph, ragged);
  const std::vector<Head> heads = find_heads(network);
  std::vector<Output> outputs;
  for (AssessedHead& head : assessed) {
    head.first_output = outputs.size();
    for (const Expr tap : head.accumulator->taps(network.graph, heads[head.index], masks)) {
      outputs.push_back({":tap" + std::to_string(outputs.size()), tap.value});
    }
  }
  return forward_step(std::move(network.graph), std::move(outputs));
}

}  // namespace

Json assess(LoadedModel& loaded, const Splits& splits, int64_t steps) {
  const Dataset& data = splits.validation ? *splits.validation : splits.train;
  const int64_t batch_size = loaded.batch_size();
  const int64_t batches = steps * loaded.settings()["accumulate"].integer();
  const int64_t rows =
      std::min(data.size(), std::max<int64_t>(batches / trained_rows_per_assessed, 1) * batch_size);
  std::vector<AssessedHead> assessed = heads_to_assess(loaded, rows, data.varying());
  if (assessed.empty()) return {};

  // Spread evenly, as a file may be sorted by class.
  std::vector<int64_t> samples = axis_range(0, rows);
  for (int64_t& sample : samples) sample = sample * data.size() / rows;
  const BatchPlan plan(loaded, data, batching_for_loss(loaded, loaded.network(), data).kind,
                       samples);
  ProgramCache programs(loaded);
  for (int64_t place = 0; place < plan.size(); ++place) {
    const Batch batch = plan[place];
    const Program& program = programs.run(batch, [&] {
      return assessing_graph(batch.network(loaded, Mode::inference), data.varying(), assessed);
    });
    for (const AssessedHead& head : assessed) head.accumulator->add(program, head.first_output);
  }

  Json::List heads;
  for (AssessedHead& head : assessed) {
    head.description.set(head.figure, head.accumulator->value(head.figure));
    for (const Member& fact : head.accumulator->context())
      head.description.set(fact.key, fact.value);
    heads.emplace_back(std::move(head.description));
  }
  return Object{{"split", splits.validation ? "validation" : "training"},
                {"rows", rows},
                {"split_rows", data.size()},
                {"heads", std::move(heads)}};
}

Json assess(LoadedModel& loaded, const Splits& splits, const FitResult& result) {
  if (result.ending != Ending::interrupted) return assess(loaded, splits, result.step);
  const auto brief = static_cast<int64_t>(result.steps_per_second * trained_rows_per_assessed);
  return assess(loaded, splits, std::min(result.step, brief));
}

}  // namespace dagweft
